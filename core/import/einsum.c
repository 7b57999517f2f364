#include "import/einsum.h"

#include "base/memory.h"
#include "graph/build.h"
#include "import/compose.h"

#include <string.h>

/* A label is a number: first the axes that an ellipsis stands for, lined up at their end, and then
 * the letters. That is the order of a result which the equation leaves out. */
static const char letters[] = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz";
#define FIRST_LETTER OAR_MAX_RANK
#define LABEL_COUNT (FIRST_LETTER + (int32_t)sizeof letters - 1)
#define ELLIPSIS_LABELS ((1U << FIRST_LETTER) - 1)

typedef uint64_t label_set;

typedef struct label_list {
    int32_t count;
    int32_t items[OAR_MAX_RANK];
} label_list;

typedef struct term {
    const oar_value *value;
    label_list labels;
} term;

typedef struct contraction {
    oar_graph *graph;
    const char *equation, *at;
    int64_t sizes[LABEL_COUNT];
    label_set seen, repeated;
} contraction;

static label_set only(int32_t label)
{
    return (label_set)1 << label;
}

static label_set set_of(const label_list *labels)
{
    label_set set = 0;
    for (int32_t i = 0; i < labels->count; i++)
        set |= only(labels->items[i]);
    return set;
}

/* -1 if it is absent. */
static int32_t position_of(const label_list *labels, int32_t label)
{
    for (int32_t i = 0; i < labels->count; i++)
        if (labels->items[i] == label)
            return i;
    return -1;
}

static void append(const contraction *c, label_list *labels, int32_t label)
{
    if (labels->count == OAR_MAX_RANK)
        oar__refuse(c->graph, OAR_TOO_LARGE, "the equation \"%s\" needs more than %d axes",
                    c->equation, OAR_MAX_RANK);
    labels->items[labels->count++] = label;
}

static void append_set(const contraction *c, label_list *labels, label_set set)
{
    for (int32_t label = 0; label < LABEL_COUNT; label++)
        if (set & only(label))
            append(c, labels, label);
}

/* ---- Reading the equation ---- */

static _Noreturn void refuse_equation(const contraction *c, const char *fault)
{
    oar__refuse(c->graph, OAR_BAD_MODEL, "the equation \"%s\" %s", c->equation, fault);
}

static bool skip(contraction *c, const char *sign)
{
    c->at += strspn(c->at, " ");
    if (strncmp(c->at, sign, strlen(sign)) != 0)
        return false;
    c->at += strlen(sign);
    return true;
}

static void read_letters(contraction *c, label_list *labels)
{
    for (; *c->at == ' ' || (*c->at && strchr(letters, *c->at)); c->at++)
        if (*c->at != ' ')
            append(c, labels, FIRST_LETTER + (int32_t)(strchr(letters, *c->at) - letters));
}

/* An ellipsis fills an operand's `rank`. In the result, whose rank is -1, it has all its axes. */
static label_list read_labels(contraction *c, int32_t rank)
{
    label_list labels = {0}, tail = {0};

    read_letters(c, &labels);
    if (!skip(c, "..."))
        return labels;
    read_letters(c, &tail);

    const int32_t hidden = OAR_MAX(rank - labels.count - tail.count, 0);
    append_set(c, &labels,
               (rank < 0 ? c->seen : ELLIPSIS_LABELS << (FIRST_LETTER - hidden)) & ELLIPSIS_LABELS);
    for (int32_t i = 0; i < tail.count; i++)
        append(c, &labels, tail.items[i]);
    return labels;
}

static term read_operand(contraction *c, const oar_value *value)
{
    const term operand = {value, read_labels(c, value->shape.rank)};

    if (operand.labels.count != value->shape.rank)
        refuse_equation(c, "does not fit the rank of an operand");
    for (int32_t axis = 0; axis < value->shape.rank; axis++) {
        const int32_t label = operand.labels.items[axis];
        const int64_t size = value->shape.dims[axis];

        if (!(c->seen & only(label)) || c->sizes[label] == 1)
            c->sizes[label] = size;
        else if (size != 1 && size != c->sizes[label])
            refuse_equation(c, "gives one name to axes of different sizes");
        c->repeated |= c->seen & only(label);
        c->seen |= only(label);
    }
    return operand;
}

static label_list read_result(contraction *c)
{
    label_list labels = {0};

    if (skip(c, "->"))
        labels = read_labels(c, -1);
    else
        append_set(c, &labels, c->seen & (ELLIPSIS_LABELS | ~c->repeated));
    if (*c->at)
        refuse_equation(c, "is malformed, or has more terms than there are operands");
    if (set_of(&labels) & ~c->seen || __builtin_popcountll(set_of(&labels)) != labels.count)
        refuse_equation(c, "has a letter in its result twice, or in no operand");
    return labels;
}

/* ---- One term ---- */

static label_list without_axes(const label_list *labels, uint32_t axes)
{
    label_list rest = {0};

    for (int32_t axis = 0; axis < labels->count; axis++)
        if (!(axes >> axis & 1))
            rest.items[rest.count++] = labels->items[axis];
    return rest;
}

/* An axis of size 1 that broadcasts is as good as none. */
static term drop_broadcasts(const contraction *c, term t)
{
    uint32_t axes = 0;

    for (int32_t axis = 0; axis < t.labels.count; axis++)
        axes |= (uint32_t)(t.value->shape.dims[axis] != c->sizes[t.labels.items[axis]]) << axis;
    return (term){oar__drop_axes(c->graph, t.value, axes), without_axes(&t.labels, axes)};
}

/* Afterwards no label is there twice. */
static term take_diagonals(const contraction *c, term t)
{
    for (int32_t axis = t.labels.count - 1; axis > 0; axis--) {
        const int32_t label = t.labels.items[axis], first = position_of(&t.labels, label);
        if (first == axis)
            continue;

        const oar_value *positions =
            oar__align(c->graph, oar__iota(c->graph, c->sizes[label]), first, t.labels.count);
        const oar_value *diagonal = oar__gather(c->graph, t.value, positions, axis);
        /* NOLINTNEXTLINE(clang-analyzer-core.UndefinedBinaryOperatorResult): ranks are small */
        t = (term){oar__drop_axes(c->graph, diagonal, 1U << axis),
                   without_axes(&t.labels, 1U << axis)};
    }
    return t;
}

static term sum_all_but(const contraction *c, term t, label_set kept)
{
    uint32_t axes = 0;

    for (int32_t axis = 0; axis < t.labels.count; axis++)
        axes |= (uint32_t) !(kept & only(t.labels.items[axis])) << axis;
    return (term){oar__reduce(c->graph, OAR_REDUCE_SUM, t.value, axes, false),
                  without_axes(&t.labels, axes)};
}

static const oar_value *arrange(const contraction *c, const term *t, const label_list *labels)
{
    int64_t order[OAR_MAX_RANK];

    for (int32_t axis = 0; axis < labels->count; axis++)
        order[axis] = position_of(&t->labels, labels->items[axis]);
    return oar__transpose(c->graph, t->value, order, (size_t)labels->count);
}

/* ---- Two terms ---- */

/* The three axes of a batch of matrices. */
typedef struct grouping {
    label_list labels;
    oar_shape matrices;
} grouping;

/* Within each set, the labels keep the order that they have in its term. */
static grouping group(const contraction *c, const label_set sets[3], const term *const terms[3])
{
    grouping groups = {.matrices = {3, {1, 1, 1}}};

    for (int32_t i = 0; i < 3; i++) {
        for (int32_t axis = 0; axis < terms[i]->labels.count; axis++) {
            const int32_t label = terms[i]->labels.items[axis];
            if (sets[i] & only(label)) {
                append(c, &groups.labels, label);
                groups.matrices.dims[i] *= c->sizes[label];
            }
        }
    }
    return groups;
}

static const oar_value *as_matrices(const contraction *c, const term *t, grouping groups)
{
    return oar__reshape(c->graph, arrange(c, t, &groups.labels), &groups.matrices);
}

static bool ends_in(const term *t, label_set set)
{
    return t->labels.count && set & only(t->labels.items[t->labels.count - 1]);
}

static term multiply(const contraction *c, term a, term b, label_set kept)
{
    a = sum_all_but(c, a, kept | set_of(&b.labels));
    b = sum_all_but(c, b, kept | set_of(&a.labels));

    const label_set shared = set_of(&a.labels) & set_of(&b.labels);
    const label_set batch = shared & kept, inner = shared & ~kept;
    const bool is_transposed = ends_in(&b, inner);
    const grouping left =
        group(c, (label_set[]){batch, ~shared, inner}, (const term *[]){&a, &a, &a});
    const grouping right =
        is_transposed
            ? group(c, (label_set[]){batch, ~shared, inner}, (const term *[]){&a, &b, &a})
            : group(c, (label_set[]){batch, inner, ~shared}, (const term *[]){&a, &a, &b});
    const label_list labels =
        group(c, (label_set[]){batch, ~shared, ~shared}, (const term *[]){&a, &a, &b}).labels;

    const oar_value *rows = as_matrices(c, &a, left), *columns = as_matrices(c, &b, right);
    const oar_value *product = oar__matmul(c->graph, rows, columns, false, is_transposed);
    oar_shape shape = {.rank = labels.count};
    for (int32_t axis = 0; axis < labels.count; axis++)
        shape.dims[axis] = c->sizes[labels.items[axis]];
    return (term){oar__reshape(c->graph, product, &shape), labels};
}

const oar_value *oar__einsum(oar_graph *graph, const char *equation,
                             const oar_value *const *operands, size_t count)
{
    contraction c = {.graph = graph, .equation = equation, .at = equation};
    term *terms = OAR_ARRAY(graph, term, count);
    label_set *needed_after = OAR_ARRAY(graph, label_set, count);

    if (!count)
        refuse_equation(&c, "has no operands");
    for (size_t i = 0; i < count; i++) {
        if (i && !skip(&c, ","))
            refuse_equation(&c, "is malformed, or has fewer terms than there are operands");
        terms[i] = read_operand(&c, operands[i]);
    }

    const label_list result = read_result(&c);
    label_set needed = set_of(&result);
    for (size_t i = count; i-- > 0;) {
        terms[i] = take_diagonals(&c, drop_broadcasts(&c, terms[i]));
        needed_after[i] = needed;
        needed |= set_of(&terms[i].labels);
    }

    term product = sum_all_but(&c, terms[0], needed_after[0]);
    for (size_t i = 1; i < count; i++)
        product = multiply(&c, product, terms[i], needed_after[i]);
    return arrange(&c, &product, &result);
}
