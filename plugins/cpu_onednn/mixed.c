/* The element-wise ops that mix floats and bytes: compare, select, quantize and dequantize. The
 * loop of snap is here too, since it rounds as quantize does.
 *
 * An operand that repeats along a row is first spread over one, so that each op is a single loop.
 */
#include "walk.h"

#include <math.h>
#include <string.h>

/* One row of the output and of each operand. */
typedef struct mixed_row {
    void *output;
    const void *a, *b, *c;
    int64_t length;
} mixed_row;

oar_status offer_mixed(const oar_request *request)
{
    return propose_in_each_layout(request,
                                  (oar_candidate){.name = "mixed", .variant = VARIANT_mixed});
}

INLINED void compare_row(int32_t kind, mixed_row row)
{
    const float *a = row.a, *b = row.b;
    uint8_t *holds = row.output;
    const int if_less = kind != OAR_COMPARE_EQUAL && kind != OAR_COMPARE_NOT_EQUAL;
    const int if_equal = kind != OAR_COMPARE_LESS, inverts = kind == OAR_COMPARE_NOT_EQUAL;

#pragma omp simd
    for (int64_t i = 0; i < row.length; i++)
        holds[i] = (((a[i] < b[i]) & if_less) | ((a[i] == b[i]) & if_equal)) ^ inverts;
}

INLINED void select_row(mixed_row row)
{
    const uint8_t *condition = row.a;
    const float *a = row.b, *b = row.c;
    float *chosen = row.output;

#pragma omp simd
    for (int64_t i = 0; i < row.length; i++) {
        const float if_true = a[i], if_false = b[i];
        chosen[i] = condition[i] ? if_true : if_false;
    }
}

/* `sign` is the type's sign bit, or 0 if it has none. */
INLINED int32_t level_of(uint8_t byte, int32_t sign)
{
    return (byte ^ sign) - sign;
}

/* A quotient that is far outside any byte's range only has to stay outside. */
INLINED float nearest_level(float quotient, int32_t rounds_away)
{
    const float far = 1024, rounder = 0x1.8p23f; /* a sum with that has no room for a fraction */
    const float tie = rounds_away ? 0.5f : 1;
    const float bounded = clamp(isnan(quotient) ? 0 : quotient, -far, far);
    const float even = (float)(bounded + rounder) - rounder;
    const float away = bounded + copysignf(0.5f, bounded);

    return fabsf(bounded - even) == tie ? away : even;
}

INLINED void quantize_row(oar_quantize_attrs attrs, int32_t sign, mixed_row row)
{
    const float *x = row.a, *scale = row.b;
    const uint8_t *zero_point = row.c;
    uint8_t *levels = row.output;

#pragma omp simd
    for (int64_t i = 0; i < row.length; i++) {
        const float steps = nearest_level(x[i] / scale[i], attrs.rounds_away);

        levels[i] = (uint8_t)(int32_t)clamp(steps + (float)level_of(zero_point[i], sign),
                                            (float)attrs.least, (float)attrs.most);
    }
}

VECTORISED static void snap_row(const oar_snap_attrs *snap, float *to, const float *from,
                                int64_t count)
{
    const oar_snap_attrs grid = *snap;

#pragma omp simd
    for (int64_t i = 0; i < count; i++)
        to[i] = grid.scale * clamp(nearest_level(from[i] / grid.step, grid.rounds_away),
                                   (float)grid.least, (float)grid.most);
}

/* gcc would export a function with clones from the plugin, unless it is static. */
void apply_snap(const oar_snap_attrs *snap, float *to, const float *from, int64_t count)
{
    snap_row(snap, to, from, count);
}

INLINED void dequantize_row(int32_t sign, mixed_row row)
{
    const uint8_t *levels = row.a, *zero_point = row.c;
    const float *scale = row.b;
    float *y = row.output;

#pragma omp simd
    for (int64_t i = 0; i < row.length; i++)
        y[i] = (float)(level_of(levels[i], sign) - level_of(zero_point[i], sign)) * scale[i];
}

VECTORISED static void row_loops(const oar_node *node, const mixed_row *row)
{
    const int32_t sign = node->inputs[node->input_count - 1]->dtype == OAR_INT8 ? 0x80 : 0;

    if (node->op == OAR_OP_COMPARE)
        compare_row(node->attrs.compare.kind, *row);
    else if (node->op == OAR_OP_SELECT)
        select_row(*row);
    else if (node->op == OAR_OP_QUANTIZE)
        quantize_row(node->attrs.quantize, sign, *row);
    else
        dequantize_row(sign, *row);
}

static void spread(const void *element, size_t size, void *room, int64_t length)
{
    if (size == 1)
        memset(room, *(const uint8_t *)element, length);
    else
        fill_block((block){room, 0, 1, length}, *(const float *)element);
}

/* An operand's row number `line` of a block. `room` is the same for each line. */
static const void *operand_row(const job *work, const walk_block *at, int tensor, int64_t line,
                               float *room)
{
    const walk *plan = work->kernel->state;
    const size_t size = oar_dtype_size(work->kernel->node->inputs[tensor - WALK_A]->dtype);
    const char *first = (const char *)work->binding->inputs[tensor - WALK_A].base +
                        (at->offsets[tensor] + line * plan->rows.steps[tensor]) * size;

    if (plan->columns.steps[tensor])
        return first;
    if (line == 0 || plan->rows.steps[tensor])
        spread(first, size, room, at->columns);
    return room;
}

static void visit_mixed(const void *context, const walk *plan, const walk_block *at)
{
    const job *work = context;
    const oar_node *node = work->kernel->node;
    const size_t size = oar_dtype_size(node->outputs[0]->dtype);
    float rooms[3][WALK_BLOCK_ELEMENTS];

    for (int64_t line = 0; line < at->rows; line++) {
        const int64_t offset = at->offsets[WALK_OUTPUT] + line * plan->rows.steps[WALK_OUTPUT];
        mixed_row row = {.output = (char *)work->binding->outputs[0].base + offset * size,
                         .a = operand_row(work, at, WALK_A, line, rooms[0]),
                         .b = operand_row(work, at, WALK_B, line, rooms[1]),
                         .length = at->columns};

        if (node->op != OAR_OP_COMPARE)
            row.c = operand_row(work, at, WALK_C, line, rooms[2]);
        row_loops(node, &row);
    }
}

static void run_mixed(job *work)
{
    walk_visit(work, work->kernel->state, visit_mixed, work);
}

const kernel_type mixed_kernel = {prepare_broadcast, run_mixed};
