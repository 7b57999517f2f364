/* The network and the engines of bench/clones.c. */
#ifndef BENCH_CLONES_H
#define BENCH_CLONES_H

#include <stddef.h>

#define INPUTS 784
#define HIDDEN 200
#define CLASSES 10

typedef struct bytes {
    char *data;
    size_t size;
} bytes;

/* An ONNX model with seeded weights, from "x" (1 x INPUTS) to "y" (1 x CLASSES). */
bytes write_network(void);

/* An engine with one choice of settings. A seat is what one thread needs of its own. */
typedef struct engine {
    const char *name;
    void *(*open)(bytes model);
    void *(*take_seat)(void *shared);
    const float *(*predict)(void *seat, const float *input); /* copies the input in */
    void (*leave_seat)(void *seat);
    void (*close)(void *shared);
} engine;

/* Ends with one that has no name. It is empty unless built with HAVE_ONNXRUNTIME. */
extern const engine onnxruntime_engines[];

#endif
