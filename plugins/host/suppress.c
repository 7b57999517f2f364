/* suppress, one class of one image at a time.
 *
 * The candidates wait in a heap, so they are put in order only until enough have survived. */
#include "heap.h"

typedef struct box {
    float x1, y1, x2, y2;
} box;

/* Boxes that later candidates are compared with. They lie side by side, which lets the compiler
 * vectorise that. Places that are not yet taken repeat the last box. */
#define GROUP 8

typedef struct rivals {
    float x1[GROUP], y1[GROUP], x2[GROUP], y2[GROUP];
    float most_overlap[GROUP]; /* with those before it */
} rivals;

/* The suppression of one class so far. */
typedef struct contest {
    const oar_suppress_attrs *suppress;
    rivals *groups;
    int64_t rival_count;
    float threshold;
} contest;

oar_status host_offer_suppress(const oar_request *request, oar_candidate *candidate)
{
    const oar_shape *scores = &request->inputs[1]->shape;
    const int64_t limit = request->nodes[0]->attrs.suppress.candidate_limit;

    return host_offer_scratch(request, candidate, oar_shape_product(scores, 0, 2),
                              scores->dims[2] * sizeof(host_entry) +
                                  divide_up(limit, GROUP) * sizeof(rivals));
}

/* ---- Overlap ---- */

static inline float area_of(box a, float side_offset)
{
    return (a.x2 - a.x1 + side_offset) * (a.y2 - a.y1 + side_offset);
}

static inline float overlap_of(box a, box b, float side_offset)
{
    const box common = {HOST_AT_LEAST(a.x1, b.x1), HOST_AT_LEAST(a.y1, b.y1),
                        HOST_AT_MOST(a.x2, b.x2), HOST_AT_MOST(a.y2, b.y2)};
    const bool is_apart = (common.x2 < common.x1) | (common.y2 < common.y1);
    const float shared = area_of(common, side_offset);
    const float ratio = shared / (area_of(a, side_offset) + area_of(b, side_offset) - shared);

    return (isnan(ratio) | is_apart) ? 0 : ratio;
}

static inline box rival_at(const rivals *group, int64_t i)
{
    return (box){group->x1[i], group->y1[i], group->x2[i], group->y2[i]};
}

static void add_rival(contest *state, box added, float most_overlap)
{
    rivals *group = &state->groups[state->rival_count / GROUP];

    for (int64_t i = state->rival_count++ % GROUP; i < GROUP; i++) {
        group->x1[i] = added.x1;
        group->y1[i] = added.y1;
        group->x2[i] = added.x2;
        group->y2[i] = added.y2;
        group->most_overlap[i] = most_overlap;
    }
}

/* ---- The kinds. Each says whether the next candidate survives, and may lower its score. ---- */

static bool survives_greedy(contest *state, box candidate)
{
    const oar_suppress_attrs *suppress = state->suppress;

    for (int64_t first = 0; first < state->rival_count; first += GROUP) {
        const rivals *group = &state->groups[first / GROUP];
        float overlaps[GROUP];
        int beaten = 0;

        for (int i = 0; i < GROUP; i++)
            overlaps[i] = overlap_of(candidate, rival_at(group, i), suppress->side_offset);
        for (int i = 0; i < GROUP; i++)
            beaten |= overlaps[i] > state->threshold;
        if (beaten)
            return false;
    }

    add_rival(state, candidate, 0);
    if (suppress->eta < 1 && state->threshold > 0.5f)
        state->threshold *= suppress->eta;
    return true;
}

static bool survives_matrix(contest *state, box candidate, float *score)
{
    const oar_suppress_attrs *suppress = state->suppress;
    float least_decay = 1, most_overlap = 0;

    for (int64_t i = 0; i < state->rival_count; i++) {
        const rivals *group = &state->groups[i / GROUP];
        const float o = overlap_of(candidate, rival_at(group, i % GROUP), suppress->side_offset);
        const float m = group->most_overlap[i % GROUP];
        const float decay = suppress->kind == OAR_SUPPRESS_MATRIX_LINEAR
                                ? (1 - o) / (1 - m)
                                : expf((m * m - o * o) * suppress->sigma);

        least_decay = HOST_AT_MOST(least_decay, decay);
        most_overlap = HOST_AT_LEAST(most_overlap, o);
    }

    add_rival(state, candidate, most_overlap);
    *score *= least_decay;
    return *score > state->threshold;
}

/* ---- The op ---- */

/* Makes a heap of the boxes that score above `threshold`, with the best at its root. */
static int64_t line_up(host_entry *heap, const float *scores, int64_t count, float threshold)
{
    int64_t waiting = 0;

    for (int64_t i = 0; i < count; i++)
        if (scores[i] > threshold)
            heap[waiting++] = (host_entry){~host_key_of(scores[i]), i};
    host_heap_make(heap, waiting);
    return waiting;
}

/* `item` counts the classes on through the images. */
static void suppress_class(const host_call *call, int64_t item, host_entry *heap)
{
    const oar_suppress_attrs *suppress = &call->attrs->suppress;
    const oar_shape *shape = host_input(call, 1).shape;
    const int64_t count = shape->dims[2], room = host_output(call, 0).shape->dims[2];
    const box *boxes = (const box *)host_input(call, 0).data + item / shape->dims[1] * count;
    const float *scores = (const float *)host_input(call, 1).data + item * count;
    float *kept_scores = (float *)host_output(call, 0).data + item * room;
    int64_t *kept_positions = (int64_t *)host_output(call, 1).data + item * room;

    contest state = {suppress, (rivals *)(heap + count), 0, suppress->threshold};
    const int64_t waiting = line_up(heap, scores, count, suppress->score_threshold);
    int64_t kept = 0;

    for (int64_t i = 0; i < smaller(waiting, suppress->candidate_limit) && kept < room; i++) {
        const int64_t position = host_heap_pop(heap, waiting - i).tie;

        kept_positions[kept] = position;
        kept_scores[kept] = scores[position];
        kept += suppress->kind == OAR_SUPPRESS_GREEDY
                    ? survives_greedy(&state, boxes[position])
                    : survives_matrix(&state, boxes[position], &kept_scores[kept]);
    }
    for (; kept < room; kept++) {
        kept_positions[kept] = -1;
        kept_scores[kept] = -INFINITY;
    }
}

static void suppress_classes(void *context, int64_t begin, int64_t end, int32_t thread)
{
    for (int64_t item = begin; item < end; item++)
        suppress_class(context, item, host_scratch(context, thread));
}

void host_suppress(const host_call *call)
{
    const oar_shape *scores = host_input(call, 1).shape;

    host_parallel(call, oar_shape_product(scores, 0, 2), scores->dims[2], suppress_classes,
                  (void *)call);
}
