/* softmax and normalize, along the axis that is innermost in memory.
 *
 * Each makes three passes over a row, and a pass must wait for the sum of the one before. So a few
 * rows take each pass together, which gives the processor other work meanwhile. */
#include "rows.h"

#include "neighbours.h"

#define GROUP 4
#define SHORT_ROW 4
#define SHORT_GROUP 256

/* The floats of a row that fill whole vectors, and those that are left. */
typedef struct row_size {
    int64_t whole, left;
} row_size;

static row_size size_of(int64_t columns)
{
    return (row_size){columns - columns % LANES, columns % LANES};
}

/* x in the lanes that a row's last vector has, and `filler` in the others. */
INLINED vec only_left(row_size size, vec x, float filler)
{
    static const float numbers[] = {0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15};
    return vec_select(vec_load(numbers) < (float)size.left, x, vec_all(filler));
}

INLINED vec load_left(const float *row, row_size size)
{
    return vec_load_first(row + size.whole, size.left);
}

/* ---- softmax ---- */

INLINED float largest_in(const float *row, row_size size)
{
    vec most = size.left ? only_left(size, load_left(row, size), -INFINITY) : vec_all(-INFINITY);

    for (int64_t at = 0; at < size.whole; at += LANES)
        most = vec_max(vec_load(row + at), most);
    return vec_largest(most);
}

/* Returns their sum. */
INLINED float write_powers(float *to, const float *row, row_size size, float largest)
{
    vec sum = vec_zero();

    for (int64_t at = 0; at < size.whole; at += LANES) {
        const vec power = vec_exp_bounded(vec_load(row + at) - largest);
        vec_store(to + at, power);
        sum += power;
    }
    if (size.left) {
        const vec power =
            vec_exp_bounded(only_left(size, load_left(row, size) - largest, -INFINITY));
        vec_store_first(to + size.whole, power, size.left);
        sum += power;
    }
    return vec_sum(sum);
}

INLINED void scale_row(float *row, row_size size, float factor)
{
    for (int64_t at = 0; at < size.whole; at += LANES)
        vec_store(row + at, vec_load(row + at) * factor);
    for (int64_t at = size.whole; at < size.whole + size.left; at++)
        row[at] *= factor;
}

/* Rows of a few floats share their vectors of exponentials. */
static void softmax_short_rows(float *to, const float *from, int64_t count, int64_t columns)
{
    for (int64_t row = 0; row < count; row += columns) {
        float most = from[row];

        for (int64_t at = row + 1; at < row + columns; at++)
            most = from[at] > most ? from[at] : most;
        for (int64_t at = row; at < row + columns; at++)
            to[at] = from[at] - most;
    }
    apply_function(&(oar_unary_attrs){.kind = OAR_UNARY_EXP}, to, to, count);
    for (float *row = to; row < to + count; row += columns) {
        float sum = 0;

        for (int64_t at = 0; at < columns; at++)
            sum += row[at];
        scale_row(row, (row_size){0, columns}, 1 / sum);
    }
}

void softmax_rows(float *to, const float *from, int64_t rows, int64_t columns)
{
    const row_size size = size_of(columns);

    if (columns <= SHORT_ROW) {
        for (int64_t row = 0; row < rows; row += SHORT_GROUP)
            softmax_short_rows(to + row * columns, from + row * columns,
                               smaller(SHORT_GROUP, rows - row) * columns, columns);
        return;
    }
    for (; rows > 0; rows -= GROUP, to += GROUP * columns, from += GROUP * columns) {
        const int64_t count = smaller(rows, GROUP);
        float numbers[GROUP];

        for (int64_t i = 0; i < count; i++)
            numbers[i] = largest_in(from + i * columns, size);
        for (int64_t i = 0; i < count; i++)
            numbers[i] = 1 / write_powers(to + i * columns, from + i * columns, size, numbers[i]);
        for (int64_t i = 0; i < count; i++)
            scale_row(to + i * columns, size, numbers[i]);
    }
}

float softmax_cost(int64_t rows, int64_t columns)
{
    const int64_t steps = columns <= SHORT_ROW ? 10 * columns : 16 * divide_up(columns, LANES) + 40;
    return (float)(rows * steps) / STEPS_PER_US;
}

/* The length of a row, and their number. */
static int64_t columns_of(const oar_node *node)
{
    const oar_shape *x = &node->inputs[0]->shape;
    return x->dims[node->op == OAR_OP_SOFTMAX ? node->attrs.softmax.axis : x->rank - 1];
}

static int64_t rows_of(const oar_node *node)
{
    return floats_of(node->inputs[0]) / columns_of(node);
}

static oar_status offer_softmax(const oar_request *request)
{
    const oar_node *node = request->nodes[0];
    const oar_shape *x = &node->inputs[0]->shape;
    const oar_candidate candidate = {.name = "softmax",
                                     .variant = VARIANT_softmax,
                                     .in_place = 1,
                                     .cost_us = softmax_cost(rows_of(node), columns_of(node))};

    for (int32_t layout = 0; layout <= last_layout(x); layout++)
        if (count_outside(x, layout, node->attrs.softmax.axis) == rows_of(node))
            return propose_in(request, candidate, layout);
    return core->fail(OAR_UNSUPPORTED, "its softmax is along the last axis or the channels");
}

static void softmax_part(void *context, int64_t begin, int64_t end, int32_t thread)
{
    const job *work = context;
    const int64_t columns = columns_of(work->kernel->node);
    (void)thread;

    softmax_rows(job_output(work) + begin * columns, job_input(work, 0) + begin * columns,
                 end - begin, columns);
}

static void run_softmax(job *work)
{
    run_items(work, rows_of(work->kernel->node), softmax_part);
}

const kernel_type softmax_kernel = {OP_BIT(OAR_OP_SOFTMAX), offer_softmax, 0, NULL, run_softmax};

/* ---- normalize ---- */

/* The sum of a row's distances from `origin`, or of their squares. */
INLINED float sum_distances(const float *row, row_size size, float origin, bool squares)
{
    vec sums[2] = {0};
    int64_t at = 0;

    for (; at + 2 * LANES <= size.whole; at += 2 * LANES) {
        UNROLLED
        for (int i = 0; i < 2; i++) {
            const vec d = vec_load(row + at + i * LANES) - origin;
            sums[i] = squares ? vec_fma(d, d, sums[i]) : sums[i] + d;
        }
    }
    for (int64_t left = size.whole + size.left - at; left > 0; left -= LANES, at += LANES) {
        const vec d = only_left((row_size){0, left}, vec_load_up_to(row + at, left) - origin, 0);
        sums[0] = squares ? vec_fma(d, d, sums[0]) : sums[0] + d;
    }
    return vec_sum(sums[0] + sums[1]);
}

static void write_normal(const job *work, int64_t first, int64_t columns, float mean, float factor)
{
    const float *from = job_input(work, 0) + first, *scale = job_input(work, 1);
    const float *bias = job_input(work, 2);
    float *to = job_output(work) + first;

    for (int64_t at = 0, left = columns; left > 0; at += LANES, left -= LANES) {
        vec y = (vec_load_up_to(from + at, left) - mean) * factor;

        if (scale)
            y *= vec_load_up_to(scale + at, left);
        vec_store_up_to(to + at, bias ? y + vec_load_up_to(bias + at, left) : y, left);
    }
}

/* Summing distances from the first element keeps the mean exact where it dwarfs the spread. */
static void normalize_part(void *context, int64_t begin, int64_t end, int32_t thread)
{
    const job *work = context;
    const oar_normalize_attrs *attrs = &work->kernel->node->attrs.normalize;
    const int64_t columns = columns_of(work->kernel->node);
    const row_size size = size_of(columns);
    (void)thread;

    for (int64_t row = begin; row < end; row += GROUP) {
        const float *from = job_input(work, 0) + row * columns;
        const int64_t count = smaller(end - row, GROUP);
        float means[GROUP] = {0}, factors[GROUP];

        for (int64_t i = 0; attrs->is_centered && i < count; i++) {
            const float first = from[i * columns];
            means[i] =
                first + sum_distances(from + i * columns, size, first, false) / (float)columns;
        }
        for (int64_t i = 0; i < count; i++) {
            const float squares = sum_distances(from + i * columns, size, means[i], true);
            factors[i] = 1 / sqrtf(squares / (float)columns + attrs->epsilon);
        }
        for (int64_t i = 0; i < count; i++)
            write_normal(work, (row + i) * columns, columns, means[i], factors[i]);
    }
}

static oar_status offer_normalize(const oar_request *request)
{
    const oar_node *node = request->nodes[0];
    const int64_t steps = rows_of(node) * (9 * divide_up(columns_of(node), LANES) + 60);

    return propose_in(request,
                      (oar_candidate){.name = "normalize",
                                      .variant = VARIANT_normalize,
                                      .in_place = 1,
                                      .cost_us = (float)steps / STEPS_PER_US},
                      OAR_LAYOUT_NCHW);
}

static void run_normalize(job *work)
{
    run_items(work, rows_of(work->kernel->node), normalize_part);
}

const kernel_type normalize_kernel = {OP_BIT(OAR_OP_NORMALIZE), offer_normalize, 0, NULL,
                                      run_normalize};
