/* The inside of an oar_predictor: its inputs and outputs, around an executor. */
#ifndef OAR_RUNTIME_PREDICTOR_H
#define OAR_RUNTIME_PREDICTOR_H

#include "base/cancel.h"
#include "base/memory.h"
#include "runtime/executor.h"
#include "runtime/state.h"

/* An input, an output, or one level of the sequences of one. */
typedef struct oar_port {
    oar_room own;
    oar_room borrowed; /* the caller's, if `is_borrowed` */
    void *block;       /* the caller's buffer on a device, or NULL */
    oar_origin origin; /* of that buffer; `borrowed` then has just its capacity */
    bool is_borrowed;
    bool is_set; /* of an input */
} oar_port;

/* The inputs or the outputs: first the tensors, then their first levels, and so on. */
typedef struct oar_side {
    const char *role;
    size_t count; /* of the tensors */
    size_t port_count;
    oar_port *ports;
    oar_tensor *tensors; /* one for each port, and then the state's */
} oar_side;

struct oar_predictor {
    oar_arena arena; /* holds this struct too */
    oar_family *family;
    oar_executor executor;
    oar_side inputs, outputs;
    oar_state state;
    oar_cancel cancel;
    bool has_outputs;
    oar_arena report;
};

static inline const oar_tensor_info *oar__declared_input(const oar_predictor *predictor,
                                                         size_t index)
{
    return &predictor->family->model->program.info.inputs[index];
}

const char *oar__port_name(const oar_predictor *predictor, const oar_side *side, size_t port);

/* Fails unless the side has such a tensor. */
oar_status oar__check_index(const oar_side *side, size_t index);

/* Fails unless the input can be of this type and shape. */
oar_status oar__check_input(const oar_predictor *predictor, size_t index, const oar_tensor *tensor);

/* Gives back what a port has borrowed, on the host or on a device. */
void oar__end_loan(oar_predictor *predictor, oar_side *side, size_t index);

/* Makes the next wait take in the application's own work on the buffers that it has lent. */
oar_status oar__follow_application(oar_predictor *predictor);

/* Puts a copy of `tensor` in the input port's own memory. */
oar_status oar__copy_in(oar_predictor *predictor, size_t port, const oar_tensor *tensor);

/* Gets every stage ready for the current inputs, and forgets the last report. */
oar_status oar__begin_report(oar_predictor *predictor);

/* Fails unless each input's sequences cover its rows. */
oar_status oar__check_sequences(const oar_predictor *predictor);

#endif
