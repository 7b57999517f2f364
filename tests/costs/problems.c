/* The solver, through the public calls, against a search of every cover and every set of
 * conversions. Costs are whole numbers, so that sums are exact. */
#include "base/memory.h"
#include "support/tensors.h"
#include "support/test.h"

#include <oarlock/placement.h>

#include <math.h>

#define MAX_OPS 40
#define MAX_READS 8
#define MAX_FORMS 5
#define MAX_CONVERSIONS 9
#define CHARTS 2
#define CANDIDATES_PER_OP 40

/* Tensor 0 is the input, and op i makes tensor i + 1. */
typedef struct drawn {
    oar_problem problem;
    oar_problem_op ops[MAX_OPS];
    oar_problem_tensor tensors[MAX_OPS + 1];
    oar_problem_candidate *candidates;
    oar_chart charts[CHARTS];
    oar_chart_form forms[CHARTS][MAX_FORMS];
    oar_conversion conversions[CHARTS][MAX_CONVERSIONS];
    uint64_t reads[MAX_OPS]; /* a bit for each tensor */
    test_random random;
} drawn;

/* ---- Drawing problems ---- */

static size_t below(drawn *d, size_t count)
{
    return (size_t)test_between(&d->random, 0, (int64_t)count - 1);
}

static double draw_cost(drawn *d, size_t limit, bool may_forbid)
{
    return may_forbid && test_chance(&d->random, 3) ? INFINITY : (double)below(d, limit);
}

/* A ring through all the forms, and some short cuts. A tame chart forbids nothing. */
static void draw_chart(drawn *d, size_t index, bool is_tame)
{
    const size_t count = 3 + below(d, MAX_FORMS - 2);

    for (size_t i = 0; i < count; i++)
        d->forms[index][i] = (oar_chart_form){
            "form", i && !is_tame ? TEST_PICK(&d->random, OAR_FLOAT32, OAR_FLOAT16, OAR_INT8)
                                  : OAR_FLOAT32};
    for (size_t i = 0; i < MAX_CONVERSIONS; i++) {
        oar_conversion *conversion = &d->conversions[index][i];
        conversion->from = i < count ? i : below(d, count);
        conversion->to = conversion->from + 1 + (i < count ? 0 : below(d, count - 1));
        conversion->to -= conversion->to < count ? 0 : count;
        conversion->cost_us = draw_cost(d, 12, !is_tame);
    }
    d->charts[index] =
        (oar_chart){{0}, d->forms[index], d->conversions[index], count, MAX_CONVERSIONS};
}

static oar_use draw_use(drawn *d, size_t tensor)
{
    return (oar_use){tensor, below(d, d->charts[d->tensors[tensor].chart].form_count)};
}

/* `covered` has a bit for each op. A result that only the block reads is not written. */
static void draw_candidate(drawn *d, uint64_t covered, bool is_tame)
{
    size_t *ops = OAR_NEW(test_arena(), size_t, d->problem.op_count);
    oar_use *inputs = OAR_NEW(test_arena(), oar_use, d->problem.tensor_count);
    oar_use *outputs = OAR_NEW(test_arena(), oar_use, d->problem.op_count);
    oar_problem_candidate made = {"place", "kernel", ops, inputs, outputs, 0, 0, 0, 0, 0};
    uint64_t read_inside = 0, read_outside = 0;

    for (size_t op = 0; op < d->problem.op_count; op++) {
        *(covered >> op & 1 ? &read_inside : &read_outside) |= d->reads[op];
        if (covered >> op & 1)
            ops[made.op_count++] = op;
    }
    for (size_t tensor = 0; tensor < d->problem.tensor_count; tensor++) {
        const bool is_own = covered << 1 >> tensor & 1;
        if (!is_own && read_inside >> tensor & 1)
            inputs[made.input_count++] = draw_use(d, tensor);
        if (is_own && (read_outside >> tensor & 1 || d->tensors[tensor].is_output))
            outputs[made.output_count++] = draw_use(d, tensor);
    }
    made.cost_us = draw_cost(d, 25 * made.op_count, !is_tame);
    d->candidates[d->problem.candidate_count++] = made;
}

/* Large problems are tame, and dense. */
static drawn *draw(uint64_t seed, size_t op_count)
{
    const bool is_large = op_count > 10;
    drawn *d = OAR_NEW(test_arena(), drawn, 1);

    d->random = (test_random){seed};
    d->candidates = OAR_NEW(test_arena(), oar_problem_candidate, CANDIDATES_PER_OP * op_count);
    d->problem = (oar_problem){"graph",  d->ops, d->candidates, d->tensors, d->charts,
                               op_count, 0,      op_count + 1,  CHARTS};
    for (size_t i = 0; i < CHARTS; i++)
        draw_chart(d, i, is_large);
    d->tensors[0] = (oar_problem_tensor){.id = "input", .producer = OAR_NO_OP};
    for (size_t op = 0; op < op_count; op++) {
        d->ops[op].id = oar__arena_text(test_arena(), "op%zu", op);
        d->tensors[op + 1] =
            (oar_problem_tensor){.id = d->ops[op].id, .chart = below(d, CHARTS), .producer = op};
        d->tensors[op + 1].is_output = op + 1 == op_count || test_chance(&d->random, 20);
        for (size_t left = is_large ? MAX_READS : 1 + below(d, 2); left; left--)
            d->reads[op] |= UINT64_C(1) << below(d, op + 1);
    }
    for (size_t op = 0; op < op_count; op++) {
        for (size_t left = is_large ? 4 : 1 + below(d, 3); left; left--)
            draw_candidate(d, UINT64_C(1) << op, is_large);

        const uint64_t block = (uint64_t)TEST_PICK(&d->random, 3, 5, 7, 11) << op;
        if (!(block >> op_count) && test_chance(&d->random, 70))
            draw_candidate(d, block, is_large);
    }
    return d;
}

/* ---- Brute force ---- */

enum { SHARES_A_COPY, FORKS, CHAINS, TAKES_A_BLOCK, TRAIT_COUNT };

typedef struct outcome {
    double cost_us;
    bool traits[TRAIT_COUNT];
} outcome;

typedef struct search {
    const oar_problem *problem;
    outcome trees[CHARTS][MAX_FORMS][1 << MAX_FORMS]; /* by chart, source and targets */
    size_t choices[MAX_OPS];
    outcome best;
} search;

static bool regains_precision(const oar_chart *chart, const oar_conversion *step, size_t source)
{
    const oar_dtype from = chart->forms[step->from].dtype;

    return from != chart->forms[step->to].dtype && from != chart->forms[0].dtype &&
           from != chart->forms[source].dtype;
}

/* Notes what one subset of a chart's conversions reaches, at what cost. */
static void try_subset(const oar_chart *chart, size_t source, unsigned subset, bool keeps_rule,
                       outcome *by_targets)
{
    outcome tree = {0};
    unsigned reached = 1u << source;

    for (size_t round = 0; round < chart->form_count; round++) {
        for (size_t i = 0; i < chart->conversion_count; i++) {
            const oar_conversion *step = &chart->conversions[i];
            if (!(subset >> i & 1))
                continue;
            if (keeps_rule && regains_precision(chart, step, source))
                return;
            reached |= (reached >> step->from & 1) << step->to;
            tree.cost_us += round ? 0 : step->cost_us;
            tree.traits[CHAINS] |= step->from != source && step->cost_us > 0;
        }
    }
    for (unsigned targets = 0; targets <= reached; targets++)
        if (!(targets & ~reached) && tree.cost_us < by_targets[targets].cost_us)
            by_targets[targets] = tree;
}

static void add_tensor(const search *s, const size_t *choices, size_t index, outcome *total)
{
    const oar_problem_tensor *tensor = &s->problem->tensors[index];
    size_t source = tensor->producer == OAR_NO_OP ? 0 : MAX_FORMS;
    unsigned targets = tensor->is_output ? 1 : 0, shared = 0;

    for (size_t c = 0; c < s->problem->candidate_count; c++) {
        const oar_problem_candidate *candidate = &s->problem->candidates[c];
        if (choices[candidate->ops[0]] != c)
            continue;
        for (size_t i = 0; i < candidate->output_count; i++)
            if (candidate->outputs[i].tensor == index)
                source = candidate->outputs[i].form;
        for (size_t i = 0; i < candidate->input_count; i++) {
            const unsigned form = (candidate->inputs[i].tensor == index ? 1u : 0u)
                                  << candidate->inputs[i].form;
            shared |= targets & form;
            targets |= form;
        }
    }
    if (!targets)
        return;

    const outcome *tree = &s->trees[tensor->chart][source][targets];
    total->cost_us += tree->cost_us;
    total->traits[CHAINS] |= tree->traits[CHAINS];
    total->traits[SHARES_A_COPY] |= (shared & ~(1u << source)) != 0;
    total->traits[FORKS] |= __builtin_popcount(targets & ~(1u << source)) > 1;
}

static outcome judge(const search *s, const size_t *choices)
{
    outcome total = {0};

    for (size_t op = 0; op < s->problem->op_count; op++) {
        const oar_problem_candidate *chosen = &s->problem->candidates[choices[op]];
        total.cost_us += chosen->ops[0] == op ? chosen->cost_us : 0;
        total.traits[TAKES_A_BLOCK] |= chosen->op_count > 1;
    }
    for (size_t i = 0; i < s->problem->tensor_count; i++)
        add_tensor(s, choices, i, &total);
    return total;
}

static void try_covers(search *s, uint64_t covered)
{
    const size_t next = (size_t)__builtin_ctzll(~covered);

    if (next == s->problem->op_count) {
        const outcome found = judge(s, s->choices);
        s->best = found.cost_us < s->best.cost_us ? found : s->best;
    }
    for (size_t c = 0; c < s->problem->candidate_count; c++) {
        const oar_problem_candidate *candidate = &s->problem->candidates[c];
        uint64_t ops = 0;

        for (size_t i = 0; i < candidate->op_count; i++)
            ops |= UINT64_C(1) << candidate->ops[i];
        if (candidate->ops[0] != next || ops & covered)
            continue;
        for (size_t i = 0; i < candidate->op_count; i++)
            s->choices[candidate->ops[i]] = c;
        try_covers(s, covered | ops);
    }
}

static search begin_search(const oar_problem *problem, bool keeps_rule)
{
    search s = {.problem = problem, .best.cost_us = INFINITY};

    for (size_t c = 0; c < CHARTS; c++) {
        for (size_t source = 0; source < problem->charts[c].form_count; source++) {
            for (size_t targets = 0; targets < 1 << MAX_FORMS; targets++)
                s.trees[c][source][targets].cost_us = INFINITY;
            for (unsigned subset = 0; subset < 1 << MAX_CONVERSIONS; subset++)
                try_subset(&problem->charts[c], source, subset, keeps_rule, s.trees[c][source]);
        }
    }
    return s;
}

/* Solves a problem, and gives the cost on which the library and the search agree. */
static double solve(const search *s, int *is_optimal)
{
    size_t choices[MAX_OPS];
    double cost_us;

    ASSERT_OK(oar_problem_solve(s->problem, choices, is_optimal));
    ASSERT_OK(oar_problem_cost(s->problem, choices, &cost_us));
    ck_assert(cost_us == judge(s, choices).cost_us);
    return cost_us;
}

/* Only problems that have a solution count towards the thousand. */
TEST(the_solver_equals_brute_force_on_a_thousand_problems)
{
    int solved = 0, impossible = 0, bound_by_rule = 0, having[TRAIT_COUNT] = {0};

    for (uint64_t seed = 0; solved < 1000; seed++) {
        const oar_problem *problem = &draw(seed, 3 + seed % 4)->problem;
        search exact = begin_search(problem, true), lax = begin_search(problem, false);
        int is_optimal;

        try_covers(&exact, 0);
        try_covers(&lax, 0);
        ck_assert_msg(solve(&exact, &is_optimal) == exact.best.cost_us && is_optimal, "seed %d",
                      (int)seed);
        ++*(isinf(exact.best.cost_us) ? &impossible : &solved);
        bound_by_rule += isfinite(exact.best.cost_us) && lax.best.cost_us < exact.best.cost_us;
        for (size_t i = 0; i < TRAIT_COUNT; i++)
            having[i] += exact.best.traits[i];
    }
    for (size_t i = 0; i < TRAIT_COUNT; i++)
        ck_assert_msg(having[i] >= 300, "only %d optima have trait %zu", having[i], i);
    ck_assert_int_ge(bound_by_rule, 100);
    ck_assert_int_gt(impossible, 0);
}

/* ---- Blocks that overlap ---- */

/* A chain of units, whose last op also reads the unit's input. Each stretch of a unit is a block,
 * several times over, in forms that are drawn. */
static drawn *draw_units(uint64_t seed, size_t op_count, size_t unit, size_t variants)
{
    drawn *d = draw(seed, op_count);

    d->problem.candidate_count = 0;
    for (size_t op = 0; op < op_count; op++) {
        d->reads[op] =
            UINT64_C(1) << op | (op % unit == unit - 1) * (UINT64_C(1) << (op - op % unit));
        d->tensors[op + 1].is_output = op + 1 == op_count;
    }
    for (size_t op = 0; op < op_count; op++)
        for (size_t length = 1; op % unit + length <= unit; length++)
            for (size_t i = 0; i < variants; i++)
                draw_candidate(d, ((UINT64_C(1) << length) - 1) << op, true);
    return d;
}

TEST(overlapping_blocks_equal_brute_force)
{
    for (uint64_t seed = 0; seed < 60; seed++) {
        search s = begin_search(&draw_units(seed, 6, seed % 2 ? 3 : 6, 3)->problem, true);
        int is_optimal;

        try_covers(&s, 0);
        ck_assert_msg(solve(&s, &is_optimal) == s.best.cost_us && is_optimal, "seed %d", (int)seed);
    }
}

/* Each op has a share, which any candidate that covers it pays, and most pay more. One plan pays
 * just the shares and converts nothing, so their sum is the least cost. */
TEST_EACH(many_overlapping_blocks_are_solved_with_proof, seed, 3)
{
    drawn *d = draw_units((uint64_t)seed, MAX_OPS, 8, 8);
    double shares[MAX_OPS], least = 0;
    size_t planted = 0; /* so many ops have their candidate of that plan */
    int is_optimal;

    for (size_t op = 0; op < MAX_OPS; op++)
        least += shares[op] = draw_cost(d, 100, false);
    for (size_t c = 0; c < d->problem.candidate_count; c++) {
        oar_problem_candidate *made = &d->candidates[c];
        const bool is_planted = made->ops[0] == planted &&
                                (test_chance(&d->random, 5) || (planted + made->op_count) % 8 == 0);

        made->cost_us = is_planted ? 0 : 1 + draw_cost(d, 4, false);
        for (size_t i = 0; i < made->op_count; i++)
            made->cost_us += shares[made->ops[i]];
        if (!is_planted)
            continue;
        planted += made->op_count;
        for (size_t i = 0; i < made->input_count; i++)
            ((oar_use *)made->inputs)[i].form = 0;
        ((oar_use *)made->outputs)->form = 0;
    }

    const search s = begin_search(&d->problem, true);
    ck_assert_uint_eq(planted, MAX_OPS);
    ck_assert_double_eq(solve(&s, &is_optimal), least);
    ck_assert(is_optimal);
}

/* ---- Tangled problems ---- */

/* What it costs if each op takes its cheapest candidate of one op, at `place` unless that is NULL.
 */
static double plain_cost(const search *s, const char *place)
{
    const oar_problem_candidate *candidates = s->problem->candidates;
    size_t choices[MAX_OPS];

    memset(choices, 0xff, sizeof choices);
    for (size_t c = 0; c < s->problem->candidate_count; c++) {
        size_t *choice = &choices[candidates[c].ops[0]];
        if (candidates[c].op_count == 1 && (!place || candidates[c].place == place) &&
            (*choice == SIZE_MAX || candidates[c].cost_us < candidates[*choice].cost_us))
            *choice = c;
    }
    return judge(s, choices).cost_us;
}

TEST_EACH(a_tangled_problem_gets_no_proof_but_does_not_lose_to_the_cheapest_kernels, seed, 3)
{
    const oar_problem *problem = &draw((uint64_t)seed, MAX_OPS)->problem;
    const search s = begin_search(problem, true);
    int is_optimal;

    ck_assert_double_le(solve(&s, &is_optimal), plain_cost(&s, NULL));
    ck_assert(!is_optimal);
}

/* Each op reads all that came before it, as in a DenseNet, and each place has a form of its own. */
TEST_EACH(a_dense_graph_does_not_lose_to_any_one_place, seed, 3)
{
    static const char *const places[] = {"a", "b", "c", "d"};
    drawn *d = draw((uint64_t)seed, MAX_OPS);
    int is_optimal;

    d->problem.candidate_count = 0;
    for (size_t op = 0; op < MAX_OPS; op++)
        d->reads[op] = (UINT64_C(2) << op) - 1;
    for (size_t i = 0; i < MAX_OPS * OAR_LENGTH(places); i++) {
        const size_t place = i % OAR_LENGTH(places);
        oar_problem_candidate *made = &d->candidates[i];

        draw_candidate(d, UINT64_C(1) << i / OAR_LENGTH(places), true);
        made->place = places[place];
        for (size_t j = 0; j < made->input_count + made->output_count; j++) {
            oar_use *use = (oar_use *)(j < made->input_count ? &made->inputs[j] : made->outputs);
            use->form = place % d->charts[d->tensors[use->tensor].chart].form_count;
        }
    }

    const search s = begin_search(&d->problem, true);
    const double cost_us = solve(&s, &is_optimal);
    for (size_t place = 0; place < OAR_LENGTH(places); place++)
        ck_assert_double_le(cost_us, plain_cost(&s, places[place]));
    ck_assert(!is_optimal);
}

/* ---- Problems that are written out ---- */

TEST(charts_may_share_their_lists)
{
    static const oar_chart_form forms[] = {{"host", OAR_FLOAT32}, {"device", OAR_FLOAT32}};
    static const oar_conversion conversions[] = {{0, 1, "", "", 7, 0}, {0, 1, "", "", 2, 0}};
    const oar_chart charts[] = {{{0}, forms, conversions, 2, 1}, {{0}, forms, conversions, 2, 2}};
    const oar_problem_tensor inputs[] = {{.chart = 0, .producer = OAR_NO_OP},
                                         {.chart = 1, .producer = OAR_NO_OP}};
    const oar_problem_candidate reader = {.ops = &(size_t){0},
                                          .op_count = 1,
                                          .inputs = (oar_use[]){{0, 1}, {1, 1}},
                                          .input_count = 2};
    const oar_problem problem = {
        "", &(oar_problem_op){.id = "op"}, &reader, inputs, charts, 1, 1, 2, 2};
    double cost_us;

    ASSERT_OK(oar_problem_cost(&problem, &(size_t){0}, &cost_us));
    ck_assert_double_eq(cost_us, 7 + 2);
}

/* Each op reads the input, for 3 on the host or 2 on a device, which an upload of 100 reaches. A
 * region of them all costs 1 for each. */
TEST_EACH(a_very_wide_problem_is_solved_with_proof, has_region, 2)
{
    enum { WIDTH = 50000 };
    static const oar_chart_form forms[] = {{"host", OAR_FLOAT32}, {"device", OAR_FLOAT32}};
    const oar_chart chart = {{0}, forms, &(oar_conversion){0, 1, "", "", 100, 0}, 2, 1};
    const oar_use reads[] = {{WIDTH, 0}, {WIDTH, 1}};
    oar_problem_tensor *tensors = OAR_NEW(test_arena(), oar_problem_tensor, WIDTH + 1);
    oar_problem_candidate *candidates = OAR_NEW(test_arena(), oar_problem_candidate, 2 * WIDTH + 1);
    oar_use *writes = OAR_NEW(test_arena(), oar_use, WIDTH);
    size_t *ops = OAR_NEW(test_arena(), size_t, WIDTH), count = 0;
    size_t *choices = OAR_NEW(test_arena(), size_t, WIDTH);
    double cost_us;
    int is_optimal;

    tensors[WIDTH].producer = OAR_NO_OP;
    for (size_t op = 0; op < WIDTH; op++) {
        ops[op] = writes[op].tensor = tensors[op].producer = op;
        for (size_t form = 0; form < 2; form++)
            candidates[count++] = (oar_problem_candidate){
                "", "", &ops[op], &reads[form], &writes[op], 1, 1, 1, form ? 2 : 3, 0};
    }
    if (has_region)
        candidates[count++] =
            (oar_problem_candidate){"", "", ops, reads, writes, WIDTH, 1, WIDTH, WIDTH, 0};

    const oar_problem problem = {"",         OAR_NEW(test_arena(), oar_problem_op, WIDTH),
                                 candidates, tensors,
                                 &chart,     WIDTH,
                                 count,      WIDTH + 1,
                                 1};
    ASSERT_OK(oar_problem_solve(&problem, choices, &is_optimal));
    ASSERT_OK(oar_problem_cost(&problem, choices, &cost_us));
    ck_assert_double_eq(cost_us, has_region ? WIDTH : 100 + 2 * WIDTH);
    ck_assert(is_optimal);
}

#define ASSERT_REFUSED(change, status, words)                                                      \
    do {                                                                                           \
        drawn *d = draw(1, 4);                                                                     \
        change;                                                                                    \
        ASSERT_FAILS(oar_problem_solve(&d->problem, (size_t[4]){0}, NULL), status, words);         \
    } while (0)

TEST(a_bad_problem_is_refused)
{
    static const size_t falling[] = {1, 0}, absent[] = {4};
    static const oar_use no_tensor[] = {{5, 0}}, no_form[] = {{0, MAX_FORMS}};
    const oar_status bad = OAR_BAD_ARGUMENT;

    ASSERT_REFUSED(d->charts[1].form_count = 0, bad, "chart 1: it has 0 forms");
    ASSERT_REFUSED(d->charts[1].form_count = OAR_MAX_FORMS + 1, bad, "65 forms");
    ASSERT_REFUSED(d->conversions[0][2].to = 9, bad, "no form 9");
    ASSERT_REFUSED(d->conversions[0][2].cost_us = -1, bad, "negative");
    ASSERT_REFUSED(d->tensors[2].chart = CHARTS, bad, "tensor 2: there is no chart 2");
    ASSERT_REFUSED(d->tensors[2].producer = 4, bad, "no op 4");
    ASSERT_REFUSED(d->candidates[0].cost_us = NAN, bad, "candidate 0: the cost");
    ASSERT_REFUSED(d->candidates[0].op_count = 0, bad, "covers no op");
    ASSERT_REFUSED(d->candidates[0].ops = absent, bad, "no op 4");
    ASSERT_REFUSED((d->candidates[0].ops = falling, d->candidates[0].op_count = 2), bad, "rising");
    ASSERT_REFUSED(d->candidates[0].inputs = no_tensor, bad, "no tensor 5");
    ASSERT_REFUSED(d->candidates[0].inputs = no_form, bad, "no form 5");
    ASSERT_REFUSED(d->problem.candidate_count = 1, OAR_UNSUPPORTED, "no candidate covers 'op1'");
    ASSERT_FAILS(oar_problem_solve(NULL, &(size_t){0}, NULL), bad, "problem");
}
