/* Inputs and outputs in buffers that the application has on a device. */
#include "base/shape.h"
#include "runtime/entry.h"
#include "runtime/predictor.h"

static oar_status choose_device(oar_predictor *predictor)
{
    const oar_places *places = &predictor->family->settings.places;
    const size_t input_count = predictor->inputs.count, output_count = predictor->outputs.count;
    oar_loans *loans = &predictor->executor.loans;

    for (size_t i = 0; !loans->device && i < places->list.count; i++) {
        oar_device *device = places->list.items[i].device;
        if (!device || !device->plugin->borrow)
            continue;

        bool *flags = OAR_NEW(&predictor->arena, bool, input_count + output_count);
        if (!flags)
            return OAR_NO_MEMORY;
        *loans = (oar_loans){device, flags, flags + input_count, input_count, output_count, {0}};
    }
    if (!loans->device)
        return oar__fail(OAR_UNSUPPORTED,
                         "none of the predictor's places can borrow device memory");
    return OAR_OK;
}

static oar_status find_queue(oar_predictor *predictor, oar_queue **queue)
{
    return oar__find_queue(&predictor->executor.queues, predictor->executor.loans.device, queue);
}

oar_status oar_predictor_device_handle(oar_predictor *predictor, const char *name, void **handle)
{
    oar_queue *queue;

    OAR_REQUIRE_ARGUMENT(handle);
    *handle = NULL;
    OAR_ENTER_PREDICTOR(predictor);
    OAR_REQUIRE_ARGUMENT(name);
    OAR_TRY(choose_device(predictor));
    OAR_TRY(find_queue(predictor, &queue));
    return queue->device->plugin->find_handle(queue->handle, name, handle);
}

oar_status oar__follow_application(oar_predictor *predictor)
{
    oar_queue *queue;

    if (!predictor->executor.loans.device)
        return OAR_OK;
    OAR_TRY(find_queue(predictor, &queue));
    return oar__enter_queue(NULL, queue, false);
}

/* ---- Borrowing ---- */

/* `block` may be NULL, or the one that the port has: then nothing needs binding again. */
static void replace_block(oar_predictor *predictor, oar_side *side, size_t index, void *block)
{
    oar_loans *loans = &predictor->executor.loans;
    void *old = side->ports[index].block;
    const size_t count = loans->input_count + loans->output_count;

    if (old && old != block)
        oar__forget_block(&predictor->executor, old);
    if (old)
        loans->device->plugin->give_back(loans->device->handle, old);
    side->ports[index].block = block;
    if (!old == !block)
        return;

    (side == &predictor->inputs ? loans->inputs : loans->outputs)[index] = block != NULL;
    loans->key =
        memchr(loans->inputs, true, count) ? oar__hash(loans->inputs, count) : (oar_key){0};
}

void oar__end_loan(oar_predictor *predictor, oar_side *side, size_t index)
{
    replace_block(predictor, side, index, NULL);
    side->ports[index].is_borrowed = false;
}

static oar_status borrow(oar_predictor *predictor, oar_side *side, size_t index, void *block,
                         size_t bytes)
{
    oar_port *port = &side->ports[index];
    oar_origin origin;

    OAR_TRY(choose_device(predictor));

    const oar_device *device = predictor->executor.loans.device;
    const oar_status status = block ? device->plugin->borrow(device->handle, block, bytes,
                                                             side == &predictor->outputs, &origin)
                                    : oar__fail(OAR_BAD_ARGUMENT, "its buffer is NULL");
    if (status != OAR_OK)
        return oar__fail_within(status, "the %s '%s'", side->role,
                                oar__port_name(predictor, side, index));

    replace_block(predictor, side, index, block);
    port->borrowed = (oar_room){NULL, bytes};
    port->origin = origin;
    port->is_borrowed = port->is_set = true;
    return OAR_OK;
}

oar_status oar_predictor_borrow_device_input(oar_predictor *predictor, size_t index,
                                             const oar_tensor *tensor)
{
    OAR_ENTER_PREDICTOR(predictor);
    if (!tensor) {
        OAR_TRY(oar__check_index(&predictor->inputs, index));
        oar__end_loan(predictor, &predictor->inputs, index);
        predictor->inputs.ports[index].is_set = false;
        return OAR_OK;
    }
    OAR_TRY(oar__check_input(predictor, index, tensor));

    const size_t bytes = oar__tensor_bytes(tensor->dtype, &tensor->shape);
    if (!bytes)
        return oar_predictor_borrow_input(predictor, index, tensor);
    OAR_TRY(borrow(predictor, &predictor->inputs, index, (void *)tensor->data, bytes));
    predictor->inputs.tensors[index] = *tensor;
    return OAR_OK;
}

oar_status oar_predictor_borrow_device_output(oar_predictor *predictor, size_t index, void *buffer,
                                              size_t capacity)
{
    if (!buffer)
        return oar_predictor_borrow_output(predictor, index, NULL, 0);
    OAR_ENTER_PREDICTOR(predictor);
    OAR_TRY(oar__check_index(&predictor->outputs, index));
    return borrow(predictor, &predictor->outputs, index, buffer, capacity);
}
