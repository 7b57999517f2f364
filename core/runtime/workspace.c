/* A plan's areas of one kind in one memory are neighbours, and take that kind's blocks in order. */
#include "runtime/workspace.h"

#include "base/budget.h"
#include "base/memory.h"
#include "base/status.h"

typedef struct oar_block {
    struct oar_block *next;
    oar_area area;
    void *base; /* NULL after a failure to grow */
} oar_block;

static bool is_same_kind(const oar_area *a, const oar_area *b)
{
    return a->device == b->device && a->storage.kind == b->storage.kind;
}

/* The link to the block for area `index`, given the link for the area before it. */
static oar_block **find_block(oar_workspace *workspace, const oar_plan *plan, size_t index,
                              oar_block **previous)
{
    const oar_area *area = &plan->areas.items[index];
    oar_block **link = &workspace->blocks;

    if (previous && is_same_kind(area, area - 1))
        link = *previous ? &(*previous)->next : previous;
    while (*link && !is_same_kind(&(*link)->area, area))
        link = &(*link)->next;
    return link;
}

static bool fits(const oar_block *block, const oar_area *area)
{
    return block->base && block->area.storage.width >= area->storage.width &&
           block->area.storage.height >= area->storage.height;
}

bool oar__keeps_device_blocks(oar_workspace *workspace, const oar_plan *plan)
{
    oar_block **link = NULL;

    for (size_t i = oar__port_count(plan); i < plan->areas.count; i++) {
        link = find_block(workspace, plan, i, link);
        if (*link && (*link)->area.device && !fits(*link, &plan->areas.items[i]))
            return false;
    }
    return true;
}

/* A block keeps its old sides too, unless one is wide and the other tall. */
static oar_storage enlarged(const oar_storage *old, const oar_storage *wanted)
{
    oar_storage both = *wanted;

    both.width = OAR_MAX(both.width, old->width);
    both.height = OAR_MAX(both.height, old->height);
    return oar__storage_bytes(&both) <= 2 * (oar__storage_bytes(old) + oar__storage_bytes(wanted))
               ? both
               : *wanted;
}

/* A refusal by the memory limit leaves the old block, so that earlier shapes still run. */
static oar_status grow(oar_block *block, const oar_area *area)
{
    const oar_storage old = block->base ? block->area.storage : (oar_storage){0};
    const oar_storage larger = enlarged(&old, &area->storage);

    if (!area->device)
        OAR_TRY(oar__check_budget(oar__storage_bytes(&larger) - oar__storage_bytes(&old)));
    oar__free_block(block->area.device, block->base);
    block->area = *area;
    block->area.storage = larger;
    return oar__allocate_block(area->device, &larger, &block->base);
}

oar_status oar__reserve(oar_workspace *workspace, const oar_plan *plan, void **bases)
{
    oar_block **link = NULL;

    for (size_t i = oar__port_count(plan); i < plan->areas.count; i++) {
        link = find_block(workspace, plan, i, link);
        if (!*link && !(*link = oar__allocate(sizeof **link)))
            return OAR_NO_MEMORY;
        if (!fits(*link, &plan->areas.items[i])) {
            workspace->generation++;
            OAR_TRY(grow(*link, &plan->areas.items[i]));
        }
        bases[i] = (*link)->base;
    }
    return OAR_OK;
}

oar_status oar__reserve_outputs(oar_workspace *workspace, const oar_plan *plan, oar_tensor *outputs)
{
    for (size_t i = 0; i < plan->graph.outputs.count; i++) {
        const oar_area *area = &plan->areas.items[plan->graph.inputs.count + i];
        if (!area->device)
            continue;

        oar_block *block = oar__allocate(sizeof *block);
        if (!block)
            return OAR_NO_MEMORY;
        block->next = workspace->blocks;
        workspace->blocks = block;
        OAR_TRY(grow(block, area));
        outputs[i].data = block->base;
    }
    return OAR_OK;
}

void oar__workspace_clear(oar_workspace *workspace)
{
    while (workspace->blocks) {
        oar_block *block = workspace->blocks;
        workspace->blocks = block->next;
        oar__free_block(block->area.device, block->base);
        oar__free(block);
    }
}
