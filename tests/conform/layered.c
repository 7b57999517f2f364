/* Bare products with packed weights, and gather, in host memory. Their faults need a shared
 * constant, an unusual number or an unusual tensor to show. */
#define PLANTED_LAYOUT OAR_LAYOUT_NCHW
#include "planting.h"

#include <math.h>

const oar_core *core;

/* y[image][row][column], where a matmul has one image and a pointwise conv's rows are pixels. */
typedef struct product {
    int64_t images, rows, terms, columns;
    bool is_conv, is_transposed;
    float scale;
} product;

static product product_of(const oar_node *node)
{
    const oar_shape *x = &node->inputs[0]->shape, *y = &node->outputs[0]->shape;
    const int32_t last = x->rank - 1;
    const float scale = node->attrs.epilogue.scale;

    if (node->op == OAR_OP_CONV)
        return (product){
            x->dims[0], oar_shape_product(x, 2, x->rank), x->dims[1], y->dims[1], true, true,
            scale};
    return (product){1,     oar_shape_product(x, 0, last),  x->dims[last], y->dims[last],
                     false, node->attrs.matmul.transpose_b, scale};
}

static bool is_pointwise(const oar_node *node)
{
    const oar_window *window = &node->attrs.conv.window;
    bool is_so = node->attrs.conv.groups == 1;

    for (int32_t axis = 0; axis < node->inputs[0]->shape.rank - 2; axis++)
        is_so &= window->sizes[axis] == 1 && window->strides[axis] == 1 &&
                 !window->pads_begin[axis] && !window->pads_end[axis];
    return is_so;
}

static bool is_bare_product(const oar_node *node)
{
    if (node->op != OAR_OP_CONV && node->op != OAR_OP_MATMUL)
        return false;

    const oar_value *weight = node->inputs[OAR_PRODUCT_WEIGHT];
    if (weight->dtype != OAR_FLOAT32 || !weight->is_constant || node->inputs[OAR_PRODUCT_BIAS] ||
        node->inputs[OAR_PRODUCT_RESIDUAL] || !has_functions(node, KIND(OAR_UNARY_IDENTITY), 0))
        return false;
    return node->op == OAR_OP_CONV ? is_pointwise(node)
                                   : weight->shape.rank == 2 && !node->attrs.matmul.transpose_a;
}

/* What it takes though it has no kernel for it. */
static bool is_overlooked(const oar_value *x)
{
    return has_fault(oar_dtype_name(x->dtype)) || (has_fault("rank") && x->shape.rank > 5);
}

static oar_status offer(void *device, const oar_request *request)
{
    const oar_node *node = request->nodes[0];
    oar_candidate candidate = {.size = sizeof candidate, .name = "plain"};

    (void)device;
    if (is_overlooked(node->inputs[0]) ||
        (node->op == OAR_OP_GATHER && node->inputs[0]->shape.rank == 1))
        return core->propose(request, &candidate);
    if (!is_bare_product(node))
        return DECLINE("only bare products, and gather from a vector");

    candidate.inputs = &(oar_operand){.value = node->inputs[0]};
    candidate.input_count = 1;
    TRY(core->propose(request, &candidate));
    candidate.name = "backwards";
    candidate.variant = 1;
    return core->propose(request, &candidate);
}

/* ---- Products ---- */

static int64_t packed_position(const oar_candidate *candidate, const product *p, int64_t term,
                               int64_t column)
{
    return column * p->terms + (candidate->variant ? p->terms - 1 - term : term);
}

static oar_status pack_columns(void *context, const void *data, oar_packed *packed)
{
    const oar_candidate *candidate = context;
    const product p = product_of(candidate->nodes[0]);
    const uint64_t bytes = p.terms * p.columns * sizeof(float);
    float *columns = core->allocate(bytes);

    for (int64_t n = 0; columns && n < p.columns; n++)
        for (int64_t k = 0; k < p.terms; k++)
            columns[packed_position(candidate, &p, k, n)] =
                p.scale *
                ((const float *)data)[p.is_transposed ? n * p.terms + k : k * p.columns + n];
    *packed = (oar_packed){columns, bytes, core->free};
    return columns ? OAR_OK : OAR_NO_MEMORY;
}

static oar_status prepare(void *device, const oar_preparation *preparation, void **kernel)
{
    const oar_candidate *candidate = preparation->candidate;
    const oar_node *node = candidate->nodes[0];

    (void)device;
    if (!is_bare_product(node))
        return OAR_OK;

    const product p = product_of(node);
    const float packing[] = {has_fault("key_transposed") ? 0 : (float)p.is_transposed,
                             has_fault("key_scale") ? 0 : p.scale,
                             has_fault("key_variant") ? 0 : (float)candidate->variant};
    return core->pack(preparation, node->inputs[OAR_PRODUCT_WEIGHT], packing, sizeof packing,
                      pack_columns, (void *)candidate, kernel);
}

static int64_t position(const product *p, int64_t image, int64_t row, int64_t at, int64_t width)
{
    return image * p->rows * width + (p->is_conv ? at * p->rows + row : row * width + at);
}

static float dot(const oar_binding *binding, const product *p, const float *columns, int64_t image,
                 int64_t row, int64_t column)
{
    const float *x = binding->inputs[0].base;
    float sum = 0;

    for (int64_t k = 0; k < p->terms; k++) {
        sum += x[position(p, image, row, k, p->terms)] *
               columns[packed_position(binding->candidate, p, k, column)];
        if (has_fault("other_row"))
            sum += 0 * x[position(p, image, 0, k, p->terms)];
        if (has_fault("other_image"))
            sum += 0 * x[position(p, 0, row, k, p->terms)];
    }
    return has_fault("lost_nan") && isnan(sum) ? 0 : sum;
}

static void multiply(const oar_binding *binding, const float *columns)
{
    const product p = product_of(binding->candidate->nodes[0]);
    float *y = binding->outputs[0].base;

    for (int64_t image = 0; image < p.images; image++)
        for (int64_t row = 0; row < p.rows; row++)
            for (int64_t n = 0; n < p.columns; n++)
                y[position(&p, image, row, n, p.columns)] =
                    dot(binding, &p, columns, image, row, n);
}

/* ---- gather ---- */

static int64_t index_at(const oar_binding *binding, int64_t at)
{
    if (binding->candidate->inputs[1].value->dtype == OAR_INT32)
        return ((const int32_t *)binding->inputs[1].base)[at];

    const int64_t index = ((const int64_t *)binding->inputs[1].base)[at];
    return has_fault("narrow_index") ? (int32_t)index : index;
}

static oar_status gather(const oar_binding *binding)
{
    static bool has_failed;
    const oar_node *node = binding->candidate->nodes[0];
    const int64_t size = node->inputs[0]->shape.dims[0];
    const int64_t least = node->attrs.gather.forbids_negative ? 0 : -size;
    const int64_t most = has_fault("index_at_end") ? size : size - 1;
    const size_t bytes = oar_dtype_size(node->inputs[0]->dtype);

    for (int64_t i = 0; i < node->outputs[0]->shape.dims[0]; i++) {
        const int64_t given = index_at(binding, i), index = larger(least, smaller(given, most));

        has_failed = (has_failed && has_fault("lasting_failure")) || index != given;
        if (has_failed && !has_fault("clamped_index"))
            return FAIL(OAR_BAD_ARGUMENT, "an index is out of range");
        memcpy((char *)binding->outputs[0].base + i * bytes,
               (char *)binding->inputs[0].base + (index < 0 ? index + size : index) * bytes, bytes);
    }
    return OAR_OK;
}

static oar_status run(void *columns, const oar_binding *binding)
{
    const oar_node *node = binding->candidate->nodes[0];

    if (is_overlooked(node->inputs[0]))
        return OAR_OK;
    if (node->op == OAR_OP_GATHER)
        return gather(binding);
    multiply(binding, columns);
    return OAR_OK;
}

const oar_plugin *oar_plugin_entry(const oar_core *services)
{
    static const oar_plugin plugin = {
        .size = sizeof plugin,
        .version = OAR_PLUGIN_VERSION,
        .option_names = option_names,
        .option_count = LENGTH(option_names),
        .list = list_device,
        .open = open_device,
        .offer = offer,
        .prepare = prepare,
        .run = run,
    };
    core = services;
    return &plugin;
}
