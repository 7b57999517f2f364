/* What the benchmarks in C share. Any failure ends the program with a message. */
#ifndef BENCH_MEASURING_H
#define BENCH_MEASURING_H

#include <oarlock/oarlock.h>

void require(oar_status status);
void *allocate(size_t count, size_t size); /* zeroed */
long parse_number(const char *text, long least, long most);

double now_ms(void);
double median(double *values, size_t count); /* sorts them */

#endif
