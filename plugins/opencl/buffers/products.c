/* Recipes for products.cl. */
#include "buffers/products.h"

#include "buffers/endings.h"
#include "buffers/tiles.h"
#include "recipe/estimates.h"

#include "buffers/products.inc"

/* The most that cannot round to infinity, which leaves 28 exponents for the smaller weights. */
#define HALF_TOP_EXPONENT 14

/* A product on its way to a launch. */
typedef struct product {
    const char *kind;
    const oar_node *node; /* whose filter and epilogue it has */
    int32_t layout;       /* of the result */
    filter_packing filter;
    product_arguments arguments;
    int reader;
    int depthwise_taps;
} product;

static int chunk_length(const node_recipe *recipe)
{
    return CHUNK_BYTES / (recipe->precision == OAR_FLOAT16 ? 2 : 4);
}

static product start_product(const char *kind, const oar_node *node, const convolution *conv,
                             int32_t layout, const node_recipe *recipe)
{
    filter_packing filter = conv->filter;

    filter.depth = filter.inputs;
    filter.length = round_up(filter.taps * filter.inputs, chunk_length(recipe));
    filter.block = 1;
    filter.has_halves = recipe->precision == OAR_FLOAT16;
    filter.top_exponent = HALF_TOP_EXPONENT;
    return (product){.kind = kind,
                     .node = node,
                     .layout = layout,
                     .filter = filter,
                     .reader = filter.inputs % chunk_length(recipe) ? READS_ELEMENTS
                               : reads_points(conv)                 ? READS_POINTS
                                                                    : READS_WINDOWS,
                     .arguments = {.down = conv->rows,
                                   .across = conv->columns,
                                   .inputs = divider_for(filter.inputs),
                                   .taps = divider_for(conv->columns.taps),
                                   .columns = filter.outputs,
                                   .depth = filter.taps * filter.inputs,
                                   .filter_rows = filter.groups * filter.outputs,
                                   .filter_length = filter.length,
                                   .filter_lines = lines_to_prefetch(&filter),
                                   .epilogue = describe_epilogue(node)}};
}

/* A model's input that is read element by element needs no conversion first. */
static bool is_read_as_fed(const product *p, const oar_value *x)
{
    return p->reader == READS_ELEMENTS && !x->producer;
}

/* `depthwise` is the conv that comes first, or NULL. */
static void take_operands(const product *p, const oar_value *x, const oar_node *depthwise,
                          const filter_packing *depthwise_filter, node_recipe *recipe)
{
    const oar_dtype x_dtype = is_read_as_fed(p, x) ? OAR_FLOAT32 : recipe->precision;

    define(recipe, "X_TYPE", x_dtype);
    add_input(recipe, x, x_dtype, is_read_as_fed(p, x) ? OAR_LAYOUT_NCHW : p->layout);
    if (depthwise)
        add_filter(recipe, depthwise->inputs[OAR_PRODUCT_WEIGHT], depthwise_filter);
    add_filter(recipe, p->node->inputs[OAR_PRODUCT_WEIGHT], &p->filter);
    take_ending(p->node, p->layout, recipe);
    if (depthwise)
        add_input(recipe, depthwise->inputs[OAR_PRODUCT_BIAS], OAR_FLOAT32, OAR_LAYOUT_NCHW);
}

static product_size size_of(const product *p)
{
    const product_arguments *op = &p->arguments;
    return (product_size){op->count, op->rows,  op->columns,
                          op->depth, p->reader, p->depthwise_taps};
}

/* x is the recipe's first input, and the bias is the first after the filters. */
static oar_status launch_product(product *p, node_recipe *recipe)
{
    product_arguments *op = &p->arguments;
    const product_size size = size_of(p);
    const bool is_general =
        recipe->device->is_cpu; /* where each variant takes seconds to compile */
    const uint32_t bias = 1 + recipe->filter_count;
    tiling chosen;

    TRY(choose_tiling(recipe, p->kind, &size, &chosen));
    op->row_tiles = divider_for(divide_up(op->rows, chosen.tile.rows));
    op->column_tiles = divider_for(divide_up(op->columns, chosen.tile.columns));

    recipe->source = &buffers_products_cl;
    define(recipe, "IS_ALIGNED", op->columns % 4 == 0 && !is_general);
    define(recipe, "READER", p->reader == READS_POINTS && is_general ? READS_WINDOWS : p->reader);
    define(recipe, "DEPTHWISE_TAPS", p->depthwise_taps);
    define(recipe, "IS_TRANSPOSED", op->down.divisor.number > 1 || op->across.divisor.number > 1);
    define_activations(recipe, op->epilogue.activation,
                       (p->depthwise_taps ? op->depthwise : op->epilogue).activation);
    add_launch(recipe, &(kernel_launch){.kernel = "multiply",
                                        .items = size.count * op->row_tiles.number *
                                                 op->column_tiles.number * chosen.items,
                                        .group_size = chosen.items,
                                        .inputs = {0, bias, bias + 1, bias + 2},
                                        .input_count = p->reader == READS_DEPTHWISE ? 4 : 3,
                                        ARGUMENTS(*op)});
    return OAR_OK;
}

/* ---- Convolutions ---- */

static void describe_pictures(product *p, const oar_value *x)
{
    const int4 size = picture_size(&p->node->outputs[0]->shape), x_size = picture_size(&x->shape);
    product_arguments *op = &p->arguments;

    op->x_strides =
        picture_strides(x_size, is_read_as_fed(p, x) ? OAR_LAYOUT_NCHW : OAR_LAYOUT_NHWC);
    op->x_height = x_size.s[AXIS_H];
    op->x_width = x_size.s[AXIS_W];
    op->height = divider_for(size.s[AXIS_H]);
    op->width = divider_for(size.s[AXIS_W]);
    op->rows = size.s[AXIS_N] * size.s[AXIS_H] * size.s[AXIS_W];
    op->count = p->filter.groups;
    op->low_digit = divider_for(op->count);
    op->x_steps.s[0] = p->filter.inputs * op->x_strides.s[AXIS_C];
    op->filter_steps.s[0] = 1;
    op->result_step = op->bias_step = op->columns;
    op->result_pitch = size.s[AXIS_C];
}

oar_status buffer_conv(const oar_node *node, node_recipe *recipe)
{
    const oar_value *x = node->inputs[OAR_PRODUCT_X];
    convolution conv;

    TRY(describe_convolution(node, &conv));
    if (is_depthwise(&conv))
        return buffer_depthwise(node, recipe);

    product p = start_product("conv", node, &conv, OAR_LAYOUT_NHWC, recipe);
    describe_pictures(&p, x);
    take_operands(&p, x, NULL, NULL, recipe);
    return launch_product(&p, recipe);
}

/* ---- A depthwise conv and the pointwise one after it ---- */

oar_status buffer_separable(const oar_node *node, node_recipe *recipe)
{
    const oar_value *x = node->inputs[OAR_PRODUCT_X];
    separable_pair pair;

    TRY(find_separable(node, chunk_length(recipe), &pair));

    const filter_packing filter = depthwise_packing(&pair.depthwise);
    product p = start_product("separable", pair.next, &pair.pointwise, OAR_LAYOUT_NHWC, recipe);
    describe_pictures(&p, x);

    const product_size alone = size_of(&p);
    p.reader = READS_DEPTHWISE;
    p.depthwise_taps = usual_taps(&pair.depthwise);
    p.arguments.down = pair.depthwise.rows;
    p.arguments.across = pair.depthwise.columns;
    p.arguments.depthwise = describe_epilogue(node);
    add_node(recipe, pair.next);
    take_operands(&p, x, node, &filter, recipe);
    TRY(launch_product(&p, recipe));
    return check_gain(recipe, OAR_LAYOUT_NHWC, recipe->cost_us,
                      estimate_depthwise(recipe, node, &pair.depthwise) +
                          least_cost_us(recipe, &alone));
}

/* ---- Matrix products ---- */

/* The batch axes become two digits. Neighbours merge where both operands treat them alike. */
static oar_status describe_batch(product_arguments *op, const oar_shape *a, const oar_shape *b)
{
    int64_t counts[2] = {1, 1};
    int digit = -1, last_kind = -1;

    for (int32_t axis = a->rank - 3; axis >= 0; axis--) {
        const int kind = (a->dims[axis] > 1) + 2 * (b->dims[axis] > 1);
        if (!kind)
            continue;
        if (digit < 0 || kind != last_kind) {
            if (++digit == 2)
                return DECLINE("its operands take turns to broadcast more than once");
            op->x_steps.s[digit] = kind & 1 ? oar_shape_product(a, axis + 1, a->rank) : 0;
            op->filter_steps.s[digit] = kind & 2 ? oar_shape_product(b, axis + 1, b->rank - 2) : 0;
        }
        counts[digit] *= larger(a->dims[axis], b->dims[axis]);
        last_kind = kind;
    }
    op->count = counts[0] * counts[1];
    op->low_digit = divider_for(counts[0]);
    return OAR_OK;
}

/* A row is a position along W of a picture that is 1 high. */
oar_status buffer_matmul(const oar_node *node, node_recipe *recipe)
{
    const oar_value *a = node->inputs[OAR_PRODUCT_X], *b = node->inputs[OAR_PRODUCT_WEIGHT];
    const oar_shape *result = &node->outputs[0]->shape;
    convolution matrices;
    TRY(describe_matrices(node, &matrices));

    product p = start_product("matmul", node, &matrices, OAR_LAYOUT_NCHW, recipe);
    product_arguments *op = &p.arguments;

    TRY(describe_batch(op, &a->shape, &b->shape));
    op->rows = result->dims[result->rank - 2];
    if (node->attrs.matmul.transpose_a) {
        p.reader = READS_ELEMENTS;
        op->x_strides = (int4){{0, op->rows, 0, 1}};
    } else {
        op->x_strides = (int4){{0, 1, 0, op->depth}};
        if (p.filter.groups == 1) { /* the whole batch is then one matrix */
            op->rows *= op->count;
            op->count = 1;
        }
    }
    op->x_height = 1;
    op->x_width = op->rows;
    op->height = divider_for(1);
    op->width = divider_for(op->rows);
    op->result_step = op->rows * op->columns;
    op->result_pitch = op->columns;
    take_operands(&p, a, NULL, NULL, recipe);
    return launch_product(&p, recipe);
}
