/* ONNX's matrix products. */
#include "import/onnx/rules.h"

#include "base/shape.h"
#include "graph/build.h"
#include "graph/shape_rules.h"
#include "import/compose.h"
#include "import/einsum.h"
#include "import/onnx/layers.h"

#include <math.h>

static const oar_value *scale_by(oar_lowering *op, const oar_value *x, const char *name)
{
    const double factor = oar__number(op, name, 1);

    if (!oar__is_float(x->dtype) && factor != trunc(factor))
        oar__refuse(op->graph, OAR_UNSUPPORTED, "an '%s' of %g is not supported for integers", name,
                    factor);
    return oar__affine(op->graph, x, factor, 0);
}

const oar_value *oar__onnx_gemm(oar_lowering *op, const oar_value *a, const oar_value *b,
                                const oar_value *c)
{
    if (a->shape.rank != 2 || b->shape.rank != 2)
        oar__refuse(op->graph, OAR_BAD_SHAPE, "%s and %s are not both matrices",
                    OAR_SHAPE_TEXT(&a->shape), OAR_SHAPE_TEXT(&b->shape));

    const oar_value *y = oar__matmul(op->graph, a, b, oar__flag(op, "transA", false),
                                     oar__flag(op, "transB", false));
    y = scale_by(op, y, "alpha");
    if (!c)
        return y;
    c = oar__raise_rank(op->graph, c, 2);
    oar__require_fit(op->graph, &c->shape, &y->shape);
    return oar__binary(op->graph, OAR_BINARY_ADD, y, c);
}

static void lower_gemm(oar_lowering *op)
{
    const oar_value *a = oar__onnx_operand(op, "A"), *b = oar__onnx_operand(op, "B");
    const oar_value *c = oar__onnx_optional(op, "C");

    c = c && oar__number(op, "beta", 1) != 0 ? scale_by(op, c, "beta") : NULL;
    oar__onnx_out(op, oar__onnx_gemm(op, a, b, c));
}

static void lower_matmul(oar_lowering *op)
{
    const oar_value *a = oar__onnx_operand(op, "A"), *b = oar__onnx_operand(op, "B");
    oar__onnx_out(op, oar__matmul(op->graph, a, b, false, false));
}

static void lower_einsum(oar_lowering *op)
{
    size_t count;
    const oar_value *const *given = oar__operand_list(op, "Inputs", &count);
    const oar_value **operands = OAR_ARRAY(op->graph, const oar_value *, count);

    for (size_t i = 0; i < count; i++)
        operands[i] = oar__onnx_widen(op, given[i]);
    oar__onnx_out(op, oar__einsum(op->graph, oar__text(op, "equation", ""), operands, count));
}

const oar_onnx_rule oar__onnx_products[] = {
    {{"Einsum", lower_einsum, 0}, "Inputs*", "equation"},
    {{"Gemm", lower_gemm, 0}, "A B C", "alpha beta transA transB"},
    {{"MatMul", lower_matmul, 0}, "A B", ""},
    {.rule = {0}},
};
