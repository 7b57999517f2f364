/* What all the headers need. */
#ifndef OARLOCK_PADDLE_CONFIG_H
#define OARLOCK_PADDLE_CONFIG_H

#include <stdbool.h>
#include <stdint.h>

#define PD_API __attribute__((visibility("default")))

typedef float paddle_real;

#endif
