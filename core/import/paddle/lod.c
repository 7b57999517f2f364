#include "import/paddle/lod.h"

#include "base/memory.h"
#include "import/offsets.h"
#include "import/paddle/source_ops.h"

#include <string.h>

static bool works_on_sequences(const oar_source_op *source)
{
    static const char *const types[] = {
        "gru",           "lstm",          "multiclass_nms",  "multiclass_nms2",
        "sequence_conv", "sequence_pool", "sequence_expand", "sequence_softmax",
    };
    const char *type = source->rule ? source->rule->type : "";

    for (size_t i = 0; i < OAR_LENGTH(types); i++)
        if (strcmp(type, types[i]) == 0)
            return true;

    /* These two take the images of their boxes from sequences, unless they are given counts. */
    const oar_variable *scores = oar__paddle_first_operand(source, "Scores");
    const bool has_own_boxes = scores && scores->declared.shape.rank == 2;
    return !oar__paddle_first_operand(source, "RoisNum") &&
           (strcmp(type, "roi_align") == 0 ||
            (strcmp(type, "multiclass_nms3") == 0 && has_own_boxes));
}

void oar__paddle_find_sequences(oar_program *program)
{
    for (size_t i = 0; i < program->ops.count; i++)
        if (works_on_sequences(&program->ops.items[i]))
            program->lod_levels = OAR_MAX_LOD_LEVELS;
}

/* ---- Naming the input that lacks offsets ---- */

/* Of the inputs that `operand` follows from, the one that declares the most levels. */
static const oar_variable *input_behind(oar_lowering *op, const oar_variable *operand)
{
    const oar_program *program = op->program;
    bool *leads_there = OAR_ARRAY(op->graph, bool, program->variables.count);
    const oar_variable *found = NULL;

    leads_there[operand->index] = true;
    for (size_t i = (size_t)(op->source - program->ops.items); i-- > 0;) {
        const oar_source_op *earlier = &program->ops.items[i];
        if (oar__paddle_has_marked(earlier->outputs, earlier->output_count, leads_there))
            oar__paddle_mark_all(earlier->inputs, earlier->input_count, leads_there);
    }
    for (size_t i = 0; i < program->inputs.count; i++) {
        const oar_variable *input = program->inputs.items[i];
        if (leads_there[input->index] &&
            (!found || input->declared.lod_levels > found->declared.lod_levels))
            found = input;
    }
    return found;
}

/* ---- Operands ---- */

oar_sequences oar__paddle_sequences(oar_lowering *op, const char *slot)
{
    oar__operand(op, slot);

    const oar_sequences sequences = oar__operand_sequences(op, slot);
    if (sequences.level_count)
        return sequences;

    const oar_variable *input = input_behind(op, oar__paddle_first_operand(op->source, slot));
    if (!input)
        oar__refuse(op->graph, OAR_BAD_MODEL, "the operand '%s' has no sequences", slot);
    oar__refuse(op->graph, OAR_BAD_ARGUMENT,
                "the operand '%s' has no sequences: give the offsets of the input '%s', with "
                "--lod or oar_predictor_set_lod",
                slot, input->declared.name);
}

const oar_value *oar__paddle_row_offsets(oar_lowering *op, const char *slot)
{
    const oar_sequences sequences = oar__paddle_sequences(op, slot);
    return sequences.levels[sequences.level_count - 1];
}

const oar_value *oar__paddle_image_offsets(oar_lowering *op, const char *boxes_slot)
{
    const oar_value *counts = oar__optional_operand(op, "RoisNum");
    return counts ? oar__offsets_from_lengths(op->graph, counts)
                  : oar__paddle_row_offsets(op, boxes_slot);
}
