/* Decides where each tensor lies: which ones share storage, how long that lives, and in which area.
 *
 * Steps count from 1 here: inputs are alive from step 0, and outputs until one past the last. */
#include "base/memory.h"
#include "plan/packing.h"
#include "plan/planner.h"

#define NO_AREA SIZE_MAX
#define DEVICE_ALIGNMENT 256

static size_t end_of_run(const oar_plan *plan)
{
    return plan->steps.count + 1;
}

static bool same_storage(const oar_copy *a, const oar_copy *b)
{
    return a->form.device == b->form.device && a->storage.kind == b->storage.kind &&
           a->storage.width == b->storage.width && a->storage.height == b->storage.height;
}

/* ---- Slices and concats that need no copy ---- */

/* The node of a step that runs one `op` in host memory, with all its tensors in one form. */
static const oar_node *plain_move(const oar_plan *plan, const oar_step *step, oar_op op)
{
    const oar_option *option = step->work.option;
    const oar_copy *result = step->outputs[0];

    if (plan->reuse == OAR_REUSE_NONE || !option || oar__is_view(step) || option->node_count != 1 ||
        option->candidate.nodes[0]->op != op || result->form.device ||
        result->form.dtype != result->value->dtype)
        return NULL;

    const oar_node *node = option->candidate.nodes[0];
    if (step->input_count != node->input_count)
        return NULL;
    for (uint32_t i = 0; i < step->input_count; i++)
        if (!step->inputs[i] || step->inputs[i]->value != node->inputs[i] ||
            oar__is_constant(step->inputs[i]->owner) ||
            !oar__same_form(step->inputs[i]->form, result->form))
            return NULL;
    return node;
}

/* Whether a box of `size` is one run of a tensor's elements. If so, and if it has its corner at
 * `starts`, `first` gets the run's first element. */
static bool is_one_run(const oar_copy *tensor, const oar_shape *size, const int64_t *starts,
                       int64_t *first)
{
    const oar_shape *whole = &tensor->value->shape;
    const bool is_nhwc = tensor->form.layout == OAR_LAYOUT_NHWC && whole->rank > 2;
    bool has_spread = false;

    *first = 0;
    for (int32_t i = 0; i < whole->rank; i++) {
        const int32_t axis = !is_nhwc || i == 0 ? i : i == whole->rank - 1 ? 1 : i + 1;

        if (has_spread && size->dims[axis] != whole->dims[axis])
            return false;
        has_spread |= size->dims[axis] > 1;
        *first = *first * whole->dims[axis] + starts[axis];
    }
    return true;
}

static void mark_in_place(oar_step *step)
{
    step->is_in_place = true;
    step->report.kernel = "in_place";
}

static void slice_in_place(const oar_plan *plan, oar_step *step)
{
    const oar_node *node = plain_move(plan, step, OAR_OP_SLICE);
    oar_copy *result = step->outputs[0];
    int64_t first;

    if (!node || node->outputs[0]->is_output ||
        !is_one_run(step->inputs[0], &result->value->shape, node->attrs.slice.starts, &first))
        return;
    for (int32_t axis = 0; axis < result->value->shape.rank; axis++)
        if (result->value->shape.dims[axis] > 1 && node->attrs.slice.steps[axis] != 1)
            return;
    result->inset = (uint64_t)first * oar_dtype_size(result->form.dtype);
    mark_in_place(step);
}

/* A part can be written into the result if it has working memory to itself, which dies here. */
static bool may_house(const oar_copy *result, const oar_copy *part, size_t at)
{
    const oar_copy *owner = oar__owner(part);
    int64_t first;

    return owner->area == NO_AREA && owner->last_step == at && !owner->houses_parts &&
           same_storage(owner, part) &&
           is_one_run(result, &part->value->shape, (int64_t[OAR_MAX_RANK]){0}, &first);
}

static void concat_in_place(oar_planner *planner, oar_step *step, size_t at)
{
    oar_copy *result = step->outputs[0];
    uint64_t inset = 0;
    oar_map seen = {0};

    if (!plain_move(planner->plan, step, OAR_OP_CONCAT) || result->owner != result ||
        result->area != NO_AREA)
        return;
    for (uint32_t i = 0; i < step->input_count; i++) {
        oar_copy *owner = oar__owner(step->inputs[i]);
        const oar_key key = oar__hash(&owner, sizeof owner);

        if (!may_house(result, step->inputs[i], at) || oar__map_find(&seen, key))
            return;
        oar__require_memory(planner, oar__map_put(&planner->scratch, &seen, key, owner));
    }

    for (uint32_t i = 0; i < step->input_count; i++) {
        oar_copy *owner = oar__owner(step->inputs[i]);

        owner->owner = result;
        owner->inset = inset;
        inset += owner->storage.width;
        result->first_step = OAR_MIN(result->first_step, owner->first_step);
    }
    result->houses_parts = true;
    mark_in_place(step);
}

/* ---- Owners and their lives ---- */

static void find_lives(oar_planner *planner)
{
    const oar_plan *plan = planner->plan;

    for (size_t at = 1; at <= plan->steps.count; at++) {
        oar_step *step = &plan->steps.items[at - 1];

        slice_in_place(plan, step);
        if (oar__is_view(step)) {
            step->outputs[0]->owner = step->inputs[0]->owner;
            step->outputs[0]->inset += step->inputs[0]->inset;
        }
        for (uint32_t i = 0; i < step->output_count; i++)
            if (step->outputs[i])
                step->outputs[i]->first_step = step->outputs[i]->last_step = at;
        for (uint32_t i = 0; i < step->input_count; i++)
            if (step->inputs[i])
                step->inputs[i]->owner->last_step = at;
        if (step->scratch)
            step->scratch->first_step = step->scratch->last_step = at;
    }
    for (size_t i = 0; i < planner->graph->outputs.count; i++)
        plan->outputs[i]->owner->last_step = end_of_run(plan);
}

static size_t add_area(oar_planner *planner, oar_device *device, oar_storage storage)
{
    OAR_KEEP(planner, planner->plan->areas, (oar_area){device, storage});
    return planner->plan->areas.count - 1;
}

static void place_ports(oar_planner *planner)
{
    const oar_plan *plan = planner->plan;

    for (size_t i = 0; i < planner->graph->inputs.count; i++) {
        plan->inputs[i]->area =
            add_area(planner, plan->inputs[i]->form.device, plan->inputs[i]->storage);
        if (plan->reuse != OAR_REUSE_ALL || plan->inputs[i]->form.device ||
            i >= plan->graph.inputs.count - plan->graph.lasting_inputs)
            plan->inputs[i]->last_step = end_of_run(plan);
    }
    for (size_t i = 0; i < planner->graph->outputs.count; i++) {
        oar_copy *owner = plan->outputs[i]->owner;
        const size_t area =
            add_area(planner, plan->outputs[i]->form.device, plan->outputs[i]->storage);
        if (owner->area == NO_AREA && same_storage(owner, plan->outputs[i]))
            owner->area = area;
    }
}

/* An input's storage can be overwritten if it dies here, and the step reads it in no other role,
 * nor a mere slice of it. */
static bool may_overwrite(const oar_step *step, size_t at, uint32_t input)
{
    const uint32_t allowed = step->work.option->candidate.in_place;
    const oar_copy *owner = oar__owner(step->inputs[input]);

    for (uint32_t i = 0; i < step->input_count; i++)
        if (step->inputs[i] && oar__owner(step->inputs[i]) == owner &&
            (i >= 32 || !(allowed >> i & 1) || !same_storage(step->inputs[i], owner)))
            return false;
    return owner->last_step == at && !oar__is_constant(owner) &&
           same_storage(step->inputs[input], step->outputs[0]);
}

static void write_in_place(oar_plan *plan)
{
    for (size_t at = 1; at <= plan->steps.count; at++) {
        const oar_step *step = &plan->steps.items[at - 1];
        oar_copy *result = step->outputs[0];
        if (!step->work.option || !step->work.option->candidate.in_place ||
            result->owner != result || result->area != NO_AREA)
            continue;

        for (uint32_t i = 0; i < step->input_count; i++) {
            if (step->inputs[i] && may_overwrite(step, at, i)) {
                result->owner = oar__owner(step->inputs[i]);
                result->owner->last_step = result->last_step;
                break;
            }
        }
    }
}

/* ---- Working memory ---- */

/* The owners that can share: those of one kind in one memory. */
typedef struct pool {
    oar_device *device;
    int32_t kind;
    OAR_LIST(oar_copy *) owners;
    OAR_LIST(oar_tenant) tenants; /* the owners', then any fixed ones */
} pool;

static void add_tenant(oar_planner *planner, pool *p, oar_copy *owner)
{
    oar_tenant tenant = {
        .storage = owner->storage, .first = owner->first_step, .last = owner->last_step};

    if (p->kind == OAR_STORAGE_LINEAR)
        tenant.storage.width =
            oar__round_up(tenant.storage.width, p->device ? DEVICE_ALIGNMENT : OAR_ALIGNMENT);
    OAR_PUSH(planner, p->owners, owner);
    OAR_PUSH(planner, p->tenants, tenant);
}

/* Puts the inputs below the host's range, so that dead ones are gaps like any other. A fence after
 * each keeps a tensor from lying across two. Returns where the range itself starts. */
static uint64_t lend_inputs(oar_planner *planner, pool *p)
{
    const oar_plan *plan = planner->plan;
    uint64_t start = 0;

    for (size_t i = 0; i < planner->graph->inputs.count; i++) {
        const uint64_t width = oar__round_up(plan->inputs[i]->storage.width, OAR_ALIGNMENT);
        const oar_tenant input = {oar__linear_storage(width), 0, plan->inputs[i]->last_step, true,
                                  start};
        const oar_tenant fence = {oar__linear_storage(OAR_ALIGNMENT), 0, end_of_run(plan), true,
                                  start + width};
        OAR_PUSH(planner, p->tenants, input);
        OAR_PUSH(planner, p->tenants, fence);
        start += width + OAR_ALIGNMENT;
    }
    return start;
}

/* A tenant that found room in an input is fixed from here on, and is not working memory. */
static void move_into_input(const pool *p, size_t owner)
{
    const oar_tenant *inputs = p->tenants.items + p->owners.count; /* every other one is a fence */
    oar_tenant *tenant = &p->tenants.items[owner];
    size_t input = 0;

    while (tenant->position > inputs[2 * input + 1].position)
        input++;
    p->owners.items[owner]->area = input;
    p->owners.items[owner]->offset = tenant->position - inputs[2 * input].position;
    tenant->is_fixed = true;
}

static uint64_t lay_out_linear(oar_planner *planner, pool *p)
{
    const oar_reuse reuse = planner->plan->reuse;
    const uint64_t start = reuse == OAR_REUSE_ALL && !p->device ? lend_inputs(planner, p) : 0;
    uint64_t end = 0;

    if (reuse == OAR_REUSE_NONE) {
        for (size_t i = 0; i < p->tenants.count; i++) {
            p->tenants.items[i].position = end;
            end += p->tenants.items[i].storage.width;
        }
    } else {
        oar__require(planner->graph,
                     oar__pack_linear(&planner->scratch, p->tenants.items, p->tenants.count, &end));
    }

    const size_t area = add_area(planner, p->device, oar__linear_storage(end - start));
    for (size_t i = 0; i < p->owners.count; i++) {
        if (p->tenants.items[i].position < start) {
            move_into_input(p, i);
        } else {
            p->owners.items[i]->area = area;
            p->owners.items[i]->offset = p->tenants.items[i].position - start;
        }
    }
    return end - start;
}

static uint64_t lay_out_blocks(oar_planner *planner, pool *p)
{
    const size_t first_area = planner->plan->areas.count;
    size_t block_count = p->tenants.count;
    oar_storage *blocks = OAR_SCRATCH(planner, oar_storage, block_count);
    uint64_t bytes = 0;

    if (planner->plan->reuse == OAR_REUSE_NONE) {
        for (size_t i = 0; i < block_count; i++) {
            p->tenants.items[i].position = i;
            blocks[i] = p->tenants.items[i].storage;
        }
    } else {
        oar__require(planner->graph, oar__pack_blocks(&planner->scratch, p->tenants.items,
                                                      p->tenants.count, blocks, &block_count));
    }

    for (size_t i = 0; i < block_count; i++) {
        add_area(planner, p->device, blocks[i]);
        bytes += oar__storage_bytes(&blocks[i]);
    }
    for (size_t i = 0; i < p->owners.count; i++)
        p->owners.items[i]->area = first_area + p->tenants.items[i].position;
    return bytes;
}

static bool needs_room(const oar_copy *copy)
{
    return copy->owner == copy && copy->area == NO_AREA;
}

/* Lays out the pool that the copy at `first` is the first of. */
static void lay_out_pool(oar_planner *planner, size_t first)
{
    oar_plan *plan = planner->plan;
    pool p = {.device = plan->copies.items[first]->form.device,
              .kind = plan->copies.items[first]->storage.kind};
    const bool is_linear = p.kind == OAR_STORAGE_LINEAR;
    oar_memory_report *report = is_linear ? &plan->buffers : &plan->images;
    uint64_t live;

    for (size_t i = first; i < plan->copies.count; i++) {
        oar_copy *copy = plan->copies.items[i];
        if (needs_room(copy) && copy->form.device == p.device && copy->storage.kind == p.kind)
            add_tenant(planner, &p, copy);
    }
    report->bytes += is_linear ? lay_out_linear(planner, &p) : lay_out_blocks(planner, &p);
    oar__require(planner->graph,
                 oar__largest_live_set(&planner->scratch, p.tenants.items, p.tenants.count, &live));
    report->largest_live_set += live;
}

void oar__lay_out_memory(oar_planner *planner)
{
    oar_plan *plan = planner->plan;

    for (size_t i = 0; i < plan->copies.count; i++)
        if (!oar__is_constant(plan->copies.items[i]))
            plan->copies.items[i]->area = NO_AREA;

    find_lives(planner);
    place_ports(planner);
    if (planner->plan->reuse != OAR_REUSE_NONE)
        write_in_place(plan);
    for (size_t at = 1; at <= plan->steps.count; at++)
        concat_in_place(planner, &plan->steps.items[at - 1], at);
    for (size_t i = 0; i < plan->copies.count; i++)
        if (needs_room(plan->copies.items[i]))
            lay_out_pool(planner, i);
}
