#include "engine.h"

#include "child.h"
#include "subjects.h"

#include "base/clock.h"
#include "base/status.h"
#include "graph/op_table.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define USUAL_CASES 64
#define CASES_PER_KIND 8
#define MOST_CASES 1024

/* After so many, the other cases of that op on that place are left out. */
#define MAX_FAILED_CASES 3

typedef struct campaign {
    const conform_settings *settings;
    conform_report *report;
    child worker;
    bool is_chosen[SUBJECT_COUNT];
} campaign;

const char *fault_name(fault_kind kind)
{
#define X(id, name) name,
    static const char *const names[] = {FAULT_KINDS(X)};
#undef X
    return names[kind];
}

/* ---- The command that repeats a case ---- */

static void print_word(FILE *stream, const char *flag, const char *word)
{
    static const char plain[] = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789"
                                "_-+=:,./@";
    const char *quote = !*word || word[strspn(word, plain)] ? "'" : "";

    fprintf(stream, "%s %s", flag, quote);
    for (; *word; word++)
        fprintf(stream, *word == '\'' ? "'\\'%c" : "%c", *word);
    fputs(quote, stream);
}

/* What the user asked for, which repeats a fault that needs the cases before it. */
static void print_whole_run(FILE *stream, const conform_settings *settings)
{
    if (settings->subjects)
        print_word(stream, " --ops", settings->subjects);
    if (settings->case_count)
        fprintf(stream, " --cases %" PRIu64, settings->case_count);
    fprintf(stream, " --threads %d --seed %" PRIu64, settings->threads, settings->seed);
}

/* With no `task`, for the whole run. */
static void print_command(FILE *stream, const conform_settings *settings, const job *task,
                          fault_kind fault)
{
    print_word(stream, "oarlock conform", settings->plugin);
    for (size_t i = 0; i < settings->option_count; i++)
        print_word(stream, " --option", settings->options[i]);
    if (fault == FAULT_HANG)
        fprintf(stream, " --timeout %g", settings->timeout);
    if ((!task || task->kind == JOB_LIST_PLACES) && settings->places)
        print_word(stream, " --places", settings->places);
    if (!task)
        print_whole_run(stream, settings);
    if (!task || task->kind != JOB_TEST)
        return;

    print_word(stream, " --places", task->place);
    fprintf(stream, " --ops %s --threads %d --seed %" PRIu64, subject_name(task->subject),
            settings->threads, task->seed);
    for (size_t i = 0; i < task->choices.count; i++)
        fprintf(stream, "%s%u", i ? "." : " --case ", task->choices.items[i]);
}

static const char *command_for(campaign *c, const job *task, fault_kind fault)
{
    char *text = NULL;
    size_t size;
    FILE *stream = open_memstream(&text, &size);

    if (!stream)
        return NULL;
    print_command(stream, c->settings, task, fault);

    const char *kept = fclose(stream) == 0 ? oar__arena_text(&c->report->arena, "%s", text) : NULL;
    free(text);
    return kept;
}

/* ---- Counting ---- */

static oar_status add_tally(campaign *c, const char *place, int subject, conform_tally **tally)
{
    conform_report *report = c->report;

    OAR_TRY(oar__keep_text(&report->arena, &place));
    if (!OAR_APPEND(&report->arena, report->tallies,
                    (conform_tally){.place = place, .subject = subject_name(subject)}))
        return OAR_NO_MEMORY;
    *tally = &report->tallies.items[report->tallies.count - 1];
    return OAR_OK;
}

static oar_status count_kernel(oar_arena *arena, conform_tally *tally, const char *name)
{
    for (size_t i = 0; i < tally->kernels.count; i++)
        if (strcmp(tally->kernels.items[i], name) == 0)
            return OAR_OK;
    OAR_TRY(oar__keep_text(arena, &name));
    return OAR_APPEND(arena, tally->kernels, name) ? OAR_OK : OAR_NO_MEMORY;
}

static oar_status count_reason(oar_arena *arena, conform_tally *tally, const char *text)
{
    size_t at = 0;

    while (at < tally->reasons.count && strcmp(tally->reasons.items[at].text, text) != 0)
        at++;
    if (at == tally->reasons.count) {
        OAR_TRY(oar__keep_text(arena, &text));
        if (!OAR_APPEND(arena, tally->reasons, (conform_reason){text, 0}))
            return OAR_NO_MEMORY;
    }

    conform_reason *reasons = tally->reasons.items, counted = reasons[at];
    for (counted.count++; at > 0 && reasons[at - 1].count < counted.count; at--)
        reasons[at] = reasons[at - 1];
    reasons[at] = counted;
    return OAR_OK;
}

/* Shrinks a failing case, and tells whether it also fails with no other before it. */
static oar_status isolate(campaign *c, job *task, job_notes *result, bool *fails_alone)
{
    job_notes alone;

    *fails_alone = true;
    if (task->choices.count)
        return OAR_OK;
    OAR_TRY(shrink(&c->worker, task, result));
    if (task->kind != JOB_TEST || result->fault == FAULT_HANG)
        return OAR_OK;
    OAR_TRY(run_job_afresh(&c->worker, task, &alone));
    *fails_alone = alone.fault != FAULT_NONE;
    return OAR_OK;
}

/* Of the failures of one kind in one kernel, the first stands for all. */
static oar_status count_failure(campaign *c, conform_tally *tally, job task, job_notes *result)
{
    oar_arena *arena = &c->report->arena;
    bool fails_alone;

    tally->failed++;
    for (size_t i = 0; i < tally->failures.count; i++)
        if (tally->failures.items[i].kind == result->fault &&
            strcmp(tally->failures.items[i].kernel, result->kernel) == 0)
            return OAR_OK;
    OAR_TRY(isolate(c, &task, result, &fails_alone));

    conform_failure failure = {result->fault, result->kernel, result->message, result->description,
                               command_for(c, fails_alone ? &task : NULL, result->fault)};
    OAR_TRY(oar__keep_text(arena, &failure.kernel));
    OAR_TRY(oar__keep_text(arena, &failure.message));
    if (result->failing_allocation)
        failure.message = oar__arena_text(arena, "when allocation %" PRId64 " fails, %s",
                                          result->failing_allocation, result->message);
    if (failure.message && !fails_alone)
        failure.message = oar__arena_text(arena, "%s; this case alone passes", failure.message);
    OAR_TRY(oar__keep_text(arena, &failure.description));
    c->report->failure_count++;
    return failure.message && failure.command && OAR_APPEND(arena, tally->failures, failure)
               ? OAR_OK
               : OAR_NO_MEMORY;
}

static oar_status count_case(campaign *c, conform_tally *tally, const job *task, job_notes *result)
{
    tally->ordinary += result->is_ordinary;
    if (!result->fault && !result->candidate_count) {
        tally->declined++;
        tally->ordinary_declined += result->is_ordinary;
        return count_reason(&c->report->arena, tally, result->reason);
    }

    tally->offered++;
    tally->passed += !result->fault;
    tally->candidates += result->candidate_count;
    for (size_t i = 0; i < result->name_count; i++)
        OAR_TRY(count_kernel(&c->report->arena, tally, result->names[i]));
    return result->fault ? count_failure(c, tally, *task, result) : OAR_OK;
}

/* ---- The work ---- */

/* A plugin may take only a few kinds or shapes of an op, and declining is quick. A matmul has as
 * many cases as if the activations of its epilogue were its kinds. */
static bool needs_more_than_usual(int subject, const conform_tally *tally, uint64_t drawn)
{
    const int op = subject == OAR_OP_MATMUL ? OAR_OP_UNARY : subject;
    const char *const *kinds = is_graph(subject) ? NULL : oar__op_entry(op)->kinds;
    uint64_t kind_count = 0;

    while (kinds && kinds[kind_count])
        kind_count++;
    return drawn < (tally->offered ? CASES_PER_KIND * kind_count : MOST_CASES / 4) ||
           (tally->offered && tally->offered < USUAL_CASES / 2 && drawn < MOST_CASES);
}

/* A graph has many nodes to offer and a tensor many forms, so either counts as four cases. */
static bool needs_more(const conform_settings *settings, int subject, const conform_tally *tally)
{
    const uint64_t weight = is_graph(subject) || subject == OAR_OP_CONVERT ? 4 : 1;
    const uint64_t drawn = weight * (tally->offered + tally->declined);

    if (subject == SUBJECT_DEVICE || settings->choices.count)
        return drawn == 0;
    if (settings->case_count)
        return drawn < settings->case_count;
    return drawn < USUAL_CASES || needs_more_than_usual(subject, tally, drawn);
}

static oar_status test_subject(campaign *c, const char *place, int subject, conform_tally **tally)
{
    const double start = oar__now_us();
    job task = {.kind = JOB_TEST, .subject = subject, .choices = c->settings->choices};
    job_notes result;

    snprintf(task.place, sizeof task.place, "%s", place);
    OAR_TRY(add_tally(c, place, subject, tally));
    for (task.seed = c->settings->seed; needs_more(c->settings, subject, *tally); task.seed++) {
        OAR_TRY(run_job(&c->worker, &task, &result));
        OAR_TRY(count_case(c, *tally, &task, &result));
        if ((*tally)->failed == MAX_FAILED_CASES || result.fault == FAULT_HANG)
            break;
    }
    (*tally)->seconds = (oar__now_us() - start) / 1e6;
    return OAR_OK;
}

/* The device goes first: if it cannot be opened, nothing else can be tested. */
static oar_status test_place(campaign *c, const char *place)
{
    size_t done = 0, total = 0;
    conform_tally *tally;

    for (int subject = 0; subject < SUBJECT_DEVICE; subject++)
        total += c->is_chosen[subject];
    if (c->is_chosen[SUBJECT_DEVICE]) {
        OAR_TRY(test_subject(c, place, SUBJECT_DEVICE, &tally));
        if (tally->failed && tally->failures.items[0].kind != FAULT_LEAK)
            return OAR_OK;
    }
    for (int subject = 0; subject < SUBJECT_DEVICE; subject++) {
        if (!c->is_chosen[subject])
            continue;
        OAR_TRY(test_subject(c, place, subject, &tally));
        if (c->settings->show_progress)
            c->settings->show_progress(place, ++done, total);
    }
    return OAR_OK;
}

/* A job for the plugin as a whole, which is counted only if it fails. */
static oar_status run_errand(campaign *c, job_kind kind, job_notes *result)
{
    const job task = {.kind = kind};
    conform_tally *tally;

    OAR_TRY(run_job(&c->worker, &task, result));
    if (!result->fault)
        return OAR_OK;
    result->name_count = 0;
    OAR_TRY(add_tally(c, c->settings->plugin, SUBJECT_DEVICE, &tally));
    return count_case(c, tally, &task, result);
}

/* Opening and converting compute nothing, so they count only for a user who names them. */
static bool offers_nothing(const campaign *c)
{
    for (size_t i = 0; i < c->report->tallies.count; i++) {
        const conform_tally *tally = &c->report->tallies.items[i];
        const bool computes = tally->subject != subject_name(SUBJECT_DEVICE) &&
                              tally->subject != subject_name(OAR_OP_CONVERT);

        if (tally->failed || (tally->offered && (computes || c->settings->subjects)))
            return false;
    }
    return true;
}

static oar_status test_plugin(campaign *c)
{
    job_notes result;

    OAR_TRY(run_errand(c, JOB_LIST_PLACES, &result));
    for (size_t i = 0; i < result.name_count; i++)
        OAR_TRY(test_place(c, result.names[i]));
    c->report->offers_nothing = offers_nothing(c);
    return c->worker.process ? run_errand(c, JOB_LEAVE, &result) : OAR_OK;
}

oar_status conform(const conform_settings *settings, conform_report *report)
{
    campaign c = {.settings = settings, .report = report};

    OAR_TRY(choose_subjects(settings->subjects, c.is_chosen));
    OAR_TRY(open_child(&c.worker, settings));

    const oar_status status = test_plugin(&c);
    close_child(&c.worker);
    return status;
}
