/* ONNX Runtime as a server would tune it: no thread pool, and tensors that each thread makes once.
 * Whether it pays to share the session and its arena depends on the machine, so each is tried. */
#include "clones.h"

#ifndef HAVE_ONNXRUNTIME

const engine onnxruntime_engines[] = {{0}};

#else

#include "measuring.h"

#include <err.h>
#include <onnxruntime_c_api.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>

typedef struct server {
    bytes model;
    OrtEnv *environment;
    OrtSessionOptions *options;
    OrtSession *session; /* NULL if each seat has its own */
} server;

typedef struct seat {
    OrtSession *session, *own_session;
    OrtValue *x, *y;
    float input[INPUTS], output[CLASSES];
} seat;

static const OrtApi *api;

static void check(OrtStatus *status)
{
    if (status)
        errx(1, "ONNX Runtime: %s", api->GetErrorMessage(status));
}

static OrtSession *open_session(const server *from)
{
    OrtSession *session;

    check(api->CreateSessionFromArray(from->environment, from->model.data, from->model.size,
                                      from->options, &session));
    return session;
}

static server *open_server(bytes model, bool shares_session, bool has_arena)
{
    server *self = allocate(1, sizeof *self);

    api = OrtGetApiBase()->GetApi(ORT_API_VERSION);
    self->model = model;
    check(api->CreateEnv(ORT_LOGGING_LEVEL_ERROR, "clones", &self->environment));
    check(api->CreateSessionOptions(&self->options));
    check(api->SetIntraOpNumThreads(self->options, 1));
    check(api->SetSessionGraphOptimizationLevel(self->options, ORT_ENABLE_ALL));
    if (!has_arena) {
        check(api->DisableCpuMemArena(self->options));
        check(api->DisableMemPattern(self->options));
    }
    self->session = shares_session ? open_session(self) : NULL;
    return self;
}

static void *open_shared(bytes model)
{
    return open_server(model, true, true);
}

static void *open_without_arena(bytes model)
{
    return open_server(model, true, false);
}

static void *open_separate(bytes model)
{
    return open_server(model, false, false);
}

static OrtValue *wrap_row(float *data, int64_t length)
{
    OrtMemoryInfo *memory;
    OrtValue *value;

    check(api->CreateCpuMemoryInfo(OrtDeviceAllocator, OrtMemTypeDefault, &memory));
    check(api->CreateTensorWithDataAsOrtValue(memory, data, length * sizeof *data,
                                              (int64_t[]){1, length}, 2,
                                              ONNX_TENSOR_ELEMENT_DATA_TYPE_FLOAT, &value));
    api->ReleaseMemoryInfo(memory);
    return value;
}

static void *take_seat(void *shared)
{
    const server *from = shared;
    seat *self = allocate(1, sizeof *self);

    self->session = from->session;
    if (!self->session)
        self->session = self->own_session = open_session(from);
    self->x = wrap_row(self->input, INPUTS);
    self->y = wrap_row(self->output, CLASSES);
    return self;
}

static const float *predict(void *context, const float *input)
{
    seat *self = context;

    memcpy(self->input, input, sizeof self->input);
    check(api->Run(self->session, NULL, (const char *[]){"x"}, (const OrtValue *[]){self->x}, 1,
                   (const char *[]){"y"}, 1, &self->y));
    return self->output;
}

static void leave_seat(void *context)
{
    seat *self = context;

    api->ReleaseValue(self->x);
    api->ReleaseValue(self->y);
    api->ReleaseSession(self->own_session);
    free(self);
}

static void close_server(void *shared)
{
    server *self = shared;

    api->ReleaseSession(self->session);
    api->ReleaseSessionOptions(self->options);
    api->ReleaseEnv(self->environment);
    free(self);
}

const engine onnxruntime_engines[] = {
    {"ONNX Runtime, one session", open_shared, take_seat, predict, leave_seat, close_server},
    {"the same with no arena", open_without_arena, take_seat, predict, leave_seat, close_server},
    {"a session each, no arena", open_separate, take_seat, predict, leave_seat, close_server},
    {0},
};

#endif
