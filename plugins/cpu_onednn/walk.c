#include "walk.h"

#include <string.h>

/* Where each column of a source is on another cache line, this many lines are read side by side. */
#define SCATTERED_COLUMNS 32

#define COPY (-1)

typedef struct journey {
    const walk *plan;
    visit_fn *visit;
    const void *context;
} journey;

typedef struct combination {
    int32_t kind; /* COPY, or an OAR_BINARY_ kind */
    float *output;
    const float *a, *b;
} combination;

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

/* Lists the axes from the innermost outward, as few as they can be but at least one. Along
 * the first, the output's elements are adjacent. */
static int32_t merge_axes(const oar_shape *shape, int32_t layout, const strides *tensors,
                          walk_axis *axes)
{
    int32_t count = 1;

    axes[0] = (walk_axis){1, {1, 1, 1, 1}};
    for (int32_t position = shape->rank - 1; position >= 0; position--) {
        const int32_t axis = axis_at(shape, layout, position);
        walk_axis next = {.size = shape->dims[axis]}, *last = &axes[count - 1];

        if (next.size == 1)
            continue;
        for (int i = 0; i < WALK_TENSORS; i++)
            next.steps[i] = tensors[i].steps[axis];
        if (last->size == 1 && next.steps[WALK_OUTPUT] == 1)
            *last = next;
        else if (continues(last, &next))
            last->size *= next.size;
        else
            axes[count++] = next;
    }
    return count;
}

/* A transpose reads whole cache lines only if its rows are the axis along which they lie. */
static void choose_rows(walk_axis *axes, int32_t count)
{
    for (int32_t i = 2; i < count; i++)
        if (axes[0].steps[WALK_A] > 1 && axes[i].steps[WALK_A] == 1) {
            const walk_axis adjacent = axes[i];
            axes[i] = axes[1];
            axes[1] = adjacent;
        }
}

walk plan_walk(const oar_shape *shape, int32_t layout, const strides tensors[WALK_TENSORS])
{
    walk_axis axes[OAR_MAX_RANK];
    const int32_t count = merge_axes(shape, layout, tensors, axes);
    choose_rows(axes, count);

    walk plan = {.columns = axes[0],
                 .rows = count > 1 ? axes[1] : (walk_axis){.size = 1},
                 .elements = oar_shape_count(shape)};

    for (int i = 0; i < WALK_TENSORS; i++)
        plan.offsets[i] = tensors[i].offset;

    const bool is_scattered = plan.columns.steps[WALK_A] >= 16 && plan.rows.size > 1;
    plan.block_columns =
        smaller(plan.columns.size, is_scattered ? SCATTERED_COLUMNS : WALK_BLOCK_ELEMENTS);
    plan.block_rows = smaller(plan.rows.size, WALK_BLOCK_ELEMENTS / plan.block_columns);
    plan.block_count = divide_up(plan.columns.size, plan.block_columns) *
                       divide_up(plan.rows.size, plan.block_rows);
    for (int32_t i = 2; i < count; i++) {
        plan.outer[plan.outer_count++] = axes[i];
        plan.block_count *= axes[i].size;
    }
    return plan;
}

oar_status prepare_broadcast(kernel *self, const oar_preparation *preparation)
{
    const oar_candidate *candidate = preparation->candidate;
    const oar_operand *output = candidate->outputs;
    strides tensors[WALK_TENSORS] = {operand_strides(output)};
    walk *plan = new_state(self, sizeof *plan);

    if (!plan)
        return OAR_NO_MEMORY;
    for (uint32_t i = 0; i < candidate->input_count; i++)
        tensors[WALK_A + i] = operand_strides(&candidate->inputs[i]);
    *plan = plan_walk(&output->value->shape, output->form.layout, tensors);
    return OAR_OK;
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
        walk_block at = {.rows = smaller(plan->block_rows, plan->rows.size - row),
                         .columns = smaller(plan->block_columns, plan->columns.size - column)};
        int64_t rest = item / across / down;

        memcpy(at.offsets, plan->offsets, sizeof at.offsets);
        advance(at.offsets, &plan->columns, column);
        advance(at.offsets, &plan->rows, row);
        for (int32_t i = 0; i < plan->outer_count; i++) {
            advance(at.offsets, &plan->outer[i], rest % plan->outer[i].size);
            rest /= plan->outer[i].size;
        }
        trip->visit(trip->context, plan, &at);
    }
}

void walk_visit(const job *work, const walk *plan, visit_fn *visit, const void *context)
{
    core->parallel_for(useful_threads(work->binding->threads, 2 * plan->elements),
                       plan->block_count, visit_blocks, &(journey){plan, visit, context});
}

static source source_at(const walk *plan, int tensor, const float *data, const int64_t *offsets)
{
    return (source){data + offsets[tensor], plan->rows.steps[tensor], plan->columns.steps[tensor]};
}

static void visit_floats(const void *context, const walk *plan, const walk_block *at)
{
    const combination *task = context;
    const block to = {task->output + at->offsets[WALK_OUTPUT], plan->rows.steps[WALK_OUTPUT],
                      at->rows, at->columns};
    const source a = source_at(plan, WALK_A, task->a, at->offsets);

    if (task->kind == COPY)
        copy_block(to, a);
    else
        combine_blocks(task->kind, to, a, source_at(plan, WALK_B, task->b, at->offsets));
}

void walk_combine(const job *work, const walk *plan, int32_t kind, const float *a, const float *b)
{
    walk_visit(work, plan, visit_floats, &(combination){kind, job_output(work), a, b});
}

void walk_copy(const job *work, const walk *plan, const float *from)
{
    walk_combine(work, plan, COPY, from, NULL);
}
