#include "scene.h"

#include "subjects.h"
#include "wording.h"

#include "base/elements.h"
#include "base/shape.h"
#include "base/status.h"
#include "graph/build.h"
#include "graph/constants.h"
#include "graph/op_table.h"
#include "passes/passes.h"

#include <inttypes.h>
#include <math.h>

void *scene_array(scene *s, size_t count, size_t size)
{
    return must_have(oar__arena_array(&s->graph->arena, count, size));
}

oar_options ask(scene *s, oar_request request)
{
    oar_options options = {0};

    note_activity("in offer");

    const oar_status status = oar__ask(s->place, s->threads, request, &s->graph->arena, &options);
    if (status == OAR_UNSUPPORTED)
        snprintf(notes->reason, sizeof notes->reason, "%s", oar__message());
    else
        must(status);
    return options;
}

/* ---- The data ---- */

static const void **data_slot(scene *s, const oar_value *value)
{
    if (oar__value(value)->index >= MAX_VALUES)
        found(FAULT_FAILED_CALL, "the case has more than %d values", MAX_VALUES);
    return &s->data[oar__value(value)->index];
}

const void **data_of_inputs(scene *s, const oar_node *node)
{
    const void **inputs = SCENE_NEW(s, const void *, node->input_count);

    for (uint32_t i = 0; i < node->input_count; i++)
        inputs[i] = node->inputs[i] ? data_of(s, node->inputs[i]) : NULL;
    return inputs;
}

oar_status run_reference(scene *s, const oar_node *node, const void *const *inputs, void **outputs)
{
    for (uint32_t i = 0; i < node->output_count; i++) {
        const oar_value *value = node->outputs[i];
        outputs[i] = SCENE_NEW(s, char, oar__tensor_bytes(value->dtype, &value->shape));
    }
    note_activity("in the reference");
    return oar__evaluate(&s->reference, node, inputs, outputs);
}

static void compute(scene *s, const oar_node *node)
{
    const void **inputs = data_of_inputs(s, node);
    void *outputs[OAR_MAX_RESULTS] = {(void *)inputs[0]};

    if (node->op != OAR_OP_RESHAPE)
        must(run_reference(s, node, inputs, outputs));
    for (uint32_t i = 0; i < node->output_count; i++)
        *data_slot(s, node->outputs[i]) = outputs[i];
}

const void *data_of(scene *s, const oar_value *value)
{
    const void **data = data_slot(s, value);

    if (!*data && value->is_constant)
        must(oar__compute(s->graph, value, data));
    else if (!*data)
        compute(s, value->producer);
    return *data;
}

/* A step that is a power of two, so that it keeps any grain. */
static oar_quantization grid_for(double reach)
{
    return (oar_quantization){(float)exp2(ceil(log2(fmax(reach, 1e-3) / 127))), 128};
}

static double truncate_to_bits(double number, int bits)
{
    int exponent;
    const double fraction = frexp(number, &exponent);

    return ldexp(trunc(ldexp(fraction, bits)), exponent - bits);
}

/* With operands that the precision holds exactly, the error is the op's own. */
static double fit_precision(double number, oar_dtype precision, double low, double step)
{
    if (oar__is_half(precision))
        return truncate_to_bits(number, precision == OAR_FLOAT16 ? 11 : 8);
    return precision == OAR_INT8 ? step * fmax(round(number / step), ceil(low / step)) : number;
}

const oar_value *add_value(scene *s, const case_operand *operand)
{
    const oar_dtype precision = s->place->place.precision;
    const oar_quantization grid = grid_for(fmax(fabs(operand->low), fabs(operand->high)));
    const oar_tensor tensor = test_tensor_in(&s->graph->arena, &s->drawn.random, operand->dtype,
                                             operand->shape, operand->low, operand->high);
    const int64_t count = oar_shape_count(&tensor.shape);
    const oddity *special = &s->drawn.special;

    must_have(tensor.data);
    for (int64_t i = 0; operand->grain != 0 && i < count; i++)
        test_set_element(tensor, i,
                         operand->grain * round(test_element(tensor, i) / operand->grain));
    if (operand->arrange)
        operand->arrange(tensor, operand);
    for (int64_t i = 0; tensor.dtype == OAR_FLOAT32 && i < count; i++)
        test_set_element(
            tensor, i, fit_precision(test_element(tensor, i), precision, operand->low, grid.scale));
    if (special->is_present && operand == &s->drawn.operands[special->operand])
        test_set_element(tensor, special->element, special->number);

    if (operand->source == FROM_CONSTANT)
        return oar__weight(s->graph, "constant", s->graph->value_count, tensor.dtype, &tensor.shape,
                           tensor.data);

    const oar_value *input = oar__add_input(s->graph, "", tensor.dtype, &tensor.shape);
    if (precision == OAR_INT8 && tensor.dtype == OAR_FLOAT32)
        oar__value(input)->view.quantization = grid;
    *data_slot(s, input) = tensor.data;
    return input;
}

/* As a tuned plan does, so that an int8 place offers to write bytes too. */
static void give_range(scene *s, const oar_value *value)
{
    if (value->dtype != OAR_FLOAT32 || value->is_quantized)
        return;

    const float *numbers = data_of(s, value);
    float reach = 0;
    for (int64_t i = 0; i < oar_shape_count(&value->shape); i++)
        reach = fmaxf(reach, fabsf(numbers[i]));
    oar__value(value)->view.quantization = grid_for(reach);
}

/* ---- The graph ---- */

/* Only a private layout has padding for another op to leave dirty. */
static const oar_value *lead_in(scene *s, const oar_value *x, operand_source source)
{
    if (!s->place->device->plugin->layout_count)
        return x;
    if (source == FROM_DIVISION) {
        const case_operand ones = {x->dtype, x->shape, 1, 1, .source = FROM_CONSTANT};
        return oar__binary(s->graph, OAR_BINARY_DIV, x, add_value(s, &ones));
    }
    if (source != FROM_POOL)
        return x;

    oar_pool_attrs pool = {.kind = OAR_POOL_MAX};
    for (int32_t axis = 0; axis < x->shape.rank - 2; axis++)
        pool.window.sizes[axis] = pool.window.strides[axis] = pool.window.dilations[axis] = 1;
    return oar__apply(s->graph, OAR_OP_POOL, &pool, x, &x->shape);
}

static void add_op(scene *s)
{
    const op_case *c = &s->drawn;
    const oar_value *operands[MAX_OPERANDS] = {0};

    for (size_t i = 0; i < c->operand_count; i++) {
        const case_operand *operand = &c->operands[i];

        if (operand->dtype != OAR_NO_DTYPE)
            operands[i] = operand->source == FROM_FIRST
                              ? operands[0]
                              : lead_in(s, add_value(s, operand), operand->source);
    }
    s->node =
        oar__add_node(s->graph, c->op, &c->attrs, operands, c->operand_count, c->dtype, &c->shape);
    for (uint32_t i = 0; i < s->node->output_count; i++)
        oar__add_output(s->graph, s->node->outputs[i]);
}

static void name_value(scene *s, const oar_value *value, char letter, size_t number)
{
    oar__value(value)->view.name =
        must_have(oar__arena_text(&s->graph->arena, "%c%zu", letter, number));
    notes->size += oar_shape_count(&value->shape);
}

/* Whatever the plugin does from here on, the notes can tell the case. */
static void finish_graph(scene *s)
{
    FILE *stream = must_have(fmemopen(notes->description, sizeof notes->description, "w"));
    const oddity *special = &s->drawn.special;

    oar__link(s->graph);
    oar__mark_quantized(s->graph);
    notes->size = 0;
    for (size_t i = 0; i < s->graph->inputs.count; i++)
        name_value(s, s->graph->inputs.items[i], 'x', i);
    OAR_EACH_NODE (node, s->graph) {
        name_value(s, node->outputs[0], 'y', oar__node(node)->index);
        oar__node(node)->view.name = node->outputs[0]->name;
        print_node(stream, node);
    }
    if (s->subject == OAR_OP_CONVERT)
        fprintf(stream, "x0 %s %s\n", oar_dtype_name(s->drawn.operands[0].dtype),
                OAR_SHAPE_TEXT(&s->drawn.operands[0].shape));
    if (special->is_present)
        fprintf(stream, "element %" PRId64 " of operand %zu is %g\n", special->element,
                special->operand, special->number);
    fclose(stream);
    notes->choices = s->drawn.made;
    notes->is_ordinary = s->drawn.is_ordinary;
}

/* As the planner does, takes off as little of a product's epilogue as makes the place take it. */
static void peel_if_declined(scene *s)
{
    if (ask(s, oar__request_for(&s->node)).count)
        return;
    for (int depth = OAR_PEEL_ACTIVATION; depth <= OAR_PEEL_ALL; depth++) {
        oar_node trial;
        const oar_node *offered = &trial;
        const oar_value *inputs[4];

        if (!oar__try_peeling(s->node, depth, &trial, inputs) ||
            !ask(s, oar__request_for(&offered)).count)
            continue;
        oar__peel_epilogue(s->graph, s->node, depth);
        finish_graph(s);
        OAR_EACH_NODE (node, s->graph)
            if (oar__is_product(node))
                s->node = node;
        return;
    }
}

static void build(oar_graph *graph, void *context)
{
    scene *s = context;

    if (is_graph(s->subject)) {
        draw_graph(s);
    } else {
        draw_op(&s->drawn, s->subject);
        if (s->place->place.precision == OAR_INT8) /* bytes have no NaN */
            s->drawn.special.is_present = false;
        if (s->subject == OAR_OP_CONVERT)
            add_value(s, &s->drawn.operands[0]);
        else
            add_op(s);
    }
    finish_graph(s);
    if (s->node && oar__is_product(s->node))
        peel_if_declined(s);
    if (s->place->place.precision == OAR_INT8) {
        OAR_EACH_NODE (node, graph)
            give_range(s, node->outputs[0]);
    }
}

void open_empty_scene(scene *s, oar_listed_place *places, int32_t threads)
{
    *s = (scene){
        .settings.places = {.list = {places, 2, 2}, .threads = threads},
        .place = places,
        .threads = threads,
        .reference_places = {.list = {places + 1, 1, 1}, .threads = 1},
        .costs = {.threads = threads, .ignores_cache = true},
    };
    oar__ferry_start(
        &s->ferry,
        (oar_plan_job){.settings = &s->settings, .store = &s->store, .costs = &s->costs});
    s->graph = s->ferry.planner.graph;
    s->workshop = &s->ferry.planner.workshop;
    s->reference = (oar_workshop){&s->reference_places, s->graph, s->workshop->holdings, NULL};
    s->graph->evaluate = oar__evaluate;
    s->graph->evaluate_context = &s->reference;
}

void open_scene(scene *s, oar_listed_place *places, int32_t threads, const job *task)
{
    open_empty_scene(s, places, threads);
    s->subject = task->subject;
    note_activity("drawing the case");
    start_case(&s->drawn, task->subject, task->seed, &task->choices);
    must(oar__build(s->graph, build, s));
}

void close_scene(scene *s)
{
    note_activity("in destroy_queue");
    oar__destroy_queues(&s->reference.queues);
    oar__ferry_clear(&s->ferry);
    oar__store_clear(&s->store);
    oar__arena_clear(&s->costs.arena);
}
