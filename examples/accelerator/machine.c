/* The chip. It computes one element at a time, since only its behaviour is simulated. */
#include "sim.h"

#include <math.h>

#define LAST (OAR_MAX_RANK - 1)

/* ---- The layout ---- */

operand operand_of(const oar_shape *shape, int64_t argument)
{
    const int32_t missing = OAR_MAX_RANK - shape->rank;
    operand tensor = {.argument = argument};

    for (int32_t axis = 0; axis < OAR_MAX_RANK; axis++)
        tensor.dims[axis] = axis < missing ? 1 : shape->dims[axis - missing];
    return tensor;
}

typedef struct matrix {
    float *data;
    const int64_t *dims;
    int64_t rows, columns;
} matrix;

static int64_t row_count(const operand *tensor)
{
    int64_t rows = 1;

    for (int axis = 0; axis < LAST; axis++)
        rows *= tensor->dims[axis];
    return rows;
}

int64_t floats_in_strips(const operand *tensor)
{
    return row_count(tensor) * round_up(tensor->dims[LAST], STRIP);
}

static matrix matrix_of(const operand *tensor, float *const *arguments)
{
    return (matrix){arguments[tensor->argument] + tensor->offset, tensor->dims, row_count(tensor),
                    tensor->dims[LAST]};
}

static float *in_strips(const matrix *x, int64_t row, int64_t column)
{
    return &x->data[(column / STRIP * x->rows + row) * STRIP + column % STRIP];
}

static float *in_rows(const matrix *x, int64_t row, int64_t column)
{
    return &x->data[row * x->columns + column];
}

/* The element of x that is repeated to this row and column of y. */
static float broadcast(const matrix *x, const matrix *y, int64_t row, int64_t column)
{
    int64_t source = 0, step = 1;

    for (int axis = LAST - 1; axis >= 0; axis--) {
        source += row % x->dims[axis] * step;
        step *= x->dims[axis];
        row /= y->dims[axis];
    }
    return *in_strips(x, source, column % x->columns);
}

/* ---- Arithmetic ---- */

static float dot(const matrix *a, int64_t row, const matrix *b, int64_t column, uint32_t kept_bits)
{
    float sum = 0;

    for (int64_t k = 0; k < a->columns; k++) {
        union {
            float real;
            uint32_t bits;
        } left = {*in_strips(a, row, k)}, right = {*in_strips(b, k, column)};

        left.bits &= kept_bits;
        right.bits &= kept_bits;
        sum += left.real * right.real;
    }
    return sum;
}

static float combine(const instruction *step, float a, float b)
{
    switch (step->opcode) {
    case LINEAR:
        return step->alpha * a + step->beta;
    case RELU:
        return a < 0 ? 0 : a;
    case SIGMOID:
        return 1 / (1 + expf(-a));
    case TANH:
        return tanhf(a);
    case ADD:
        return a + b;
    case SUBTRACT:
        return a - b;
    default:
        return a * b;
    }
}

static float compute(const instruction *step, const matrix *y, const matrix *a, const matrix *b,
                     int64_t row, int64_t column)
{
    switch (step->opcode) {
    case TO_STRIPS:
        return *in_rows(a, row, column);
    case FROM_STRIPS:
        return *in_strips(a, row, column);
    case MATMUL:
        return dot(a, row, b, column, UINT32_MAX);
    case MATMUL_TF32:
        return dot(a, row, b, column, UINT32_MAX << 13);
    default:
        return combine(step, broadcast(a, y, row, column), broadcast(b, y, row, column));
    }
}

void execute(const program *code, float *const *arguments)
{
    for (int64_t i = 0; i < code->length; i++) {
        const instruction *step = &code->instructions[i];
        const matrix y = matrix_of(&step->y, arguments);
        const matrix a = matrix_of(&step->a, arguments), b = matrix_of(&step->b, arguments);

        for (int64_t row = 0; row < y.rows; row++)
            for (int64_t column = 0; column < y.columns; column++)
                *(step->opcode == FROM_STRIPS ? in_rows : in_strips)(&y, row, column) =
                    compute(step, &y, &a, &b, row, column);
    }
}
