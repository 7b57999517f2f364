/* gather and scatter, with an item for each unit of the result. */
#include "buffers/gather.h"
#include "buffers/runs.cl"
#include "buffers/units.cl"
#include "kernels/functions.cl"

/* Where a picked unit lies in the whole. An index that is out of range is reported, and counts as
 * 0.
 */
INLINE int locate_pick(tensor indices, tensor faults, index_arguments op, int pick)
{
    global fault_record *record = (global fault_record *)faults.data;
    const int at = offset_of(op.indices, pick), size = op.check.most + 1;
    long index = indices.type == TYPE_INT32 ? ((global const int *)indices.data)[at]
                                            : ((global const long *)indices.data)[at];

    if (index < op.check.least || index > op.check.most) {
        if (atomic_xchg(&record->is_taken, 1) == 0) {
            record->index = index;
            record->check = op.check;
        }
        index = 0;
    }

    const int inner = take_digit(&pick, op.inner), outer = quotient(pick, op.picks);
    return (outer * size + (int)index + (index < 0 ? size : 0)) * op.inner.number + inner;
}

KERNEL gather_units(BUFFER(x), BUFFER(indices), BUFFER(faults), BUFFER(result), index_arguments op)
{
    const tensor x = TENSOR(x), result = TENSOR(result);
    const int pick = item_number();
    if (pick >= op.indices.count)
        return;

    const int from = locate_pick(TENSOR(indices), TENSOR(faults), op, pick);
    const uint4 bits = read_unit(x, from * op.lanes, op.lanes);

    if (x.type == result.type)
        write_unit(result, pick * op.lanes, op.lanes, bits);
    else
        write_floats(result, pick * op.lanes, op.lanes, to_floats(bits, x.type));
}

/* An item looks through all the updates that could reach its unit, and so takes them in order. */
KERNEL scatter_units(BUFFER(x), BUFFER(indices), BUFFER(updates), BUFFER(faults), BUFFER(result),
                     scatter_arguments op)
{
    const tensor x = TENSOR(x), updates = TENSOR(updates);
    const int unit = item_number(), lanes = op.picks.lanes, picks = op.picks.picks.number;
    if (unit >= op.count)
        return;

    int rest = unit;
    const int inner = take_digit(&rest, op.picks.inner), outer = quotient(rest, op.size);
    float4 numbers = to_floats(read_unit(x, unit * lanes, lanes), x.type);

    for (int i = 0; i < picks; i++) {
        const int pick = (outer * picks + i) * op.picks.inner.number + inner;

        if (locate_pick(TENSOR(indices), TENSOR(faults), op.picks, pick) == unit) {
            const float4 update = to_floats(read_unit(updates, pick * lanes, lanes), updates.type);
            numbers = op.replaces ? update : combine(op.kind, numbers, update);
        }
    }
    write_floats(TENSOR(result), unit * lanes, lanes, numbers);
}
