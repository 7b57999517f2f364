/* Checking each step of a run against the reference.
 *
 * The plan runs as it always does. After each step its results are read into plain host memory,
 * and the reference does the step's work twice: on the inputs that the step had, which shows its
 * own error, and on the reference's earlier results, which shows the accumulated one. */
#include "base/elements.h"
#include "base/shape.h"
#include "graph/constants.h"
#include "plan/ferry.h"
#include "runtime/entry.h"
#include "runtime/rehearsal.h"
#include "runtime/replay.h"
#include "runtime/tolerance.h"

/* One copy of a value, as it was when it was made. */
typedef struct sighting {
    struct sighting *next;
    const oar_copy *copy;
    void *data; /* plain */
    bool is_finite;
    bool is_spoiled; /* by an overflow or a wrong conversion: its readers are not blamed */
} sighting;

/* What is kept of a value until its last step. */
typedef struct dossier {
    oar_arena arena;
    sighting *sightings;
    const void *reference;
    size_t last_step;
} dossier;

/* All by the index of a value. */
typedef struct stage_files {
    const oar_stage *stage;
    dossier *dossiers;
    const void **own, **accumulated; /* the operands of the step at hand, in its two replays */
} stage_files;

typedef struct checker {
    oar_family *family;
    oar_arena *report, scratch;
    oar_check_report *result;
    double max_error;
    oar_ferry ferry;
    oar_replay replay;
    stage_files files;
    size_t step_index; /* in the report of the plan */
    OAR_LIST(const oar_checked_tensor *) tensors;
} checker;

static size_t index_of(const oar_copy *copy)
{
    return oar__value(copy->value)->index;
}

static size_t bytes_of(const oar_value *value)
{
    return oar__tensor_bytes(value->dtype, &value->shape);
}

static bool varies(const oar_copy *copy)
{
    return copy && !oar__is_constant(copy);
}

static oar_status keep_reference(dossier *file, const oar_value *value, const void *data)
{
    file->reference = oar__arena_copy(&file->arena, data, bytes_of(value));
    return file->reference ? OAR_OK : OAR_NO_MEMORY;
}

/* ---- Stages ---- */

static void close_files(const stage_files *files)
{
    for (size_t i = 0; files->stage && i < files->stage->plan.graph.value_count; i++)
        oar__arena_clear(&files->dossiers[i].arena);
}

static void note_uses(dossier *dossiers, oar_copy *const *copies, uint32_t count, size_t step)
{
    for (uint32_t i = 0; i < count; i++)
        if (copies[i])
            dossiers[index_of(copies[i])].last_step = step;
}

static oar_status open_files(checker *c, const oar_stage *stage)
{
    const oar_plan *plan = &stage->plan;
    const size_t count = plan->graph.value_count;
    const stage_files files = {stage, OAR_NEW(&c->scratch, dossier, count),
                               OAR_NEW(&c->scratch, const void *, count),
                               OAR_NEW(&c->scratch, const void *, count)};

    c->files = (stage_files){0};
    if (!files.dossiers || !files.own || !files.accumulated)
        return OAR_NO_MEMORY;
    for (size_t i = 0; i < plan->steps.count; i++) {
        const oar_step *step = &plan->steps.items[i];
        note_uses(files.dossiers, step->inputs, step->input_count, c->step_index + i);
        note_uses(files.dossiers, step->outputs, step->output_count, c->step_index + i);
    }
    note_uses(files.dossiers, plan->outputs, (uint32_t)plan->graph.outputs.count, OAR_NO_STEP);
    c->files = files;
    return OAR_OK;
}

/* NULL if the reference has nothing but what the run has. */
static const void *handed_on(const stage_files *earlier, size_t output)
{
    return earlier->dossiers[index_of(earlier->stage->plan.outputs[output])].reference;
}

/* A stage is made for the contents that decide its shapes. If the reference found others, such as
 * another number of boxes, it cannot follow, and starts anew from the run's tensors. */
static oar_status take_over(checker *c, const stage_files *earlier)
{
    const oar_plan *plan = &c->files.stage->plan;

    for (size_t i = 0; i < plan->graph.inputs.count; i++) {
        const oar_value_record *input = oar__value(plan->graph.inputs.items[i]);
        if (input->is_consulted && handed_on(earlier, i) &&
            memcmp(input->contents, handed_on(earlier, i), bytes_of(&input->view)) != 0) {
            c->result->restart_count++;
            return OAR_OK;
        }
    }
    for (size_t i = 0; i < plan->graph.inputs.count; i++)
        if (handed_on(earlier, i))
            OAR_TRY(keep_reference(&c->files.dossiers[index_of(plan->inputs[i])],
                                   plan->inputs[i]->value, handed_on(earlier, i)));
    return OAR_OK;
}

static oar_status begin_stage(void *context, const oar_stage *stage)
{
    checker *c = context;
    const stage_files earlier = c->files;
    oar_status status = open_files(c, stage);

    if (status == OAR_OK && earlier.stage)
        status = take_over(c, &earlier);
    close_files(&earlier);
    return status;
}

/* ---- Reading tensors ---- */

static sighting *find_sighting(const checker *c, const oar_copy *copy)
{
    sighting *seen = c->files.dossiers[index_of(copy)].sightings;

    while (seen && seen->copy != copy)
        seen = seen->next;
    return seen;
}

/* Reads a copy, and starts its entry in the report. */
static oar_status sight(checker *c, const oar_copy *copy, oar_buffer buffer, sighting **seen,
                        oar_checked_tensor *entry)
{
    const oar_value *value = copy->value;
    dossier *file = &c->files.dossiers[index_of(copy)];
    sighting *made = OAR_NEW(&file->arena, sighting, 1);
    void *data = oar__arena_dirty(&file->arena, bytes_of(value));

    if (!made || !data)
        return OAR_NO_MEMORY;
    *made = (sighting){.next = file->sightings, .copy = copy, .data = data};
    *seen = file->sightings = made;
    OAR_TRY(oar__bring_home(&c->ferry, copy, buffer, data));

    *entry = (oar_checked_tensor){.step = c->step_index,
                                  .id = oar__value(value)->id,
                                  .name = value->name,
                                  .dtype = value->dtype,
                                  .shape = value->shape};
    made->is_finite = oar__find_range(value, data, &entry->range);
    return OAR_OK;
}

static oar_status add_entry(checker *c, const oar_checked_tensor *entry)
{
    oar_checked_tensor *kept = oar__arena_copy(c->report, entry, sizeof *entry);

    if (!kept || !OAR_APPEND(c->report, c->tensors, kept))
        return OAR_NO_MEMORY;
    if (!c->result->first_fault && oar_is_fault(kept->finding))
        c->result->first_fault = kept;
    return oar__keep_text(c->report, &kept->conversions);
}

/* An input of the stage is read just before its first step, which may overwrite it. */
static oar_status sight_stage_input(checker *c, const oar_copy *copy, oar_buffer buffer)
{
    dossier *file = &c->files.dossiers[index_of(copy)];
    oar_checked_tensor entry;
    sighting *seen;

    OAR_TRY(sight(c, copy, buffer, &seen, &entry));
    if (!file->reference)
        file->reference = seen->data;
    entry.step = OAR_NO_STEP;
    entry.reference_range = entry.range;
    return c->files.stage->depth ? OAR_OK : add_entry(c, &entry);
}

/* ---- Judging a step ---- */

typedef struct hearing {
    const oar_watched_step *watched;
    oar_standard standard;
    bool has_drifted; /* an input is not the reference's */
    bool has_spoiled_input;
} hearing;

static oar_status gather_inputs(checker *c, hearing *h)
{
    const oar_step *step = h->watched->step;

    for (uint32_t i = 0; i < step->input_count; i++) {
        const oar_copy *copy = step->inputs[i];
        if (!varies(copy))
            continue;
        if (!find_sighting(c, copy))
            OAR_TRY(sight_stage_input(c, copy, h->watched->inputs[i]));

        const sighting *seen = find_sighting(c, copy);
        const void *reference = c->files.dossiers[index_of(copy)].reference;
        c->files.own[index_of(copy)] = seen->data;
        c->files.accumulated[index_of(copy)] = reference;
        h->has_drifted |= memcmp(seen->data, reference, bytes_of(copy->value)) != 0;
        h->has_spoiled_input |= seen->is_spoiled;
        h->standard.is_lenient |= !seen->is_finite;
    }
    return OAR_OK;
}

/* Blames the conversions if they do not bring right data back from a copy's form. */
static oar_status try_conversions(checker *c, const hearing *h, const oar_copy *copy,
                                  const void *data, oar_checked_tensor *entry)
{
    void *back = oar__replay_room(&c->replay, copy->value);
    const char *way;
    const oar_status status =
        back ? oar__round_trip(&c->ferry, copy, data, back, &way) : OAR_NO_MEMORY;

    if (status == OAR_OK && way && oar__distance(copy->value, back, data, h->standard).departs) {
        entry->finding = OAR_FINDING_BAD_CONVERSION;
        entry->conversions = way;
    }
    return status == OAR_UNSUPPORTED ? OAR_OK : status;
}

/* A result is seen only through conversions, and a constant reaches the kernel through them. */
static oar_status find_cause(checker *c, const hearing *h, const oar_copy *result,
                             oar_checked_tensor *entry)
{
    const oar_step *step = h->watched->step;

    OAR_TRY(try_conversions(c, h, result, c->files.own[index_of(result)], entry));
    for (uint32_t i = 0; i < step->input_count && entry->finding == OAR_FINDING_DEPARTS; i++) {
        const void *constant;
        if (!step->inputs[i] || varies(step->inputs[i]))
            continue;
        OAR_TRY(oar__compute(c->replay.workshop.graph, step->inputs[i]->value, &constant));
        OAR_TRY(try_conversions(c, h, step->inputs[i], constant, entry));
    }
    return OAR_OK;
}

static oar_status judge_result(checker *c, const hearing *h, uint32_t position)
{
    const oar_copy *copy = h->watched->step->outputs[position];
    const oar_value *value = copy->value;
    const size_t index = index_of(copy);
    dossier *file = &c->files.dossiers[index];
    oar_checked_tensor entry;
    sighting *seen;

    OAR_TRY(sight(c, copy, h->watched->outputs[position], &seen, &entry));
    if (!file->reference)
        OAR_TRY(keep_reference(file, value,
                               (h->has_drifted ? c->files.accumulated : c->files.own)[index]));

    const oar_distance own = oar__distance(value, seen->data, c->files.own[index], h->standard);
    const oar_distance all = oar__distance(value, seen->data, file->reference, h->standard);
    entry.own_error = own.error;
    entry.accumulated_error = all.error;
    entry.tolerance = oar__is_float(value->dtype) ? h->standard.tolerance : 0;
    entry.finding = !own.departs && !own.overflows ? OAR_FINDING_AGREES
                    : h->has_spoiled_input         ? OAR_FINDING_SPOILED_INPUT
                    : own.overflows                ? OAR_FINDING_OVERFLOWS
                                                   : OAR_FINDING_DEPARTS;
    oar__find_range(value, file->reference, &entry.reference_range);

    if (entry.finding == OAR_FINDING_DEPARTS)
        OAR_TRY(find_cause(c, h, copy, &entry));
    seen->is_spoiled =
        (h->has_spoiled_input && all.overflows) ||
        (entry.finding != OAR_FINDING_AGREES && entry.finding != OAR_FINDING_DEPARTS);
    return add_entry(c, &entry);
}

static oar_status hear_step(checker *c, const oar_watched_step *watched)
{
    const oar_step *step = watched->step;
    hearing h = {.watched = watched, .standard = oar__standard_of(step, c->max_error)};

    OAR_TRY(gather_inputs(c, &h));
    OAR_TRY(oar__run_watched(watched));
    OAR_TRY(oar__replay_step(&c->replay, step, c->files.own));
    if (!c->max_error)
        h.standard.tolerance *= oar__cancellation(step, c->files.own);

    /* The reference's indices may not fit a shape that followed from the run's data. */
    const oar_status status =
        h.has_drifted ? oar__replay_step(&c->replay, step, c->files.accumulated) : OAR_OK;
    if (status == OAR_BAD_ARGUMENT) {
        h.has_drifted = false;
        c->result->restart_count++;
    } else if (status != OAR_OK) {
        return status;
    }

    for (uint32_t i = 0; i < step->output_count; i++)
        if (step->outputs[i])
            OAR_TRY(judge_result(c, &h, i));
    return OAR_OK;
}

static void forget_unused(const checker *c, oar_copy *const *copies, uint32_t count)
{
    for (uint32_t i = 0; i < count; i++)
        if (copies[i] && c->files.dossiers[index_of(copies[i])].last_step == c->step_index)
            oar__arena_clear(&c->files.dossiers[index_of(copies[i])].arena);
}

static oar_status check_step(void *context, const oar_watched_step *watched)
{
    checker *c = context;

    pthread_mutex_lock(&c->family->lock);
    oar__replay_start(&c->replay, &c->family->settings.places, &c->files.stage->plan);
    const oar_status status = hear_step(c, watched);
    oar__replay_end(&c->replay);
    pthread_mutex_unlock(&c->family->lock);

    forget_unused(c, watched->step->inputs, watched->step->input_count);
    forget_unused(c, watched->step->outputs, watched->step->output_count);
    c->step_index++;
    return status;
}

/* ---- The whole ---- */

static oar_status check_run(oar_predictor *predictor, double max_error, oar_check_report *result)
{
    oar_family *family = predictor->family;
    checker c = {
        .family = family, .report = &predictor->report, .result = result, .max_error = max_error};

    oar__ferry_start(&c.ferry, (oar_plan_job){.settings = &family->settings,
                                              .store = &family->store,
                                              .costs = &family->costs});
    const oar_status status =
        oar__rehearse(predictor, &(oar_watcher){begin_stage, check_step, &c}, 1);

    pthread_mutex_lock(&family->lock);
    oar__ferry_clear(&c.ferry);
    pthread_mutex_unlock(&family->lock);
    close_files(&c.files);
    oar__arena_clear(&c.scratch);

    result->tensors = c.tensors.items;
    result->tensor_count = c.tensors.count;
    if (status != OAR_OK && result->first_fault)
        oar__add_context("after '%s' went wrong in step %zu", result->first_fault->name,
                         result->first_fault->step);
    return status;
}

oar_status oar_predictor_check(oar_predictor *predictor, double max_error,
                               const oar_check_report **report)
{
    const oar_plan_report *plan;

    OAR_REQUIRE_ARGUMENT(report);
    *report = NULL;
    OAR_ENTER_PREDICTOR(predictor);
    OAR_CANCELLABLE(&predictor->cancel);
    if (!(max_error >= 0))
        return oar__fail(OAR_BAD_ARGUMENT, "the greatest error cannot be %g", max_error);
    if (!oar__has_reference(&predictor->family->settings.places))
        return oar__fail(OAR_UNSUPPORTED, "there is no reference plugin to check against");
    OAR_TRY(oar_predictor_plan(predictor, &plan));

    oar_check_report *made =
        oar__arena_copy(&predictor->report, &(oar_check_report){.plan = plan}, sizeof *made);
    OAR_TRY(made ? check_run(predictor, max_error, made) : OAR_NO_MEMORY);
    *report = made;
    return OAR_OK;
}
