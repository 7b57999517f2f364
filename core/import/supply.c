#include "import/supply.h"

#include "base/budget.h"
#include "base/shape.h"
#include "base/status.h"
#include "import/drawing.h"

#include <string.h>

static bool lacks_data(const oar_variable *variable)
{
    return variable->is_weight && !variable->data;
}

/* A saved program declares its progress, which starts anew unless a donor has some. */
static bool is_progress(const oar_variable *weight)
{
    return strcmp(weight->declared.name, OAR_PROGRESS_NAME) == 0;
}

static oar_status give_zeros(oar_program *program, oar_variable *weight)
{
    weight->data = oar__arena_array(
        &program->arena, oar__tensor_bytes(weight->declared.dtype, &weight->declared.shape), 1);
    return weight->data ? OAR_OK : OAR_NO_MEMORY;
}

/* ---- Borrowing ---- */

/* Files differ in their axes of size 1, and some know only a weight's length. But a matrix that
 * lies the other way round would give wrong results. */
static bool have_same_layout(const oar_shape *a, const oar_shape *b)
{
    oar_shape bare[2] = {0};

    for (int side = 0; side < 2; side++) {
        const oar_shape *shape = side ? b : a;
        for (int32_t axis = 0; axis < shape->rank; axis++)
            if (shape->dims[axis] != 1)
                bare[side].dims[bare[side].rank++] = shape->dims[axis];
    }
    return oar_shape_count(a) == oar_shape_count(b) &&
           (bare[0].rank < 2 || bare[1].rank < 2 || oar_shape_equal(&bare[0], &bare[1]));
}

static oar_status borrow(oar_program *program, oar_variable *weight, const oar_program *donor)
{
    const oar_tensor_info *wanted = &weight->declared;
    const oar_variable *offered = oar__find_variable(donor, wanted->name);

    if (!offered || !offered->is_weight)
        return is_progress(weight)
                   ? give_zeros(program, weight)
                   : oar__fail(OAR_BAD_MODEL, "the other model has no weight '%s'", wanted->name);
    if (!offered->data)
        return oar__fail(OAR_BAD_ARGUMENT, "the other model was opened without its weights");

    const oar_tensor_info *found = &offered->declared;
    if (found->dtype != wanted->dtype || !have_same_layout(&found->shape, &wanted->shape))
        return oar__fail(OAR_BAD_MODEL, "the weight '%s' is %s %s, but the other model's is %s %s",
                         wanted->name, oar_dtype_name(wanted->dtype),
                         OAR_SHAPE_TEXT(&wanted->shape), oar_dtype_name(found->dtype),
                         OAR_SHAPE_TEXT(&found->shape));
    weight->data = offered->data;
    return OAR_OK;
}

oar_status oar__borrow_weights(oar_program *program, const oar_program *donor)
{
    for (size_t i = 0; i < program->variables.count; i++)
        if (lacks_data(program->variables.items[i]))
            OAR_TRY(borrow(program, program->variables.items[i], donor));
    program->info.has_weights = true;
    return OAR_OK;
}

/* ---- Drawing ---- */

static oar_status draw(oar_program *program, oar_variable *weight, uint64_t seed)
{
    if (is_progress(weight))
        return give_zeros(program, weight);
    if (weight->initializer.kind == OAR_NOT_DRAWN || weight->declared.dtype != OAR_FLOAT32)
        return oar__fail(OAR_UNSUPPORTED,
                         "the weight '%s' cannot be drawn: the model does not say how it starts",
                         weight->declared.name);

    float *data =
        oar__arena_dirty(&program->arena, oar__tensor_bytes(OAR_FLOAT32, &weight->declared.shape));
    if (!data)
        return OAR_NO_MEMORY;
    oar__draw_weight(weight, seed, data);
    weight->data = data;
    return OAR_OK;
}

static uint64_t count_lacking_bytes(const oar_program *program)
{
    uint64_t bytes = 0;

    for (size_t i = 0; i < program->variables.count; i++) {
        const oar_variable *weight = program->variables.items[i];
        if (lacks_data(weight))
            bytes += oar__tensor_bytes(weight->declared.dtype, &weight->declared.shape);
    }
    return bytes;
}

oar_status oar__draw_weights(oar_program *program, uint64_t seed)
{
    if (oar__check_budget(count_lacking_bytes(program)) != OAR_OK)
        return oar__fail_within(OAR_NO_MEMORY, "the weights to draw");
    for (size_t i = 0; i < program->variables.count; i++)
        if (lacks_data(program->variables.items[i]))
            OAR_TRY(draw(program, program->variables.items[i], seed));
    program->info.has_weights = true;
    return OAR_OK;
}
