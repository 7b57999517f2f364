/* A run with an index that is out of range must fail, stray nowhere, and harm no later run. */
#include "trials.h"

#include "base/shape.h"
#include "base/status.h"
#include "graph/op_table.h"

#include <inttypes.h>
#include <string.h>

/* The indices with the case's bad one among them, or NULL if the reference takes that too. */
static const void *spoil(scene *s, const oar_value *indices)
{
    const oddity *bad = &s->drawn.bad_index;
    const size_t bytes = oar__tensor_bytes(indices->dtype, &indices->shape);
    const void **inputs = data_of_inputs(s, s->node);
    void *spoiled = memcpy(SCENE_NEW(s, char, bytes), inputs[bad->operand], bytes);
    void *outputs[OAR_MAX_RESULTS];

    test_set_element((oar_tensor){indices->dtype, indices->shape, spoiled}, bad->element,
                     bad->number);
    inputs[bad->operand] = spoiled;
    return run_reference(s, s->node, inputs, outputs) == OAR_BAD_ARGUMENT ? spoiled : NULL;
}

static void expect_refusal(rig *r, const oddity *bad)
{
    note_activity("in run, with %.0f as element %" PRId64 " of operand %zu", bad->number,
                  bad->element, bad->operand);

    const oar_status status = try_running(r, r->trial->scene->threads);
    if (status != OAR_BAD_ARGUMENT)
        found(FAULT_UNCHECKED_INDEX, "%s: the status is '%s', and not OAR_BAD_ARGUMENT",
              notes->activity, oar_status_name(status));
    check_rig(r);
}

void check_bad_index(const trial *t)
{
    scene *s = t->scene;
    const oddity *bad = &s->drawn.bad_index;
    const oar_value *indices = bad->is_present ? s->node->inputs[bad->operand] : NULL;
    const void *spoiled = indices ? spoil(s, indices) : NULL;
    char message[MESSAGE_SIZE];
    rig r;

    if (!spoiled)
        return;
    open_rig(&r, t, (rig_style){0});
    rewrite_input(&r, indices, spoiled);
    expect_refusal(&r, bad);

    rewrite_input(&r, indices, data_of(s, indices));
    note_activity("in run, after one that failed");
    if (try_running(&r, s->threads) != OAR_OK)
        found(FAULT_UNSTEADY, "after a run that failed, a good one fails too: %s", oar__message());
    if (judge_outputs(t, read_outputs(&r), message))
        found(FAULT_UNSTEADY, "after a run that failed, %s", message);
    close_rig(&r);
}
