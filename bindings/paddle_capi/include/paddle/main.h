/* Starting the library. */
#ifndef OARLOCK_PADDLE_MAIN_H
#define OARLOCK_PADDLE_MAIN_H

#include <paddle/error.h>

#ifdef __cplusplus
extern "C" {
#endif

/* `argv` holds flags, with no program name. They apply to the machines that are created afterwards.
 * --use_gpu, --gpu_id and --seed count, and others are ignored. */
PD_API paddle_error paddle_init(int argc, char **argv);

/* Does nothing, since any thread may use any machine. */
PD_API paddle_error paddle_init_thread(void);

#ifdef __cplusplus
}
#endif

#endif
