/* Recognises the activations that exporters write in pieces.
 *
 * Each is a gate, or x times a gate, and a gate is a line over a function of a polynomial in x. The
 * pieces are multiplied out, so their order and the place of each constant do not matter. */
#include "base/memory.h"
#include "graph/build.h"
#include "graph/constants.h"
#include "passes/passes.h"
#include "passes/patterns.h"

#include <float.h>
#include <math.h>

#define TERMS 4
#define MOST_DEPTH 6

/* A constant in a model has been rounded to a float, and so have the others in its product. */
static bool is_near(double number, double wanted)
{
    return fabs(number - wanted) <= 1e-6 * fabs(wanted);
}

/* ---- Polynomials ---- */

typedef struct polynomial {
    double terms[TERMS]; /* from the constant one up */
} polynomial;

/* False if the degree would be too high. */
static bool multiply(polynomial *product, polynomial factor)
{
    polynomial result = {0};

    for (int i = 0; i < TERMS; i++)
        for (int j = 0; j < TERMS; j++) {
            const double term = product->terms[i] * factor.terms[j];
            if (i + j < TERMS)
                result.terms[i + j] += term;
            else if (term != 0)
                return false;
        }
    *product = result;
    return true;
}

static bool combine(int32_t kind, polynomial *left, polynomial right)
{
    if (kind == OAR_BINARY_MUL)
        return multiply(left, right);
    for (int i = 0; i < TERMS; i++)
        left->terms[i] += kind == OAR_BINARY_ADD ? right.terms[i] : -right.terms[i];
    return kind == OAR_BINARY_ADD || kind == OAR_BINARY_SUB;
}

/* Whether `value` is made of pieces that come to a polynomial in x. */
static bool expand(oar_graph *graph, const oar_value *value, const oar_value *x, int depth,
                   polynomial *result)
{
    const oar_node *piece = value->producer;
    polynomial right;
    oar_line line;
    double power;

    *result = (polynomial){{0, 1}};
    if (value == x)
        return true;
    if (!depth || !piece || !oar__piece(value, piece->op))
        return false;

    const bool is_line = oar__is_line(graph, piece, &line);
    if ((!is_line && piece->op != OAR_OP_BINARY) ||
        !expand(graph, is_line ? line.x : piece->inputs[0], x, depth - 1, result))
        return false;
    if (is_line)
        return multiply(result, (polynomial){{line.scale}}) &&
               combine(OAR_BINARY_ADD, result, (polynomial){{line.shift}});
    if (piece->attrs.binary.kind != OAR_BINARY_POW)
        return expand(graph, piece->inputs[1], x, depth - 1, &right) &&
               combine(piece->attrs.binary.kind, result, right);

    right = *result;
    return oar__is_number(graph, piece->inputs[1], &power) && (power == 2 || power == 3) &&
           multiply(result, right) && (power == 2 || multiply(result, right));
}

static bool has_terms(const polynomial *given, polynomial wanted)
{
    for (int i = 0; i < TERMS; i++)
        if (!is_near(given->terms[i], wanted.terms[i]))
            return false;
    return true;
}

/* ---- Gates ---- */

/* scale * function(argument) + shift */
typedef struct gate {
    double scale, shift;
    oar_unary_attrs function;
    polynomial argument;
} gate;

/* Whether the gate is a hard sigmoid; if so, `result` gets its constants. */
static bool is_ramp(const gate *g, oar_unary_attrs *result)
{
    const oar_unary_attrs *f = &g->function;
    const bool is_clip = f->kind == OAR_UNARY_CLIP;
    const double low = is_clip ? f->alpha : 0, high = is_clip ? f->beta : 1;
    const double inner_scale = is_clip ? 1 : f->alpha, inner_shift = is_clip ? 0 : f->beta;
    const double *terms = g->argument.terms;
    const double alpha = g->scale * inner_scale * terms[1];
    const double beta = g->scale * (inner_scale * terms[0] + inner_shift) + g->shift;

    if ((!is_clip && f->kind != OAR_UNARY_HARD_SIGMOID) || terms[2] != 0 || terms[3] != 0 ||
        !(low < high) || !is_near(-g->scale * low, g->shift) ||
        !is_near(g->scale * (high - low), 1) || !(fabs(alpha) + fabs(beta) <= FLT_MAX))
        return false;
    *result = (oar_unary_attrs){OAR_UNARY_HARD_SIGMOID, (float)alpha, (float)beta};
    return true;
}

/* Whether x times the gate is one function. */
static bool is_gated(const gate *g, oar_unary_attrs *result)
{
    const double slope = g->argument.terms[1], root = M_2_SQRTPI * M_SQRT1_2;
    const struct {
        oar_unary_attrs whole;
        gate parts;
    } known[] = {
        {{OAR_UNARY_SWISH, fabs(slope) <= FLT_MAX ? (float)slope : 0, 0},
         {1, 0, {.kind = OAR_UNARY_SIGMOID}, {{0, fmax(-FLT_MAX, fmin(slope, FLT_MAX))}}}},
        {{.kind = OAR_UNARY_GELU}, {0.5, 0.5, {.kind = OAR_UNARY_ERF}, {{0, M_SQRT1_2}}}},
        {{.kind = OAR_UNARY_GELU_TANH},
         {0.5, 0.5, {.kind = OAR_UNARY_TANH}, {{0, root, 0, 0.044715 * root}}}},
    };

    for (size_t i = 0; i < OAR_LENGTH(known); i++) {
        const gate *parts = &known[i].parts;
        if (g->function.kind == parts->function.kind && is_near(g->scale, parts->scale) &&
            is_near(g->shift, parts->shift) && has_terms(&g->argument, parts->argument)) {
            *result = known[i].whole;
            return true;
        }
    }
    if (!is_ramp(g, result))
        return false;
    result->kind = OAR_UNARY_HARD_SWISH;
    return true;
}

/* ---- Rules ---- */

/* `node`'s result as a line over the pieces before it. */
static bool ends_line(oar_graph *graph, const oar_node *node, oar_line *line)
{
    oar_line last;

    if (!oar__is_line(graph, node, &last))
        return false;
    *line = oar__trace_line(graph, last.x);
    *line = (oar_line){line->x, last.scale * line->scale, last.scale * line->shift + last.shift};
    return true;
}

static const oar_value *apply(oar_graph *graph, oar_unary_attrs function, const oar_value *x)
{
    return oar__apply(graph, OAR_OP_UNARY, &function, x, NULL);
}

static const oar_value *find_hard_sigmoid(oar_graph *graph, const oar_node *node)
{
    oar_line outer = {node->outputs[0], 1, 0};
    const oar_node *clip =
        ends_line(graph, node, &outer) ? oar__piece(outer.x, OAR_OP_UNARY) : node;
    oar_unary_attrs function;

    if (!clip || clip->op != OAR_OP_UNARY || clip->attrs.unary.kind != OAR_UNARY_CLIP)
        return NULL;

    const oar_line inner = oar__trace_line(graph, clip->inputs[0]);
    const gate g = {outer.scale, outer.shift, clip->attrs.unary, {{inner.shift, inner.scale}}};
    const bool is_alone = clip == node && inner.x == clip->inputs[0];
    return !is_alone && is_ramp(&g, &function) ? apply(graph, function, inner.x) : NULL;
}

static const oar_value *find_gated_function(oar_graph *graph, const oar_node *node)
{
    oar_line outer = {node->outputs[0], 1, 0};
    const oar_node *mul =
        ends_line(graph, node, &outer) ? oar__piece(outer.x, OAR_OP_BINARY) : node;

    if (!mul || mul->op != OAR_OP_BINARY || mul->attrs.binary.kind != OAR_BINARY_MUL ||
        outer.shift != 0 || outer.x->dtype != OAR_FLOAT32)
        return NULL;

    for (uint32_t i = 0; i < 2; i++) {
        const oar_line plain = oar__trace_line(graph, mul->inputs[i]);
        const oar_line gated = oar__trace_line(graph, mul->inputs[!i]);
        const oar_node *unary = oar__piece(gated.x, OAR_OP_UNARY);
        const double factor = outer.scale * plain.scale;
        gate g = {.scale = factor * gated.scale, .shift = factor * gated.shift};
        oar_unary_attrs function;

        if (!unary || plain.shift != 0)
            continue;
        g.function = unary->attrs.unary;
        if (expand(graph, unary->inputs[0], plain.x, MOST_DEPTH, &g.argument) &&
            is_gated(&g, &function))
            return apply(graph, function, plain.x);
    }
    return NULL;
}

/* (a x) + b in two ops. Longer lines stay, since some are there for the way that they round. */
static const oar_value *find_linear(oar_graph *graph, const oar_node *node)
{
    oar_line sum, product;

    if (!oar__is_line(graph, node, &sum) || sum.scale != 1)
        return NULL;

    const oar_node *mul = oar__piece_of_kind(sum.x, OAR_OP_BINARY, OAR_BINARY_MUL);
    return mul && oar__is_line(graph, mul, &product)
               ? apply(graph,
                       (oar_unary_attrs){OAR_UNARY_LINEAR, (float)product.scale, (float)sum.shift},
                       product.x)
               : NULL;
}

/* x g + x is x (g + 1), which saves a pass over x if g is smaller. */
static const oar_value *find_gate_with_shortcut(oar_graph *graph, const oar_node *node)
{
    if (node->op != OAR_OP_BINARY || node->attrs.binary.kind != OAR_BINARY_ADD ||
        node->outputs[0]->dtype != OAR_FLOAT32)
        return NULL;

    for (uint32_t i = 0; i < 2; i++) {
        const oar_value *x = node->inputs[i];
        const oar_node *mul = oar__piece_of_kind(node->inputs[!i], OAR_OP_BINARY, OAR_BINARY_MUL);
        if (!mul || (mul->inputs[0] != x && mul->inputs[1] != x))
            continue;

        const oar_value *g = mul->inputs[mul->inputs[0] == x];
        if (!oar__is_known(g) && oar_shape_count(&g->shape) < oar_shape_count(&x->shape))
            return oar__binary(graph, OAR_BINARY_MUL, x,
                               oar__unary_with(graph, OAR_UNARY_LINEAR, g, 1, 1));
    }
    return NULL;
}

void oar__recognise_functions(oar_graph *graph)
{
    static oar_rewrite_fn *const rules[] = {find_gated_function, find_hard_sigmoid, find_linear,
                                            find_gate_with_shortcut};
    oar__rewrite(graph, rules, OAR_LENGTH(rules));
}
