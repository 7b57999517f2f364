/* The C API of legacy Paddle, on Oarlock. Build with `pkg-config paddle-capi`.
 *
 * Handles share their storage, and can be destroyed in any order. One thread at a time may use a
 * handle. A call that fails returns its code, or NULL for a handle, and never ends the process. */
#ifndef OARLOCK_PADDLE_CAPI_H
#define OARLOCK_PADDLE_CAPI_H

#include <paddle/arguments.h>
#include <paddle/config.h>
#include <paddle/error.h>
#include <paddle/gradient_machine.h>
#include <paddle/main.h>
#include <paddle/matrix.h>
#include <paddle/vector.h>

#endif
