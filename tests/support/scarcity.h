/* Running out of memory. A suite that uses this links with $(TEST_SCARCITY). */
#ifndef TESTS_SUPPORT_SCARCITY_H
#define TESTS_SUPPORT_SCARCITY_H

#include <stdbool.h>
#include <stdint.h>

/* Makes the core's nth allocation from now fail, counting from 1, on this thread. */
void test_fail_allocation(uint64_t n);

/* Whether it came to that. No later one fails. */
bool test_allocation_has_failed(void);

#endif
