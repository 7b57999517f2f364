#include "import/paddle/folds.h"

#include "base/memory.h"
#include "base/shape.h"
#include "base/status.h"

#include <float.h>
#include <inttypes.h>
#include <math.h>
#include <string.h>

#define TOP_CODE 255

/* What a chunk starts with. */
typedef struct value_range {
    float low, high;
} value_range;

/* ---- Sizes ---- */

/* The last chunk takes what remains, so there can be more chunks than `fold`. */
static size_t chunk_length(size_t count, int32_t fold)
{
    const size_t parts = OAR_MIN(OAR_MAX(count / 2, 1), (size_t)fold);
    return OAR_MAX(count / parts, 1);
}

uint64_t oar__stored_bytes(const oar_tensor_info *weight, int32_t fold)
{
    if (!oar__is_folded(weight, fold))
        return oar__tensor_bytes(weight->dtype, &weight->shape);

    const size_t count = (size_t)oar_shape_count(&weight->shape);
    const size_t length = chunk_length(count, fold);
    return count + (count + length - 1) / length * sizeof(value_range);
}

uint64_t oar__all_stored_bytes(oar_weight_list weights, int32_t fold)
{
    uint64_t total = 0;
    for (size_t i = 0; i < weights.count; i++)
        total += oar__stored_bytes(&weights.items[i]->declared, fold);
    return total;
}

/* ---- Chunks ---- */

static void encode_chunk(const float *values, size_t count, uint8_t *chunk)
{
    value_range range = {values[0], values[0]};
    uint8_t *codes = chunk + sizeof range;

    for (size_t i = 1; i < count; i++)
        range = (value_range){OAR_MIN(range.low, values[i]), OAR_MAX(range.high, values[i])};
    memcpy(chunk, &range, sizeof range);

    const double width = (double)range.high - range.low;
    for (size_t i = 0; i < count; i++)
        codes[i] =
            width > 0 ? (uint8_t)round(((double)values[i] - range.low) / width * TOP_CODE) : 0;
}

oar_status oar__encode_chunks(const float *values, size_t count, int32_t fold, uint8_t *stored)
{
    const size_t length = chunk_length(count, fold);

    for (size_t i = 0; i < count; i++)
        if (!isfinite(values[i]))
            return oar__fail(OAR_UNSUPPORTED,
                             "element %zu is %s, but 8-bit weights hold only finite values", i,
                             isnan(values[i]) ? "NaN" : "infinite");
    for (size_t at = 0; at < count; at += length)
        encode_chunk(values + at, OAR_MIN(length, count - at),
                     stored + at / length * (sizeof(value_range) + length));
    return OAR_OK;
}

/* paddle-mobile's converter never stores a top below FLT_MIN, and leaves any bytes in a chunk of
 * equal values. */
static bool reaches_ends(const uint8_t *codes, size_t count, value_range range)
{
    return range.low == range.high ||
           (memchr(codes, 0, count) && (range.high == FLT_MIN || memchr(codes, TOP_CODE, count)));
}

static oar_status decode_chunk(const uint8_t *chunk, size_t count, float *values, bool *is_doubtful)
{
    value_range range;
    const uint8_t *codes = chunk + sizeof range;

    memcpy(&range, chunk, sizeof range);
    if (!isfinite(range.low) || !isfinite(range.high) || range.low > range.high)
        return oar__fail(OAR_BAD_MODEL, "a chunk of 8-bit values has the range %g to %g",
                         (double)range.low, (double)range.high);
    *is_doubtful = *is_doubtful || !reaches_ends(codes, count, range);

    const double width = (double)range.high - range.low;
    for (size_t i = 0; i < count; i++)
        values[i] = (float)(range.low + codes[i] * width / TOP_CODE);
    return OAR_OK;
}

oar_status oar__decode_chunks(const uint8_t *stored, size_t count, int32_t fold, float *values,
                              bool *is_doubtful)
{
    const size_t length = chunk_length(count, fold);

    for (size_t at = 0; at < count; at += length)
        OAR_TRY(decode_chunk(stored + at / length * (sizeof(value_range) + length),
                             OAR_MIN(length, count - at), values + at, is_doubtful));
    return OAR_OK;
}

/* ---- Telling the fold from the size ---- */

/* The first fold that takes at least `bytes`, or one past the last. Sizes never fall as the fold
 * grows. */
static int64_t first_fold_from(oar_weight_list weights, uint64_t bytes)
{
    int64_t low = 1, high = (int64_t)INT32_MAX + 1;

    while (low < high) {
        const int64_t middle = (low + high) / 2;
        if (oar__all_stored_bytes(weights, (int32_t)middle) < bytes)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

/* Empty if `first` is past `last`. */
typedef struct fold_span {
    int64_t first, last;
} fold_span;

static fold_span folds_of_size(oar_weight_list weights, uint64_t bytes)
{
    return (fold_span){first_fold_from(weights, bytes), first_fold_from(weights, bytes + 1) - 1};
}

static bool arrange_alike(oar_weight_list weights, fold_span folds)
{
    for (size_t i = 0; i < weights.count; i++) {
        const oar_tensor_info *weight = &weights.items[i]->declared;
        const size_t count = (size_t)oar_shape_count(&weight->shape);

        if (weight->dtype == OAR_FLOAT32 &&
            chunk_length(count, (int32_t)folds.first) != chunk_length(count, (int32_t)folds.last))
            return false;
    }
    return true;
}

bool oar__fold_has_double(oar_weight_list weights, int32_t fold)
{
    const uint64_t bytes = oar__all_stored_bytes(weights, fold);
    return bytes == oar__all_stored_bytes(weights, 0) ||
           !arrange_alike(weights, folds_of_size(weights, bytes));
}

static void name_folds(fold_span folds)
{
    oar__set_message("%s; the size fits 8-bit weights with a fold of %" PRId64, oar__message(),
                     folds.first);
    if (folds.last == INT32_MAX)
        oar__set_message("%s or more", oar__message());
    else if (folds.last > folds.first)
        oar__set_message("%s to %" PRId64, oar__message(), folds.last);
    oar__set_message("%s, so give the fold that they were written with as " OAR_FOLD_OPTION,
                     oar__message());
}

void oar__suggest_folds(oar_weight_list weights, int32_t fold, uint64_t data_bytes)
{
    const uint64_t plain_bytes = oar__all_stored_bytes(weights, 0);
    const fold_span folds = folds_of_size(weights, data_bytes);

    if (data_bytes == plain_bytes) {
        if (fold)
            oar__set_message("%s; the size fits plain weights, so leave out " OAR_FOLD_OPTION,
                             oar__message());
    } else if (folds.first <= folds.last) {
        name_folds(folds);
    } else if (fold) {
        oar__set_message("%s; no value of " OAR_FOLD_OPTION " fits the size", oar__message());
    } else if (data_bytes < plain_bytes) {
        oar__set_message("%s; if these are 8-bit weights, they need " OAR_FOLD_OPTION,
                         oar__message());
    }
}
