#include "graph/constants.h"

#include "base/elements.h"
#include "base/shape.h"
#include "base/status.h"
#include "graph/build.h"
#include "graph/op_table.h"
#include "graph/weighing.h"

#include <math.h>
#include <string.h>

/* ---- Making constants ---- */

static oar_value_record *add_constant(oar_graph *graph, oar_dtype dtype, const oar_shape *shape)
{
    oar_value_record *value = oar__add_value(graph, dtype, shape);
    value->is_known = true;
    value->view.is_constant = true;
    return value;
}

const oar_value *oar__weight(oar_graph *graph, const char *name, uint64_t id, oar_dtype dtype,
                             const oar_shape *shape, const void *data)
{
    oar_value_record *value = add_constant(graph, dtype, shape);

    value->view.name = name;
    value->key = oar__typed_key((oar_key){.low = id, .high = 1}, &value->view);
    value->data = data;
    return &value->view;
}

/* A constant and the room for its data, which is filled and then sealed. */
static void *start_literal(oar_graph *graph, oar_dtype dtype, const oar_shape *shape,
                           oar_value_record **value)
{
    *value = add_constant(graph, dtype, shape);

    void *data = oar__graph_array(graph, oar__tensor_bytes(dtype, shape), 1);
    (*value)->data = data;
    return data;
}

static const oar_value *seal_literal(oar_value_record *value)
{
    const size_t bytes = oar__tensor_bytes(value->view.dtype, &value->view.shape);

    value->key = oar__typed_key(oar__hash(value->data, bytes), &value->view);
    return &value->view;
}

const oar_value *oar__literal(oar_graph *graph, oar_dtype dtype, const oar_shape *shape,
                              const void *data)
{
    oar_value_record *value;
    void *copy = start_literal(graph, dtype, shape, &value);

    if (oar_shape_count(shape))
        memcpy(copy, data, oar__tensor_bytes(dtype, shape));
    return seal_literal(value);
}

void oar__fold(const oar_value *value)
{
    const oar_node *producer = value->producer;

    for (uint32_t i = 0; producer && i < producer->output_count; i++) {
        oar_value *result = &oar__value(producer->outputs[i])->view;
        result->is_constant = true;
        result->producer = NULL;
    }
}

/* ---- Numbers in and out. Only the 16-bit floats, which C lacks, need the cast op. ---- */

static const oar_value *cast_known(oar_graph *graph, const oar_value *value, oar_dtype dtype)
{
    value = oar__cast(graph, value, dtype);
    oar__fold(value);
    return value;
}

static int64_t saturate(double number, oar_dtype dtype)
{
    const int bits = 8 * (int)oar_dtype_size(dtype);
    /* NOLINTNEXTLINE(clang-analyzer-core.UndefinedBinaryOperatorResult): the type has a size */
    const int64_t most = dtype == OAR_UINT8 ? UINT8_MAX : INT64_MAX >> (64 - bits);
    const int64_t least = dtype == OAR_UINT8 ? 0 : -most - 1;

    if (isnan(number))
        return 0;
    return number >= (double)most ? most : number <= (double)least ? least : (int64_t)number;
}

/* Stores whichever of `number` and `integer` suits the type. */
static void store(void *data, oar_dtype dtype, int64_t at, double number, int64_t integer)
{
    switch (dtype) {
    case OAR_FLOAT32:
        ((float *)data)[at] = (float)number;
        break;
    case OAR_FLOAT64:
        ((double *)data)[at] = number;
        break;
    case OAR_INT32:
        ((uint32_t *)data)[at] = (uint32_t)integer;
        break;
    case OAR_INT64:
        ((int64_t *)data)[at] = integer;
        break;
    default:
        ((uint8_t *)data)[at] = dtype == OAR_BOOL ? number != 0 : (uint8_t)integer;
    }
}

const oar_value *oar__from_numbers(oar_graph *graph, oar_dtype dtype, const oar_shape *shape,
                                   const double *numbers)
{
    const oar_dtype stored = oar__is_half(dtype) ? OAR_FLOAT32 : dtype;
    oar_value_record *value;
    void *data = start_literal(graph, stored, shape, &value);

    for (int64_t i = 0, count = oar_shape_count(shape); i < count; i++)
        store(data, stored, i, numbers[i], saturate(numbers[i], stored));
    return cast_known(graph, seal_literal(value), dtype);
}

const oar_value *oar__from_integers(oar_graph *graph, oar_dtype dtype, const oar_shape *shape,
                                    const int64_t *integers)
{
    const oar_dtype stored = oar__is_half(dtype) ? OAR_FLOAT32 : dtype;
    oar_value_record *value;
    void *data = start_literal(graph, stored, shape, &value);

    for (int64_t i = 0, count = oar_shape_count(shape); i < count; i++)
        store(data, stored, i, (double)integers[i], integers[i]);
    return cast_known(graph, seal_literal(value), dtype);
}

const oar_value *oar__scalar(oar_graph *graph, oar_dtype dtype, double number)
{
    return oar__from_numbers(graph, dtype, &(oar_shape){0}, &number);
}

static const void *consult(oar_graph *graph, const oar_value *input)
{
    oar_value_record *record = oar__value(input);
    const size_t bytes = oar__tensor_bytes(input->dtype, &input->shape);

    if (!record->is_consulted)
        record->contents = memcpy(oar__graph_array(graph, bytes, 1), record->contents, bytes);
    record->is_consulted = true;
    return record->contents;
}

/* The data of `*value`, which becomes its float32 copy if it is a 16-bit float. */
static const void *readable_data(oar_graph *graph, const oar_value **value)
{
    const void *data = NULL;

    if (oar__is_half((*value)->dtype))
        *value = oar__cast(graph, *value, OAR_FLOAT32);
    if (oar__value(*value)->contents && !oar__is_known(*value))
        return consult(graph, *value);
    if (!oar__is_known(*value))
        oar__end_stage(graph, *value);
    oar__require(graph, oar__compute(graph, *value, &data));
    return data;
}

const double *oar__numbers(oar_graph *graph, const oar_value *value)
{
    const void *data = readable_data(graph, &value);
    const int64_t count = oar_shape_count(&value->shape);
    double *numbers = OAR_ARRAY(graph, double, (size_t)count);

    for (int64_t i = 0; i < count; i++)
        numbers[i] = oar__load_number(data, value->dtype, i);
    return numbers;
}

const int64_t *oar__integers(oar_graph *graph, const oar_value *value)
{
    const void *data = readable_data(graph, &value);
    const int64_t count = oar_shape_count(&value->shape);
    int64_t *integers = OAR_ARRAY(graph, int64_t, (size_t)count);

    for (int64_t i = 0; i < count; i++)
        integers[i] = value->dtype == OAR_INT64
                          ? ((const int64_t *)data)[i]
                          : saturate(oar__load_number(data, value->dtype, i), OAR_INT64);
    return integers;
}

/* ---- Computing known values ---- */

/* A large result is dropped again, unless it is both `wanted` itself and an ingredient of others:
 * each link of such a chain would else be computed from its start. */
static bool is_bulk(const oar_value_record *value, const oar_value_record *wanted)
{
    return oar__tensor_bytes(value->view.dtype, &value->view.shape) > OAR_SMALL_BYTES &&
           !(value == wanted && value->is_ingredient);
}

/* Runs a recipe whose inputs have their data. */
static oar_status follow_recipe(oar_graph *graph, const oar_node *node,
                                const oar_value_record *wanted)
{
    const void **inputs = OAR_NEW(&graph->bulk, const void *, node->input_count);
    void *outputs[OAR_MAX_RESULTS];

    if (!inputs)
        return OAR_NO_MEMORY;
    for (uint32_t i = 0; i < node->input_count; i++)
        inputs[i] = node->inputs[i] ? oar__unreshaped(node->inputs[i])->data : NULL;
    for (uint32_t i = 0; i < node->output_count; i++) {
        oar_value_record *result = oar__value(node->outputs[i]);
        const bool is_dropped = is_bulk(result, wanted);
        outputs[i] = oar__arena_dirty(is_dropped ? &graph->bulk : &graph->arena,
                                      oar__tensor_bytes(result->view.dtype, &result->view.shape));
        if (!outputs[i] || (is_dropped && !OAR_APPEND(&graph->bulk, graph->in_bulk, result)))
            return OAR_NO_MEMORY;
    }

    OAR_TRY(graph->evaluate(graph->evaluate_context, node, inputs, outputs));
    for (uint32_t i = 0; i < node->output_count; i++)
        oar__value(node->outputs[i])->data = outputs[i];
    return OAR_OK;
}

/* Depth first, on a stack of its own, since a chain of recipes may be as long as the model. A
 * kernel that follows a recipe may pack an operand, which comes back here above the same stack. */
oar_status oar__compute(oar_graph *graph, const oar_value *value, const void **data)
{
    const size_t bottom = graph->to_compute.count;
    oar_value_record *wanted = oar__unreshaped(value);

    if (!wanted->data)
        OAR_TRY(oar__weigh(graph, value));
    if (!OAR_APPEND(&graph->arena, graph->to_compute, wanted))
        return OAR_NO_MEMORY;

    while (graph->to_compute.count > bottom) {
        const size_t depth = graph->to_compute.count;
        const oar_value_record *top = graph->to_compute.items[depth - 1];
        if (top->data) {
            graph->to_compute.count--;
            continue;
        }
        for (uint32_t i = 0; i < top->recipe->input_count; i++) {
            const oar_value *operand = top->recipe->inputs[i];
            oar_value_record *input = operand ? oar__unreshaped(operand) : NULL;
            if (input && !input->data && !OAR_APPEND(&graph->arena, graph->to_compute, input))
                return OAR_NO_MEMORY;
        }
        if (graph->to_compute.count == depth)
            OAR_TRY(follow_recipe(graph, top->recipe, wanted));
    }
    *data = wanted->data;
    return OAR_OK;
}

void oar__drop_bulk(oar_graph *graph)
{
    for (size_t i = 0; i < graph->in_bulk.count; i++)
        graph->in_bulk.items[i]->data = NULL;
    memset(&graph->in_bulk, 0, sizeof graph->in_bulk);
    oar__arena_clear(&graph->bulk);
}
