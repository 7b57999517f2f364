/* The rules of a ModelConfig's ops, and what they share.
 *
 * A layer's output is a matrix [rows, size], or images [rows, C, H, W] where their frame is known.
 * Ops read the slots "X", "weight" and "bias", and write "Out". */
#ifndef OAR_IMPORT_MODEL_CONFIG_RULES_H
#define OAR_IMPORT_MODEL_CONFIG_RULES_H

#include "graph/build.h"
#include "import/lowering.h"
#include "import/model_config/schema.pb-c.h"

/* The vectors that hold the entries of a sparse input. */
enum { OAR_ENTRY_ROWS, OAR_ENTRY_COLUMNS, OAR_ENTRY_VALUES, OAR_ENTRY_PARTS };

/* Each op has a copy of its rule, which leads to its messages. These take the place of attributes.
 */
typedef struct oar_config_step {
    oar_rule rule;
    const Oar__Config__Layer *layer;
    const Oar__Config__Projection *projection; /* if it is one */
    const Oar__Config__Operator *operation;
    /* For each layer, by its variable's index: the parts of its entries; NULL if it is no input. */
    const oar_variable *const *const *entries;
} oar_config_step;

static inline const oar_config_step *oar__config_step(const oar_lowering *op)
{
    return (const oar_config_step *)op->source->rule;
}

/* Tables that end with an empty row. In that of an LSTM's cell, a variant is a unary kind. */
extern const oar_rule oar__config_inputs[], oar__config_layers[], oar__config_sequence_layers[];
extern const oar_rule oar__config_projections[], oar__config_operators[];
extern const oar_rule oar__config_activations[], oar__config_cell_activations[];
extern const oar_rule oar__config_dropout[];

/* ---- rules.c ---- */

/* NULL if the table has none. */
const oar_rule *oar__config_rule(const oar_rule *table, const char *type);

/* A field that is a float or a double, as the Paddle that wrote it was built. */
double oar__config_real(const ProtobufCMessage *message, uint32_t field, double fallback);
double oar__config_drop_rate(const Oar__Config__Layer *layer);

void oar__config_out(oar_lowering *op, const oar_value *value);

/* The numbers in one row of x. */
int64_t oar__config_width(const oar_value *x);

/* The operands in "X", of which there must be some, all with as many rows. */
const oar_value *const *oar__config_operands(oar_lowering *op, size_t *count);

/* One of the op's weights, in the shape that the layer needs. */
const oar_value *oar__config_weight(oar_lowering *op, size_t position, oar_shape shape);
const oar_value *oar__config_shaped(oar_graph *graph, const oar_value *weight, oar_shape shape);

/* The offsets, in rows, of the sequences of "X"; or of its innermost sub-sequences. */
const oar_value *oar__config_offsets(oar_lowering *op, bool are_innermost);

/* ---- inputs.c ---- */

/* An operand in "X" as a matrix, times its weight [width, size]. It may be a sparse input. */
const oar_value *oar__config_product(oar_lowering *op, size_t position, int64_t size);

/* ---- windows.c ---- */

typedef struct oar_config_frame {
    int64_t channels, height, width;
} oar_config_frame;

/* The images that a convolution or a pooling expects of this input; zeros for other readers. */
oar_config_frame oar__config_frame_of(const Oar__Config__Input *input);

/* `conv` and `pool` are lists of `count` messages, of which there must be one. */
const oar_value *oar__config_convolve(oar_lowering *op, size_t position,
                                      Oar__Config__Conv *const *conv, size_t count,
                                      int64_t filters);
const oar_value *oar__config_pool(oar_lowering *op, Oar__Config__Pool *const *pool, size_t count);

#endif
