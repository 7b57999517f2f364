/* The sequences (LoD) of a predictor's inputs and outputs. Each level is a port of its own. */
#include "runtime/entry.h"
#include "runtime/predictor.h"

#include <inttypes.h>

static size_t level_port(const oar_side *side, size_t index, size_t level)
{
    return (1 + level) * side->count + index;
}

static oar_lod read_lod(const oar_side *side, size_t index)
{
    oar_lod lod = {0};

    for (; level_port(side, index, lod.level_count) < side->port_count; lod.level_count++) {
        const oar_tensor *level = &side->tensors[level_port(side, index, lod.level_count)];
        if (!level->shape.dims[0])
            break;
        lod.levels[lod.level_count].offsets = level->data;
        lod.levels[lod.level_count].count = (size_t)level->shape.dims[0];
    }
    return lod;
}

static oar_status check_level(const oar_lod *lod, size_t level)
{
    const int64_t *offsets = lod->levels[level].offsets;
    const size_t count = lod->levels[level].count;

    if (!offsets || !count || count > INT32_MAX || offsets[0] != 0)
        return oar__fail(OAR_BAD_ARGUMENT, "the offsets of level %zu must start with 0", level);
    for (size_t i = 1; i < count; i++)
        if (offsets[i] < offsets[i - 1])
            return oar__fail(OAR_BAD_ARGUMENT,
                             "the offsets of level %zu fall from %" PRId64 " to %" PRId64, level,
                             offsets[i - 1], offsets[i]);
    if (level + 1 < lod->level_count &&
        (uint64_t)offsets[count - 1] + 1 != lod->levels[level + 1].count)
        return oar__fail(OAR_BAD_ARGUMENT,
                         "level %zu ends at %" PRId64
                         ", but the next has %zu offsets, not one more",
                         level, offsets[count - 1], lod->levels[level + 1].count);
    return OAR_OK;
}

static oar_status check_lod(const oar_lod *lod, size_t most_levels)
{
    if (lod->level_count && !most_levels)
        return oar__fail(OAR_BAD_ARGUMENT, "the model does not work on sequences");
    if (lod->level_count > most_levels)
        return oar__fail(OAR_TOO_LARGE, "%zu levels are past the limit of %zu", lod->level_count,
                         most_levels);
    for (size_t level = 0; level < lod->level_count; level++)
        OAR_TRY(check_level(lod, level));
    return OAR_OK;
}

oar_status oar_predictor_set_lod(oar_predictor *predictor, size_t index, const oar_lod *lod)
{
    OAR_ENTER_PREDICTOR(predictor);
    OAR_TRY(oar__check_index(&predictor->inputs, index));

    const size_t most_levels = predictor->family->model->program.lod_levels;
    const oar_lod given = lod ? *lod : (oar_lod){0};
    oar_status status = check_lod(&given, most_levels);
    if (status != OAR_OK)
        return oar__fail_within(status, "the LoD of the input '%s'",
                                oar__declared_input(predictor, index)->name);

    for (size_t level = 0; level < most_levels; level++)
        predictor->inputs.tensors[level_port(&predictor->inputs, index, level)].shape.dims[0] = 0;
    /* From the last level, so that a failure leaves none. */
    for (size_t level = given.level_count; level-- > 0;) {
        const oar_tensor offsets = {
            OAR_INT64, {1, {(int64_t)given.levels[level].count}}, given.levels[level].offsets};
        OAR_TRY(oar__copy_in(predictor, level_port(&predictor->inputs, index, level), &offsets));
    }
    return OAR_OK;
}

oar_status oar__check_sequences(const oar_predictor *predictor)
{
    for (size_t i = 0; i < predictor->inputs.count; i++) {
        const oar_lod lod = read_lod(&predictor->inputs, i);
        const oar_shape *shape = &predictor->inputs.tensors[i].shape;
        if (!lod.level_count)
            continue;

        const size_t last = lod.level_count - 1;
        const int64_t end = lod.levels[last].offsets[lod.levels[last].count - 1];
        if (!shape->rank || end != shape->dims[0])
            return oar__fail(
                OAR_BAD_ARGUMENT,
                "the LoD of the input '%s' ends at %" PRId64 ", but it has %" PRId64 " rows",
                oar__declared_input(predictor, i)->name, end, shape->rank ? shape->dims[0] : 0);
    }
    return OAR_OK;
}

oar_status oar_predictor_output_lod(const oar_predictor *predictor, size_t index, oar_lod *lod)
{
    oar_tensor output;

    OAR_REQUIRE_ARGUMENT(lod);
    *lod = (oar_lod){0};
    OAR_TRY(oar_predictor_output(predictor, index, &output));
    *lod = read_lod(&predictor->outputs, index);
    return OAR_OK;
}
