/* suppress. Corners are whole numbers, so an overlap is the same in any precision. */
#include "host/cases.h"

#define MAX_BOXES 150

static float overlap(const float *a, const float *b, float offset)
{
    float shared = 1, area_a = 1, area_b = 1;

    for (int axis = 0; axis < 2; axis++) {
        const float side = fminf(a[2 + axis], b[2 + axis]) - fmaxf(a[axis], b[axis]);
        if (side < 0 || side + offset == 0)
            return 0;
        shared *= side + offset;
        area_a *= a[2 + axis] - a[axis] + offset;
        area_b *= b[2 + axis] - b[axis] + offset;
    }
    return shared / (area_a + area_b - shared);
}

/* Lists the candidates by inserting each behind those that score as well. */
static int64_t line_up(const oar_suppress_attrs *suppress, const float *scores, int64_t count,
                       int64_t *order)
{
    int64_t listed = 0;

    for (int64_t box = 0; box < count; box++) {
        if (scores[box] <= suppress->score_threshold)
            continue;
        int64_t at = listed++;
        for (; at > 0 && scores[order[at - 1]] < scores[box]; at--)
            order[at] = order[at - 1];
        order[at] = box;
    }
    return OAR_MIN(listed, suppress->candidate_limit);
}

/* What each candidate's score is multiplied by; for greedy, 1 or 0. */
static void find_decays(const oar_suppress_attrs *suppress, const float *boxes,
                        const int64_t *order, int64_t count, double *decays)
{
    double most[MAX_BOXES] = {0};
    float threshold = suppress->threshold;

    for (int64_t i = 0; i < count; i++) {
        decays[i] = 1;
        for (int64_t j = 0; j < i; j++) {
            const double o =
                overlap(boxes + 4 * order[i], boxes + 4 * order[j], suppress->side_offset);
            const double by_kind[] = {
                [OAR_SUPPRESS_GREEDY] = decays[j] == 0 || o <= threshold,
                [OAR_SUPPRESS_MATRIX_LINEAR] = (1 - o) / (1 - most[j]),
                [OAR_SUPPRESS_MATRIX_GAUSSIAN] = exp((most[j] * most[j] - o * o) * suppress->sigma),
            };
            decays[i] = fmin(decays[i], by_kind[suppress->kind]);
            most[i] = fmax(most[i], o);
        }
        threshold *= decays[i] == 1 && threshold > 0.5f ? suppress->eta : 1;
    }
}

static void check_class(const op_case *one, int64_t item, oar_tensor kept_scores,
                        oar_tensor positions)
{
    const oar_suppress_attrs *suppress = &one->attrs.suppress;
    const int64_t count = one->inputs[1].shape.dims[2], room = one->shape.dims[2];
    const float *boxes = (const float *)one->inputs[0].data + item / one->shape.dims[1] * count * 4;
    const float *scores = (const float *)one->inputs[1].data + item * count;
    const double least = suppress->kind == OAR_SUPPRESS_GREEDY ? 0 : suppress->threshold;
    int64_t order[MAX_BOXES] = {0}, next = 0;
    double decays[MAX_BOXES] = {0};
    const int64_t candidates = line_up(suppress, scores, count, order);

    ck_assert_ptr_nonnull(boxes);
    find_decays(suppress, boxes, order, candidates, decays);
    for (int64_t at = item * room; at < (item + 1) * room; at++, next++) {
        while (next < candidates && scores[order[next]] * decays[next] <= least)
            next++;

        const int64_t position = next < candidates ? order[next] : -1;
        const double score = position < 0 ? -INFINITY : scores[position] * decays[next];
        const double given = test_element(kept_scores, at);
        if (test_element(positions, at) != (double)position ||
            !(given == score || fabs(given - score) < 1e-4))
            ck_abort_msg("result %d is box %g with %g, and not box %d with %g", (int)at,
                         test_element(positions, at), given, (int)position, score);
    }
}

TEST_EACH(suppress_agrees_with_comparing_every_pair, kind, OAR_SUPPRESS_COUNT)
{
    test_random random = {kind};

    for (int i = 0; i < case_count() / 2; i++) {
        const int64_t classes = i % 16 ? 3 : 120;
        const int64_t count = i % 16 ? test_between(&random, 1, MAX_BOXES) : MAX_BOXES;
        const int32_t limit = (int32_t)test_between(&random, 1, count);
        const int64_t room = test_between(&random, 1, limit);
        const oar_tensor boxes = whole_numbers(&random, OAR_FLOAT32, TEST_SHAPE(2, count, 4), 0, 7);
        const oar_tensor scores =
            whole_numbers(&random, OAR_FLOAT32, TEST_SHAPE(2, classes, count), 0, 20);
        const float threshold = kind == OAR_SUPPRESS_GREEDY ? 0.25f * (float)(i % 4) : 4.3217f;
        const op_case one = {
            OAR_OP_SUPPRESS,
            {.suppress = {kind, limit, 3, threshold, (float)(i / 4 % 2), i % 3 ? 1 : 0.9f, 2}},
            {boxes, scores},
            .shape = TEST_SHAPE(2, classes, room)};

        for (int64_t at = 0; at < oar_shape_count(&boxes.shape); at++)
            if (at % 4 >= 2) /* from a side, which may be negative, to a corner */
                test_set_element(boxes, at,
                                 test_element(boxes, at - 2) + test_element(boxes, at) - 1);

        const oar_tensor kept_scores = run_case(&one), positions = run_output(&one, 1);
        for (int64_t item = 0; item < 2 * classes; item++)
            check_class(&one, item, kept_scores, positions);
    }
}

TEST(a_nan_score_is_no_candidate_and_a_box_without_area_overlaps_none)
{
    const oar_tensor boxes = FLOATS(0, 0, 2, 2, 1, 1, 1, 1, 1, 1, 1, 1, 0, 0, 2, 2, 0, 0, 2, 2);
    const op_case one = {OAR_OP_SUPPRESS,
                         {.suppress = {OAR_SUPPRESS_GREEDY, 5, -INFINITY, .eta = 1}},
                         {shaped(boxes, TEST_SHAPE(1, 5, 4)),
                          shaped(FLOATS(NAN, -1, -1, -3, -2), TEST_SHAPE(1, 1, 5))},
                         .shape = TEST_SHAPE(1, 1, 4)};

    assert_elements(run_case(&one), FLOATS(-1, -1, -2, -INFINITY));
    assert_elements(run_output(&one, 1), INT64S(1, 2, 4, -1));
}
