/* The parts that a mixed layer adds up, and a concat2 layer joins. */
#include "import/model_config/rules.h"

#include "graph/constants.h"
#include "graph/shape_rules.h"
#include "import/compose.h"
#include "import/sequencing.h"

static const Oar__Config__Projection *projection_of(const oar_lowering *op)
{
    return oar__config_step(op)->projection;
}

static int64_t read_size(oar_lowering *op, const char *name, uint64_t size)
{
    return oar__in_range(op, name, (int64_t)size, 0, INT32_MAX);
}

/* Paddle lets the layer's size stand for that of a projection. */
static int64_t output_size(oar_lowering *op)
{
    const uint64_t size = projection_of(op)->output_size;
    return read_size(op, "output_size", size ? size : oar__config_step(op)->layer->size);
}

static const oar_value *read_matrix(oar_lowering *op)
{
    return oar__as_matrix(op->graph, oar__operand(op, "X"), 1);
}

/* ---- With a weight ---- */

static void lower_fc(oar_lowering *op)
{
    oar__operand(op, "X");
    oar__config_out(op, oar__config_product(op, 0, output_size(op)));
}

static void lower_trans_fc(oar_lowering *op)
{
    const oar_value *x = read_matrix(op);
    const oar_value *weight =
        oar__config_weight(op, 0, (oar_shape){2, {output_size(op), x->shape.dims[1]}});

    oar__config_out(op, oar__matmul(op->graph, x, weight, false, true));
}

/* An id of -1 gives zeros. A lower one fails the run. */
static void lower_table(oar_lowering *op)
{
    oar_graph *graph = op->graph;
    const int64_t rows = read_size(op, "input_size", projection_of(op)->input_size);
    const oar_value *table = oar__config_weight(op, 0, (oar_shape){2, {rows, output_size(op)}});
    const oar_value *ids = oar__operand(op, "X"), *none = oar__scalar(graph, OAR_INT32, -1);

    oar__require_operand(graph, "ids", ids, OAR_INT32, (oar_shape){1, {-1}});

    const oar_value *is_none = oar__compare(graph, OAR_COMPARE_EQUAL, ids, none);
    const oar_value *picks = oar__select(graph, is_none, oar__scalar(graph, OAR_INT32, 0), ids);

    oar__config_out(op, oar__select(graph, oar__insert_axis(graph, is_none, 1),
                                    oar__scalar(graph, OAR_FLOAT32, 0),
                                    oar__look_up(graph, table, picks)));
}

enum { ONE_FACTOR, FACTOR_PER_COLUMN };

static void lower_scaling(oar_lowering *op)
{
    const oar_value *x = read_matrix(op);
    const oar_shape shape = {2, {1, op->variant == ONE_FACTOR ? 1 : x->shape.dims[1]}};

    oar__config_out(op,
                    oar__binary(op->graph, OAR_BINARY_MUL, x, oar__config_weight(op, 0, shape)));
}

static void lower_context(oar_lowering *op)
{
    const Oar__Config__Projection *given = projection_of(op);
    const oar_value *x = read_matrix(op), *offsets = oar__config_offsets(op, false);
    const oar_context_window window = oar__context_window(
        given->context_start,
        oar__in_range(op, "context_length", given->context_length, 1, INT32_MAX));
    const oar_shape shape = {2, {window.before + window.after, x->shape.dims[1]}};
    const oar_value *padding =
        given->trainable_padding && shape.dims[0] ? oar__config_weight(op, 0, shape) : NULL;

    oar__pass_over(op, "weight");
    oar__config_out(op, oar__join_contexts(op->graph, &window, x, offsets, padding));
}

static void lower_conv(oar_lowering *op)
{
    const Oar__Config__Projection *given = projection_of(op);

    oar__operand(op, "X");
    oar__config_out(op,
                    oar__config_convolve(op, 0, given->conv, given->n_conv, given->num_filters));
}

/* ---- Without ---- */

static void lower_pool(oar_lowering *op)
{
    oar__config_out(op, oar__config_pool(op, projection_of(op)->pool, projection_of(op)->n_pool));
}

static void lower_identity(oar_lowering *op)
{
    oar__config_out(op, oar__operand(op, "X"));
}

/* The offset lies in the wider of the input and the output. */
static void lower_identity_offset(oar_lowering *op)
{
    const oar_value *x = read_matrix(op);
    const int64_t size = output_size(op), growth = size - x->shape.dims[1];
    const int64_t offset = oar__in_range(op, "offset", (int64_t)projection_of(op)->offset, 0,
                                         growth < 0 ? -growth : growth);

    oar__config_out(op, growth <= 0 ? oar__narrow(op->graph, x, 1, offset, size)
                                    : oar__pad(op->graph, x, (int64_t[]){0, offset},
                                               (int64_t[]){0, growth - offset}, 0));
}

static void lower_slice(oar_lowering *op)
{
    const Oar__Config__Projection *given = projection_of(op);
    const oar_value *x = read_matrix(op);
    const oar_value **parts = OAR_ARRAY(op->graph, const oar_value *, given->n_slices);

    for (size_t i = 0; i < given->n_slices; i++) {
        const int64_t end = oar__in_range(op, "end", given->slices[i]->end, 0, x->shape.dims[1]);
        const int64_t start = oar__in_range(op, "start", given->slices[i]->start, 0, end);
        parts[i] = oar__narrow(op->graph, x, 1, start, end - start);
    }
    oar__config_out(op, oar__concat(op->graph, parts, given->n_slices, 1));
}

const oar_rule oar__config_projections[] = {
    {"context", lower_context, 0},
    {"conv", lower_conv, 0},
    {"dot_mul", lower_scaling, FACTOR_PER_COLUMN},
    {"fc", lower_fc, 0},
    {"identity", lower_identity, 0},
    {"identity_offset", lower_identity_offset, 0},
    {"pool", lower_pool, 0},
    {"scaling", lower_scaling, ONE_FACTOR},
    {"slice", lower_slice, 0},
    {"table", lower_table, 0},
    {"trans_fc", lower_trans_fc, 0},
    {0},
};

/* ---- Operators, which take two inputs ---- */

static void lower_dot_mul(oar_lowering *op)
{
    enum { DOTMUL_SCALE = 5 };
    oar_graph *graph = op->graph;
    size_t count;
    const oar_value *const *pair = oar__config_operands(op, &count);
    const oar_value *product =
        oar__binary(graph, OAR_BINARY_MUL, pair[0], oar__reshape(graph, pair[1], &pair[0]->shape));
    const double scale = oar__config_real(&oar__config_step(op)->operation->base, DOTMUL_SCALE, 1);

    oar__config_out(op, oar__affine(graph, product, scale, 0));
}

const oar_rule oar__config_operators[] = {{"dot_mul", lower_dot_mul, 0}, {0}};
