/* top_k. Each lane keeps its best k so far in a heap, whose root is the one to beat, so most
 * elements cost one comparison. */
#include "heap.h"
#include "lanes.h"

typedef struct top_k_job {
    const host_call *call;
    host_tensor x, values;
    int64_t *positions;
    host_lanes from, to; /* of x, and of the outputs, whose size is k */
    int64_t reversal;    /* all ones to take the smallest, else 0 */
} top_k_job;

/* The larger k, the fewer lanes go side by side, so that their heaps stay in the cache. */
static host_lanes lanes_of(const oar_shape *shape, int32_t axis, int64_t k)
{
    return host_lanes_along(shape, axis, divide_up(HOST_CHUNK, k));
}

oar_status host_offer_top_k(const oar_request *request, oar_candidate *candidate)
{
    const int32_t axis = request->nodes[0]->attrs.top_k.axis;
    const int64_t k = request->outputs[0]->shape.dims[axis];
    const host_lanes lanes = lanes_of(&request->inputs[0]->shape, axis, k);

    return host_offer_scratch(request, candidate, host_bundle_count(&lanes),
                              lanes.width * k * sizeof(host_entry));
}

static void read_keys(const top_k_job *job, host_wide *keys, int64_t first, int64_t count)
{
    host_widen(keys, host_element(&job->x, first), job->x.dtype, 1, count);
    if (host_wide_dtype(job->x.dtype) == OAR_FLOAT64)
        for (int64_t i = 0; i < count; i++)
            keys[i].integer = host_key_of(keys[i].real);
}

/* Of equal keys the later is the worse, so an entry's tie is its position, negated. */
static inline void consider(host_entry *heap, int64_t k, int64_t key, int64_t position)
{
    const host_entry entry = {key, -position};

    if (position < k)
        heap[position] = entry;
    else if (key > heap[0].key)
        host_heap_replace(heap, k, 0, entry);
    if (position == k - 1)
        host_heap_make(heap, k);
}

/* k = 1 over many short lanes, as in a segmentation map. Whether an element wins cannot be
 * predicted there, so a mask takes the place of the branch. */
static inline void consider_for_first(host_entry *best, int64_t key, int64_t position)
{
    const int64_t wins = -(int64_t)(key > best->key);

    best->key ^= (best->key ^ key) & wins;
    best->tie ^= (best->tie ^ -position) & wins;
}

static void find_best(const top_k_job *job, const host_bundle *bundle, host_entry *heaps)
{
    const int64_t k = job->to.size, lanes = bundle->lanes.count, reversal = job->reversal;
    host_wide keys[HOST_CHUNK];

    for (int64_t first = 0; first < job->from.size; first += bundle->depth) {
        const int64_t depth = smaller(bundle->depth, job->from.size - first);

        read_keys(job, keys, host_bundle_offset(&job->from, bundle, first), depth * lanes);
        if (k == 1 && depth == 1 && first > 0)
            for (int64_t lane = 0; lane < lanes; lane++)
                consider_for_first(&heaps[lane], keys[lane].integer ^ reversal, first);
        else
            for (int64_t lane = 0; lane < lanes; lane++)
                for (int64_t i = 0; i < depth; i++)
                    consider(heaps + lane * k, k, keys[i * lanes + lane].integer ^ reversal,
                             first + i);
    }
}

/* A heap gives up its worst first, so the outputs are filled from the back. */
static void write_best(const top_k_job *job, const host_bundle *bundle, host_entry *heaps)
{
    const int64_t k = job->to.size;

    for (int64_t lane = 0; lane < bundle->lanes.count; lane++)
        for (int64_t left = k; left > 0; left--) {
            const int64_t position = -host_heap_pop(heaps + lane * k, left).tie;
            const int64_t to = host_bundle_offset(&job->to, bundle, left - 1) + lane;

            job->positions[to] = position;
            host_copy_element(&job->values, to, &job->x,
                              host_bundle_offset(&job->from, bundle, position) + lane);
        }
}

static void rank_bundles(void *context, int64_t begin, int64_t end, int32_t thread)
{
    const top_k_job *job = context;
    host_entry *heaps = host_scratch(job->call, thread);

    for (int64_t item = begin; item < end; item++) {
        const host_bundle bundle = host_bundle_at(&job->from, item);
        find_best(job, &bundle, heaps);
        write_best(job, &bundle, heaps);
    }
}

void host_top_k(const host_call *call)
{
    const oar_top_k_attrs *top_k = &call->attrs->top_k;
    const host_tensor x = host_input(call, 0), values = host_output(call, 0);
    const int64_t k = values.shape->dims[top_k->axis];
    top_k_job job = {
        .call = call,
        .x = x,
        .values = values,
        .positions = host_output(call, 1).data,
        .from = lanes_of(x.shape, top_k->axis, k),
        .to = lanes_of(values.shape, top_k->axis, k),
        .reversal = top_k->takes_smallest ? -1 : 0,
    };

    host_parallel(call, host_bundle_count(&job.from), job.from.size * job.from.width, rank_bundles,
                  &job);
}
