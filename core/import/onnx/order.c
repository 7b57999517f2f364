/* Putting ops in running order. A file that is in order already stays as it is. */
#include "import/onnx/reader.h"

#include "base/status.h"

#include <string.h>

/* An op, and how far the search has come through its operands. */
typedef struct visit {
    const oar_source_op *op;
    size_t slot, position;
    struct visit *waiting; /* the op that needs this one */
    bool is_started, is_placed;
} visit;

static oar_status note_source(visit **sources, const oar_variable *variable, visit *source)
{
    if (sources[variable->index] || variable->is_weight)
        return oar__fail(OAR_BAD_MODEL, "'%s' is assigned twice", variable->declared.name);
    sources[variable->index] = source;
    return OAR_OK;
}

/* There is one visit more than there are ops, which stands for the inputs. */
static oar_status find_sources(const oar_program *program, visit *visits, visit **sources)
{
    visit *outside = &visits[program->ops.count];

    outside->is_placed = true;
    for (size_t i = 0; i < program->inputs.count; i++)
        OAR_TRY(note_source(sources, program->inputs.items[i], outside));
    for (size_t i = 0; i < program->ops.count; i++) {
        const oar_source_op *op = visits[i].op = &program->ops.items[i];
        for (size_t j = 0; op->output_count && j < op->outputs->count; j++)
            if (op->outputs->variables[j])
                OAR_TRY(note_source(sources, op->outputs->variables[j], &visits[i]));
    }
    return OAR_OK;
}

/* NULL once all of the op's operands are there. One with no source is left for its rule to find. */
static const oar_variable *next_missing(visit *at, visit *const *sources)
{
    for (; at->slot < at->op->input_count; at->slot++, at->position = 0) {
        const oar_slot *slot = &at->op->inputs[at->slot];
        for (; at->position < slot->count; at->position++) {
            const oar_variable *operand = slot->variables[at->position];
            if (operand && sources[operand->index] && !sources[operand->index]->is_placed)
                return operand;
        }
    }
    return NULL;
}

/* Depth first, on a list of its own, since a chain may be as long as the model. */
static oar_status place(visit *at, visit *const *sources, oar_source_op **next)
{
    while (at && !at->is_placed) {
        const oar_variable *missing = next_missing(at, sources);

        at->is_started = true;
        if (!missing) {
            *(*next)++ = *at->op;
            at->is_placed = true;
            at = at->waiting;
        } else if (sources[missing->index]->is_started) {
            return oar__fail(OAR_BAD_MODEL, "'%s' depends on itself", missing->declared.name);
        } else {
            sources[missing->index]->waiting = at;
            at = sources[missing->index];
        }
    }
    return OAR_OK;
}

oar_status oar__onnx_sort_ops(oar_program *program, oar_arena *scratch)
{
    const size_t count = program->ops.count;
    visit *visits = OAR_NEW(scratch, visit, count + 1);
    visit **sources = OAR_NEW(scratch, visit *, program->variables.count);
    oar_source_op *sorted = OAR_NEW(scratch, oar_source_op, count), *next = sorted;

    if (!visits || !sources || !sorted)
        return OAR_NO_MEMORY;
    OAR_TRY(find_sources(program, visits, sources));
    for (size_t i = 0; i < count; i++)
        OAR_TRY(place(&visits[i], sources, &next));
    if (count)
        memcpy(program->ops.items, sorted, count * sizeof *sorted);
    return OAR_OK;
}
