#include "walk.h"

/* A block of each tensor fits the first-level cache, along with the others. */
#define BLOCK_ELEMENTS 2048

/* Where each column of a source is on another cache line, this many lines are read side by side. */
#define SCATTERED_COLUMNS 32

#define COPY (-1)

typedef struct journey {
    const walk *plan;
    int32_t kind; /* COPY, or an OAR_BINARY_ kind */
    float *output;
    const float *a, *b;
} journey;

strides strides_of(const oar_shape *shape, int32_t layout)
{
    strides result = {0};
    int64_t step = 1;

    for (int32_t position = shape->rank - 1; position >= 0; position--) {
        const int32_t axis = axis_at(shape, layout, position);
        result.steps[axis] = shape->dims[axis] == 1 ? 0 : step;
        step *= shape->dims[axis];
    }
    return result;
}

static bool continues(const walk_axis *inner, const walk_axis *outer)
{
    for (int i = 0; i < WALK_TENSORS; i++)
        if (outer->steps[i] != inner->steps[i] * inner->size)
            return false;
    return true;
}

/* Lists the axes from the innermost outward, as few as they can be but at least one. */
static int32_t merge_axes(const oar_shape *shape, int32_t layout, const strides *tensors,
                          walk_axis *axes)
{
    int32_t count = 1;

    axes[0] = (walk_axis){1, {1, 1, 1}};
    for (int32_t position = shape->rank - 1; position >= 0; position--) {
        const int32_t axis = axis_at(shape, layout, position);
        walk_axis next = {.size = shape->dims[axis]}, *last = &axes[count - 1];

        if (next.size == 1)
            continue;
        for (int i = 0; i < WALK_TENSORS; i++)
            next.steps[i] = tensors[i].steps[axis];
        if (last->size == 1)
            *last = next;
        else if (continues(last, &next))
            last->size *= next.size;
        else
            axes[count++] = next;
    }
    return count;
}

walk plan_walk(const oar_shape *shape, int32_t layout, const strides tensors[WALK_TENSORS])
{
    walk_axis axes[OAR_MAX_RANK];
    const int32_t count = merge_axes(shape, layout, tensors, axes);
    walk plan = {.columns = axes[0],
                 .rows = count > 1 ? axes[1] : (walk_axis){.size = 1},
                 .elements = oar_shape_count(shape)};

    for (int i = 0; i < WALK_TENSORS; i++)
        plan.offsets[i] = tensors[i].offset;

    const bool is_scattered = plan.columns.steps[WALK_A] >= 16 && plan.rows.size > 1;
    plan.block_columns =
        smaller(plan.columns.size, is_scattered ? SCATTERED_COLUMNS : BLOCK_ELEMENTS);
    plan.block_rows = smaller(plan.rows.size, BLOCK_ELEMENTS / plan.block_columns);
    plan.block_count = divide_up(plan.columns.size, plan.block_columns) *
                       divide_up(plan.rows.size, plan.block_rows);
    for (int32_t i = 2; i < count; i++) {
        plan.outer[plan.outer_count++] = axes[i];
        plan.block_count *= axes[i].size;
    }
    return plan;
}

bool walk_moves_nothing(const walk *plan)
{
    return plan->columns.size == plan->elements && plan->columns.steps[WALK_A] == 1 &&
           plan->offsets[WALK_A] == 0;
}

static void advance(int64_t *offsets, const walk_axis *axis, int64_t distance)
{
    for (int i = 0; i < WALK_TENSORS; i++)
        offsets[i] += distance * axis->steps[i];
}

static source source_at(const walk *plan, int tensor, const float *data, const int64_t *offsets)
{
    return (source){data + offsets[tensor], plan->rows.steps[tensor], plan->columns.steps[tensor]};
}

static void visit_blocks(void *context, int64_t begin, int64_t end, int32_t thread)
{
    const journey *trip = context;
    const walk *plan = trip->plan;
    const int64_t across = divide_up(plan->columns.size, plan->block_columns);
    const int64_t down = divide_up(plan->rows.size, plan->block_rows);
    (void)thread;

    for (int64_t item = begin; item < end; item++) {
        const int64_t column = item % across * plan->block_columns;
        const int64_t row = item / across % down * plan->block_rows;
        int64_t offsets[] = {plan->offsets[0], plan->offsets[1], plan->offsets[2]};
        int64_t rest = item / across / down;

        advance(offsets, &plan->columns, column);
        advance(offsets, &plan->rows, row);
        for (int32_t i = 0; i < plan->outer_count; i++) {
            advance(offsets, &plan->outer[i], rest % plan->outer[i].size);
            rest /= plan->outer[i].size;
        }

        const block to = {trip->output + offsets[WALK_OUTPUT], plan->rows.steps[WALK_OUTPUT],
                          smaller(plan->block_rows, plan->rows.size - row),
                          smaller(plan->block_columns, plan->columns.size - column)};
        const source a = source_at(plan, WALK_A, trip->a, offsets);
        if (trip->kind == COPY)
            copy_block(to, a);
        else
            combine_blocks(trip->kind, to, a, source_at(plan, WALK_B, trip->b, offsets));
    }
}

void walk_combine(const job *work, const walk *plan, int32_t kind, const float *a, const float *b)
{
    journey trip = {plan, kind, job_output(work), a, b};

    core->parallel_for(useful_threads(work->binding->threads, 2 * plan->elements),
                       plan->block_count, visit_blocks, &trip);
}

void walk_copy(const job *work, const walk *plan, const float *from)
{
    walk_combine(work, plan, COPY, from, NULL);
}
