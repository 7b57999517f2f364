#include "wording.h"

#include "base/shape.h"
#include "graph/op_table.h"

#include <inttypes.h>
#include <string.h>

static const char *kind_name(oar_op op, int32_t kind)
{
    return oar__op_entry(op)->kinds[kind];
}

static void print_unary(FILE *stream, const oar_unary_attrs *unary)
{
    fprintf(stream, " %s(%g, %g)", kind_name(OAR_OP_UNARY, unary->kind), unary->alpha, unary->beta);
}

static void print_epilogue(FILE *stream, const oar_epilogue *epilogue)
{
    fprintf(stream, " scale %g,", epilogue->scale);
    print_unary(stream, &epilogue->activation);
}

static void print_window(FILE *stream, const oar_window *window, int32_t axes)
{
    for (int32_t axis = 0; axis < axes; axis++)
        fprintf(stream, ", (size %d, stride %d, dilation %d, pads %d %d)", window->sizes[axis],
                window->strides[axis], window->dilations[axis], window->pads_begin[axis],
                window->pads_end[axis]);
}

/* The kind by name, if there is one, and then each member of the attributes in hexadecimal. */
static void print_words(FILE *stream, oar_op op, const oar_attrs *attrs)
{
    const oar_op_entry *entry = oar__op_entry(op);
    uint32_t words[sizeof *attrs / sizeof(uint32_t)];

    memcpy(words, attrs, sizeof words);
    if (entry->kinds)
        fprintf(stream, " %s", entry->kinds[words[0]]);
    for (size_t i = entry->kinds ? 1 : 0; i < entry->attrs_size / sizeof *words; i++)
        fprintf(stream, " %#x", words[i]);
}

static void print_attributes(FILE *stream, oar_op op, const oar_attrs *attrs, int32_t rank)
{
    switch (op) {
    case OAR_OP_CONVERT:
        break;
    case OAR_OP_CONV:
    case OAR_OP_CONV_TRANSPOSE:
        print_epilogue(stream, &attrs->epilogue);
        fprintf(stream, ", groups %d", attrs->conv.groups);
        print_window(stream, &attrs->conv.window, rank - 2);
        break;
    case OAR_OP_MATMUL:
        print_epilogue(stream, &attrs->epilogue);
        fprintf(stream, ", transposed %d %d", attrs->matmul.transpose_a, attrs->matmul.transpose_b);
        break;
    case OAR_OP_POOL:
        fprintf(stream, " %s, count_padding %d, adaptive %d", kind_name(op, attrs->pool.kind),
                attrs->pool.count_padding, attrs->pool.adaptive);
        print_window(stream, &attrs->pool.window, rank - 2);
        break;
    case OAR_OP_UNARY:
        print_unary(stream, &attrs->unary);
        break;
    case OAR_OP_REDUCE:
        fprintf(stream, " %s, axes %#x", kind_name(op, attrs->reduce.kind), attrs->reduce.axes);
        break;
    case OAR_OP_SOFTMAX:
    case OAR_OP_CONCAT:
    case OAR_OP_CUMSUM:
        fprintf(stream, " axis %d", attrs->concat.axis);
        break;
    case OAR_OP_GATHER:
        fprintf(stream, " axis %d, forbids_negative %d", attrs->gather.axis,
                attrs->gather.forbids_negative);
        break;
    case OAR_OP_RESIZE:
        fprintf(stream, " %s, center %g, offset %g, steps", kind_name(op, attrs->resize.kind),
                attrs->resize.center, attrs->resize.offset);
        for (int32_t axis = 0; axis < rank - 2; axis++)
            fprintf(stream, " %.9g", attrs->resize.steps[axis]);
        break;
    case OAR_OP_TRANSPOSE:
        for (int32_t axis = 0; axis < rank; axis++)
            fprintf(stream, " %d", attrs->transpose.order[axis]);
        break;
    case OAR_OP_SLICE:
        for (int32_t axis = 0; axis < rank; axis++)
            fprintf(stream, " (from %" PRId64 " by %" PRId64 ")", attrs->slice.starts[axis],
                    attrs->slice.steps[axis]);
        break;
    default:
        print_words(stream, op, attrs);
        break;
    }
}

static void print_value(FILE *stream, const oar_value *value)
{
    if (!value) {
        fputs("none", stream);
        return;
    }
    fprintf(stream, "%s %s %s", value->is_constant ? "constant" : value->name,
            oar_dtype_name(value->dtype), OAR_SHAPE_TEXT(&value->shape));
}

void print_node(FILE *stream, const oar_node *node)
{
    print_value(stream, node->outputs[0]);
    fprintf(stream, " = %s(", oar__op_entry(node->op)->name);
    for (uint32_t i = 0; i < node->input_count; i++) {
        fputs(i ? ", " : "", stream);
        print_value(stream, node->inputs[i]);
    }
    fputc(')', stream);
    print_attributes(stream, node->op, &node->attrs, node->inputs[0]->shape.rank);
    fputc('\n', stream);
}
