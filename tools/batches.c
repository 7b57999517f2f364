#include "batches.h"

#include "lod.h"
#include "tensor.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

/* ---- Samples ---- */

static bool count_input(const session *work, size_t index, int64_t *count)
{
    const oar_tensor_info *declared = &work->info->inputs[index];
    const oar_shape *shape = &work->inputs[index].shape;
    const oar_lod *lod = &work->lods[index];

    if (shape->rank < 1)
        return fail("the input '%s' is a scalar, so it has no samples", declared->name);
    if (declared->lod_levels && !lod->level_count)
        return fail("the input '%s' takes sequences; give them with --lengths or --lod",
                    declared->name);
    if (lod->level_count && lod_rows(lod) != shape->dims[0])
        return fail("the sequences of the input '%s' cover %" PRId64 " rows, but it has %" PRId64,
                    declared->name, lod_rows(lod), shape->dims[0]);
    *count = lod->level_count ? (int64_t)lod->levels[0].count - 1 : shape->dims[0];
    return true;
}

bool count_samples(const session *work, int64_t *count)
{
    const oar_tensor_info *inputs = work->info->inputs;

    *count = 0;
    for (size_t i = 0; i < work->info->input_count; i++) {
        int64_t own;
        if (!count_input(work, i, &own))
            return false;
        if (i > 0 && own != *count)
            return fail("the input '%s' has %" PRId64 " samples, but '%s' has %" PRId64,
                        inputs[0].name, *count, inputs[i].name, own);
        *count = own;
    }
    return *count > 0 || fail("there are no samples to train on");
}

/* From `start` up to `end`, among the sequences of a level or the rows. */
typedef struct range {
    int64_t start, end;
} range;

/* What a sample covers at `level`. The rows come after the last level. */
static range range_of(const oar_lod *lod, int64_t sample, size_t level)
{
    range covered = {sample, sample + 1};

    for (size_t i = 0; i < level; i++)
        covered =
            (range){lod->levels[i].offsets[covered.start], lod->levels[i].offsets[covered.end]};
    return covered;
}

static int64_t total_of(const oar_lod *lod, batch chosen, size_t level)
{
    int64_t total = 0;

    for (int64_t i = 0; i < chosen.count; i++) {
        const range covered = range_of(lod, chosen.samples[i], level);
        total += covered.end - covered.start;
    }
    return total;
}

static size_t bytes_of(const oar_tensor *tensor, int64_t rows)
{
    return rows * oar_shape_product(&tensor->shape, 1, tensor->shape.rank) *
           oar_dtype_size(tensor->dtype);
}

/* Shares the data of the input. */
static oar_tensor view_sample(const session *work, size_t index, int64_t sample)
{
    const range rows = range_of(&work->lods[index], sample, work->lods[index].level_count);
    oar_tensor view = work->inputs[index];

    view.shape.dims[0] = rows.end - rows.start;
    view.data = (const char *)view.data + bytes_of(&view, rows.start);
    return view;
}

/* ---- Order ---- */

/* SplitMix64. Saves rely on it: with another generator they would resume in another order. */
static uint64_t next_bits(uint64_t *state)
{
    uint64_t bits = *state += UINT64_C(0x9e3779b97f4a7c15);

    bits = (bits ^ bits >> 30) * UINT64_C(0xbf58476d1ce4e5b9);
    bits = (bits ^ bits >> 27) * UINT64_C(0x94d049bb133111eb);
    return bits ^ bits >> 31;
}

void shuffle_samples(int64_t *order, int64_t count, uint64_t seed, uint64_t epoch)
{
    uint64_t mixed = next_bits(&seed) ^ epoch;
    uint64_t state = next_bits(&mixed);

    for (int64_t i = 0; i < count; i++) {
        const uint64_t other = next_bits(&state) % (uint64_t)(i + 1);
        order[i] = order[other];
        order[other] = i;
    }
}

/* ---- Batches ---- */

static bool gather_level(const oar_lod *all, batch chosen, oar_lod *gathered)
{
    const size_t level = gathered->level_count++;
    const size_t count = total_of(all, chosen, level) + 1;
    const int64_t *from = all->levels[level].offsets;
    int64_t *offsets = allocate(count, sizeof *offsets);

    gathered->levels[level].offsets = offsets;
    gathered->levels[level].count = count;
    for (int64_t i = 0; offsets && i < chosen.count; i++) {
        const range covered = range_of(all, chosen.samples[i], level);
        for (int64_t sequence = covered.start; sequence < covered.end; sequence++, offsets++)
            offsets[1] = offsets[0] + from[sequence + 1] - from[sequence];
    }
    return offsets != NULL;
}

static bool feed_sequences(const session *work, size_t index, batch chosen)
{
    const oar_lod *all = &work->lods[index];
    oar_lod gathered = {0};
    bool done = true;

    while (done && gathered.level_count < all->level_count)
        done = gather_level(all, chosen, &gathered);
    done = done && succeeded(oar_predictor_set_lod(work->predictor, index, &gathered));
    free_lod(&gathered);
    return done;
}

static bool feed_rows(const session *work, size_t index, batch chosen)
{
    const oar_lod *lod = &work->lods[index];
    oar_tensor gathered = work->inputs[index];

    gathered.shape.dims[0] = total_of(lod, chosen, lod->level_count);
    char *end = allocate_tensor(&gathered, work->info->inputs[index].name);
    if (!end)
        return false;
    for (int64_t i = 0; i < chosen.count; i++) {
        const oar_tensor sample = view_sample(work, index, chosen.samples[i]);
        end = mempcpy(end, sample.data, bytes_of(&sample, sample.shape.dims[0]));
    }

    const bool done = succeeded(oar_predictor_set_input(work->predictor, index, &gathered));
    free_tensor(&gathered);
    return done;
}

bool feed_batch(const session *work, batch chosen)
{
    for (size_t i = 0; i < work->info->input_count; i++)
        if (!feed_rows(work, i, chosen) ||
            (work->lods[i].level_count && !feed_sequences(work, i, chosen)))
            return false;
    return true;
}

void remark_on_samples(const session *work, batch chosen)
{
    for (size_t input = 0; input < work->info->input_count; input++) {
        for (int64_t i = 0; i < chosen.count; i++) {
            const oar_tensor sample = view_sample(work, input, chosen.samples[i]);
            const int64_t position = find_not_finite(&sample);
            if (position < 0)
                continue;
            remark("sample %" PRId64 " of the input '%s' holds %Lg", chosen.samples[i] + 1,
                   work->info->inputs[input].name, get_element(&sample, position));
            return;
        }
    }
}
