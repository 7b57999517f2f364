/* Element-wise ops. */
#include "images/image.cl"
#include "kernels/activation.cl"

KERNEL unary(INPUT x, OUTPUT result, unary_arguments op)
{
    const int4 at = locate(op.size, item_number());
    if (at.N < op.size.N)
        store(result, op.size, at, activate(op.function, load(x, op.size, at)));
}

KERNEL snap(INPUT x, OUTPUT result, snap_arguments op)
{
    const int4 at = locate(op.size, item_number());
    if (at.N >= op.size.N)
        return;

    const float4 level = round_quotient(load(x, op.size, at), op.step, op.rounds_away);
    store(result, op.size, at, clip(level, op.least, op.most) * op.scale);
}

KERNEL binary(INPUT a, INPUT b, OUTPUT result, binary_arguments op)
{
    const int4 at = locate(op.size, item_number());
    if (at.N < op.size.N)
        store(result, op.size, at,
              apply_binary(op.kind, load_matched(a, op.a, at, 0), load_matched(b, op.b, at, 0)));
}

KERNEL compare(INPUT a, INPUT b, OUTPUT result, binary_arguments op)
{
    const int4 at = locate(op.size, item_number());
    if (at.N >= op.size.N)
        return;

    const int4 holds =
        apply_comparison(op.kind, load_matched(a, op.a, at, 0), load_matched(b, op.b, at, 0));
    store(result, op.size, at, select((float4)0, (float4)1, holds));
}

/* The op select, whose name the language has taken. */
KERNEL choose(INPUT condition, INPUT a, INPUT b, OUTPUT result, select_arguments op)
{
    const int4 at = locate(op.size, item_number());
    if (at.N < op.size.N)
        store(result, op.size, at,
              select(load_matched(b, op.b, at, 0), load_matched(a, op.a, at, 0),
                     load_matched(condition, op.condition, at, 0) != 0));
}
