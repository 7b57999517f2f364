/* Counts what plugins allocate through the core, and lets it fail. */
#ifndef CONFORM_LEDGER_H
#define CONFORM_LEDGER_H

#include <stdbool.h>
#include <stdint.h>

int64_t blocks_made(void);
int64_t blocks_held(void);

/* Makes the nth allocation from now fail, counting from 1. `propose` and `pack` count too. */
void fail_allocation(int64_t n);

/* Whether it came to that. No later one fails. */
bool allocation_has_failed(void);

#endif
