/* Timing. */
#ifndef OAR_BASE_CLOCK_H
#define OAR_BASE_CLOCK_H

#include <stddef.h>

/* Microseconds on a clock that is never set back. */
double oar__now_us(void);

/* Sorts the times, of which there is at least one. */
double oar__median(double *times, size_t count);

#endif
