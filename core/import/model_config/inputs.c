/* Data layers: ids, matrices, images, and sparse matrices (see docs/models.md). */
#include "import/model_config/rules.h"

#include "base/shape.h"
#include "graph/constants.h"
#include "graph/shape_rules.h"
#include "import/compose.h"
#include "import/offsets.h"
#include "import/picking.h"

#include <inttypes.h>

/* With more entries than one in so many, a dense product is the faster. */
#define DENSE_SHARE 16

/* ---- Sparse matrices ---- */

/* Dead code unless a layer other than fc reads it. One that is too large has no columns, so that
 * such a layer refuses it. */
static const oar_value *densify(oar_graph *graph, const oar_value *const *entries, int64_t rows,
                                int64_t width)
{
    if (rows * width > INT32_MAX)
        return oar__filled(graph, OAR_FLOAT32, &(oar_shape){2, {rows, 0}}, 0);

    /* A scatter alone would count a negative column from the end. */
    const oar_value *columns = oar__checked_ids(graph, entries[OAR_ENTRY_COLUMNS], width);
    const oar_value *coordinates[] = {oar__insert_axis(graph, entries[OAR_ENTRY_ROWS], 1),
                                      oar__insert_axis(graph, columns, 1)};
    return oar__scatter_slices(graph, OAR_SCATTER_ADD,
                               oar__filled(graph, OAR_FLOAT32, &(oar_shape){2, {rows, width}}, 0),
                               oar__concat(graph, coordinates, 2, 1), entries[OAR_ENTRY_VALUES]);
}

static const oar_value *half_of(oar_graph *graph, const oar_value *pairs, int64_t which)
{
    return oar__as_vector(graph, oar__narrow(graph, pairs, 1, which, 1));
}

/* One that is not whole becomes -1, which fails the run. */
static const oar_value *as_indices(oar_graph *graph, const oar_value *numbers)
{
    const oar_value *indices = oar__cast(graph, numbers, OAR_INT64);
    const oar_value *is_whole =
        oar__compare(graph, OAR_COMPARE_EQUAL, oar__cast(graph, indices, numbers->dtype), numbers);

    return oar__select(graph, is_whole, indices, oar__scalar(graph, OAR_INT64, -1));
}

static void read_sparse(oar_lowering *op, const oar_value *pairs, int64_t width)
{
    oar_graph *graph = op->graph;
    oar_sequences sequences = oar__operand_sequences(op, "X");

    if (pairs->shape.rank != 2 || pairs->shape.dims[1] != 2 || !sequences.level_count)
        oar__refuse(graph, OAR_BAD_ARGUMENT,
                    "it takes float32; float64 is for a sparse matrix: pairs of a column and a "
                    "value, which a last level of offsets divides into rows");

    const oar_value *offsets = sequences.levels[--sequences.level_count];
    const oar_value *entries[OAR_ENTRY_PARTS] = {
        [OAR_ENTRY_ROWS] = oar__row_owners(graph, offsets, pairs->shape.dims[0]),
        [OAR_ENTRY_COLUMNS] = as_indices(graph, half_of(graph, pairs, 0)),
        [OAR_ENTRY_VALUES] = oar__cast(graph, half_of(graph, pairs, 1), OAR_FLOAT32),
    };

    for (size_t i = 0; i < OAR_ENTRY_PARTS; i++)
        oar__set_result(op, "Entries", i, entries[i]);
    oar__set_sequence_result(op, "Out", densify(graph, entries, offsets->shape.dims[0] - 1, width),
                             sequences);
}

/* Each entry adds a multiple of one row of the weight to one row of the result. */
static const oar_value *multiply_sparse(oar_graph *graph, const oar_value *const *entries,
                                        int64_t rows, const oar_value *weight)
{
    const oar_shape shape = {2, {rows, weight->shape.dims[1]}};
    const oar_value *terms =
        oar__binary(graph, OAR_BINARY_MUL, oar__look_up(graph, weight, entries[OAR_ENTRY_COLUMNS]),
                    oar__insert_axis(graph, entries[OAR_ENTRY_VALUES], 1));

    return oar__scatter(graph, OAR_SCATTER_ADD, oar__filled(graph, OAR_FLOAT32, &shape, 0),
                        oar__insert_axis(graph, entries[OAR_ENTRY_ROWS], 1), terms, 0);
}

/* No rule of this format ends a stage, so the entries last although no slot names them. */
static bool find_entries(oar_lowering *op, const oar_variable *input, const oar_value **entries)
{
    const oar_variable *const *parts = oar__config_step(op)->entries[input->index];

    for (size_t i = 0; parts && i < OAR_ENTRY_PARTS; i++)
        entries[i] = oar__current_value(op, parts[i]);
    return parts && entries[0];
}

/* The operand has been read, so it has a value. */
const oar_value *oar__config_product(oar_lowering *op, size_t position, int64_t size)
{
    const oar_variable *input = op->source->inputs[0].variables[position];
    const oar_value *x = oar__as_matrix(op->graph, oar__current_value(op, input), 1);
    const oar_value *entries[OAR_ENTRY_PARTS];

    if (find_entries(op, input, entries) &&
        (!x->shape.dims[1] ||
         entries[0]->shape.dims[0] * DENSE_SHARE < oar_shape_count(&x->shape))) {
        const oar_shape *declared = &input->declared.shape;
        const oar_shape shape = {2, {oar_shape_product(declared, 1, declared->rank), size}};
        return multiply_sparse(op->graph, entries, x->shape.dims[0],
                               oar__config_weight(op, position, shape));
    }
    return oar__matmul(op->graph, x,
                       oar__config_weight(op, position, (oar_shape){2, {x->shape.dims[1], size}}),
                       false, false);
}

/* ---- The layer ---- */

/* Images may have any frame. Anything else has the layer's size, and then the layer's frame. */
static const oar_value *read_dense(oar_lowering *op, const oar_value *x)
{
    const Oar__Config__Layer *layer = oar__config_step(op)->layer;
    const int64_t height = (int64_t)layer->height, width = (int64_t)layer->width;
    const int64_t size = (int64_t)layer->size;

    if (x->shape.rank == 4)
        return x;
    if (x->shape.rank < 2 || oar__config_width(x) != size)
        oar__refuse(op->graph, OAR_BAD_SHAPE, "it takes rows of %" PRId64 " numbers, not %s", size,
                    OAR_SHAPE_TEXT(&x->shape));
    if (!height || !width || size % (height * width))
        return oar__as_matrix(op->graph, x, 1);
    return oar__reshape(
        op->graph, x, &(oar_shape){4, {x->shape.dims[0], size / (height * width), height, width}});
}

static void lower_data(oar_lowering *op)
{
    const oar_value *x = oar__operand(op, "X");

    oar__require_axis(op->graph, 0, &x->shape);
    if (x->dtype == OAR_FLOAT64) {
        read_sparse(op, x, (int64_t)oar__config_step(op)->layer->size);
    } else if (x->dtype == OAR_FLOAT32) {
        oar__config_out(op, read_dense(op, x));
    } else {
        if (oar__config_width(x) != 1)
            oar__refuse(op->graph, OAR_BAD_SHAPE, "it takes one id in each row, not %s",
                        OAR_SHAPE_TEXT(&x->shape));
        oar__config_out(op, oar__as_vector(op->graph, x));
    }
}

const oar_rule oar__config_inputs[] = {{"data", lower_data, 0}, {0}};
