/* Small graphs, in the patterns that plugins fuse or compile whole. */
#include "drawing.h"
#include "scene.h"
#include "subjects.h"

#include "graph/build.h"

#include <math.h>

static const oar_value *input(scene *s, oar_shape shape)
{
    return add_value(s, &(case_operand){OAR_FLOAT32, shape, -1, 1, .source = FROM_INPUT});
}

static const oar_value *weight(scene *s, oar_shape shape, double reach)
{
    return add_value(s,
                     &(case_operand){OAR_FLOAT32, shape, -reach, reach, .source = FROM_CONSTANT});
}

static const oar_value *picture(scene *s)
{
    return input(s, draw_shape_of_rank(&s->drawn, 4));
}

/* Functions that are defined everywhere, and magnify no error. */
static oar_unary_attrs draw_activation(op_case *c)
{
    static const oar_unary_attrs functions[] = {
        {OAR_UNARY_RELU, 0, 0},    {OAR_UNARY_LINEAR, 0.5f, 0.25f},
        {OAR_UNARY_CLIP, 0, 6},    {OAR_UNARY_HARD_SWISH, 1.0f / 6, 0.5f},
        {OAR_UNARY_SIGMOID, 0, 0}, {OAR_UNARY_TANH, 0, 0},
    };
    return functions[PICK(0, 0, 1, 1, 2, 3, 4, 5)];
}

static const oar_value *activate(scene *s, const oar_value *x)
{
    const oar_unary_attrs function = draw_activation(&s->drawn);
    return oar__unary_with(s->graph, function.kind, x, function.alpha, function.beta);
}

/* Gives a product that has just been added its activation, as the passes would. */
static const oar_value *with_epilogue(const oar_value *product, oar_unary_attrs activation)
{
    oar__node(product->producer)->view.attrs.epilogue.activation = activation;
    return product;
}

static const oar_value *conv(scene *s, const oar_value *x, int64_t channels, int32_t size,
                             int32_t stride, int64_t groups)
{
    const int32_t pad = size / 2;
    const oar_window window = {{size, size}, {stride, stride}, {1, 1}, {pad, pad}, {pad, pad}};
    const int64_t depth = x->shape.dims[1] / groups;
    const oar_value *filter =
        weight(s, TEST_SHAPE(channels, depth, size, size), 1.5 / size / sqrt((double)depth));

    return oar__conv(s->graph, x, filter, weight(s, TEST_SHAPE(channels), 0.5), &window, groups);
}

static const oar_value *pointwise(scene *s, const oar_value *x, int64_t channels)
{
    return conv(s, x, channels, 1, 1, 1);
}

/* Element-wise ops with skips. A value on the way may be wanted too. */
static const oar_value *draw_chain(scene *s, op_case *c)
{
    const oar_value *x = picture(s), *earlier = x;

    for (int64_t left = BETWEEN(2, 5); left > 0; left--) {
        const int32_t kind = PICK(OAR_BINARY_ADD, OAR_BINARY_ADD, OAR_BINARY_MUL);

        if (!CHANCE(45))
            x = activate(s, x);
        else if (CHANCE(25))
            x = oar__binary(s->graph, kind, x, weight(s, TEST_SHAPE(1, x->shape.dims[1], 1, 1), 1));
        else
            x = oar__binary(s->graph, kind, x, CHANCE(50) ? earlier : input(s, x->shape));
        if (CHANCE(25))
            earlier = x;
        if (left > 1 && UNUSUAL(20))
            oar__add_output(s->graph, x);
    }
    return x;
}

/* Dense layers, with nothing fused yet. */
static const oar_value *draw_layers(scene *s, op_case *c)
{
    const oar_value *x = input(s, draw_shape_of_rank(c, 2));

    for (int64_t left = BETWEEN(1, 3); left > 0; left--) {
        const int64_t depth = x->shape.dims[1];
        const oar_shape shape = TEST_SHAPE(depth, draw_channels(c));

        x = oar__matmul(s->graph, x, weight(s, shape, 1.5 / sqrt((double)depth)), false, false);
        if (CHANCE(50))
            x = oar__binary(s->graph, OAR_BINARY_ADD, x, input(s, x->shape));
        x = activate(s, x);
    }
    return CHANCE(30) ? oar__softmax(s->graph, x, 1) : x;
}

/* A depthwise conv between pointwise ones. */
static const oar_value *draw_separable(scene *s, op_case *c)
{
    const oar_value *first = picture(s), *x = first;
    const int32_t size = PICK(3, 3, 5);
    const int32_t stride = PICK(1, 1, 2);

    if (CHANCE(50))
        x = with_epilogue(pointwise(s, x, draw_channels(c)),
                          (oar_unary_attrs){OAR_UNARY_CLIP, 0, 6});
    x = conv(s, x, x->shape.dims[1], size, stride, x->shape.dims[1]);
    x = with_epilogue(x, draw_activation(c));
    x = pointwise(s, x, CHANCE(50) ? draw_channels(c) : first->shape.dims[1]);
    if (oar_shape_equal(&x->shape, &first->shape))
        x = oar__binary(s->graph, OAR_BINARY_ADD, x, first);
    return x;
}

/* Squeeze and excite, between two convs. */
static const oar_value *draw_gate(scene *s, op_case *c)
{
    const oar_value *x = picture(s);
    const int64_t channels = x->shape.dims[1];

    if (CHANCE(50))
        x = conv(s, x, channels, 3, 1, channels);

    const oar_pool_attrs average = {.kind = OAR_POOL_AVERAGE, .adaptive = 1};
    const oar_value *gate = oar__pool(s->graph, x, &average, (const int64_t[]){1, 1});
    gate = with_epilogue(pointwise(s, gate, draw_channels(c)),
                         (oar_unary_attrs){OAR_UNARY_RELU, 0, 0});
    gate = with_epilogue(pointwise(s, gate, channels),
                         (oar_unary_attrs){OAR_UNARY_HARD_SIGMOID, 0.2f, 0.5f});
    x = oar__binary(s->graph, OAR_BINARY_MUL, x, gate);
    return CHANCE(70) ? pointwise(s, x, draw_channels(c)) : x;
}

static const oar_value *swap_heads(scene *s, const oar_value *x)
{
    return oar__transpose(s->graph, x, (const int64_t[]){0, 2, 1, 3}, 4);
}

static const oar_value *draw_attention(scene *s, op_case *c)
{
    const int64_t heads = BETWEEN(1, 3);
    const int64_t tokens = draw_channels(c);
    const int64_t depth = PICK(8, 16, 32, 5);
    const bool is_by_token = CHANCE(50);
    const oar_value *parts[3];

    for (size_t i = 0; i < OAR_LENGTH(parts); i++)
        parts[i] = is_by_token ? swap_heads(s, input(s, TEST_SHAPE(1, tokens, heads, depth)))
                               : input(s, TEST_SHAPE(1, heads, tokens, depth));

    const oar_value *x = oar__matmul(s->graph, parts[0], parts[1], false, true);
    if (CHANCE(50))
        x = oar__binary(s->graph, OAR_BINARY_ADD, x, input(s, TEST_SHAPE(1, 1, 1, tokens)));
    x = oar__matmul(s->graph, oar__softmax(s->graph, x, 3), parts[2], false, false);
    return is_by_token ? swap_heads(s, x) : x;
}

/* A shuffle of channels. */
static const oar_value *draw_shuffle(scene *s, op_case *c)
{
    const int64_t groups = BETWEEN(2, 3);
    const oar_shape part = draw_shape_of_rank(c, 4);
    const oar_shape split =
        TEST_SHAPE(part.dims[0], groups, part.dims[1], part.dims[2], part.dims[3]);
    const oar_shape whole =
        TEST_SHAPE(part.dims[0], groups * part.dims[1], part.dims[2], part.dims[3]);
    const oar_value *x = oar__reshape(s->graph, input(s, whole), &split);

    return oar__reshape(s->graph, oar__transpose(s->graph, x, (const int64_t[]){0, 2, 1, 3, 4}, 5),
                        &whole);
}

/* An enlarged picture, joined to another by a sum or along the channels. */
static const oar_value *draw_joined(scene *s, op_case *c)
{
    const oar_resize_attrs twice = {OAR_RESIZE_NEAREST, {0.5f, 0.5f}, 0, 0};
    const oar_value *x = picture(s);
    const int64_t sizes[] = {2 * x->shape.dims[2], 2 * x->shape.dims[3]};
    const oar_value *parts[2] = {oar__resize(s->graph, x, &twice, sizes)};

    parts[1] = input(s, parts[0]->shape);
    if (CHANCE(50))
        parts[1] = activate(s, parts[1]);
    x = CHANCE(50) ? oar__concat(s->graph, parts, 2, 1)
                   : oar__binary(s->graph, OAR_BINARY_ADD, parts[0], parts[1]);
    return CHANCE(50) ? oar__reduce(s->graph, OAR_REDUCE_SUM, x, 0x2, true) : x;
}

static const oar_value *snap(scene *s, const oar_value *x)
{
    const oar_snap_attrs bytes = {1.0f / 64, 1.0f / 64, -128, 127, 0};
    return oar__apply(s->graph, OAR_OP_SNAP, &bytes, x, NULL);
}

/* A conv of a quantized model. */
static const oar_value *draw_snapped(scene *s, op_case *c)
{
    const oar_value *first = snap(s, picture(s));
    const int64_t channels = first->shape.dims[1];
    const int32_t size = PICK(1, 3);
    const oar_value *x = snap(s, conv(s, first, channels, size, 1, CHANCE(30) ? channels : 1));

    if (CHANCE(50))
        x = snap(s, CHANCE(50) ? oar__binary(s->graph, OAR_BINARY_ADD, x, first) : activate(s, x));
    return x;
}

void draw_graph(scene *s)
{
#define X(name) draw_##name,
    static const oar_value *(*const generators[])(scene *, op_case *) = {GRAPH_KINDS(X)};
#undef X
    oar__add_output(s->graph, generators[s->subject - OAR_OP_COUNT](s, &s->drawn));
}
