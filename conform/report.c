#include "report.h"

#include "tools/json.h"

#include <inttypes.h>
#include <string.h>

/* ---- Text ---- */

static void add_row(table *rows, const conform_tally *tally)
{
    add_cell(rows, "%s", tally->subject);
    add_cell(rows, "%" PRIu64, tally->offered);
    add_cell(rows, "%" PRIu64, tally->passed);
    add_cell(rows, "%" PRIu64, tally->failed);
    add_cell(rows, "%zu", tally->kernels.count);
    add_cell(rows, "%" PRIu64, tally->declined);
    add_cell(rows, "%s", usual_reason(tally));
}

/* Prints the table of the place that `tally` starts, and returns where the next one starts. */
static const conform_tally *print_place(const conform_tally *tally, const conform_tally *end)
{
    const char *place = tally->place;
    table rows = {.alignment = "lrrrrrl"};

    print_line("%s", place);
    ADD_TITLES(&rows, "op", "offered", "passed", "failed", "kernels", "declined", "usual reason");
    for (; tally < end && strcmp(tally->place, place) == 0; tally++)
        add_row(&rows, tally);
    print_table(&rows);
    end_line();
    return tally;
}

static void print_failure(const conform_tally *tally, const conform_failure *failure)
{
    print("FAILED: %s on %s", tally->subject, tally->place);
    if (*failure->kernel)
        print(", kernel %s", failure->kernel);
    end_line();
    print_line("  %s: %s", fault_name(failure->kind), failure->message);
    for (const char *line = failure->description; *line;) {
        const size_t length = strcspn(line, "\n");

        print_line("    %.*s", (int)length, line);
        line += length + (line[length] != '\0');
    }
    print_line("  %s", failure->command);
    end_line();
}

static const char *plural(uint64_t count)
{
    return count == 1 ? "" : "s";
}

void print_report(const char *plugin, const conform_report *report)
{
    const conform_tally *first = report->tallies.items, *end = first + report->tallies.count;
    uint64_t passed = 0, failed = 0, candidates = 0;

    for (const conform_tally *tally = first; tally < end;)
        tally = print_place(tally, end);
    for (const conform_tally *tally = first; tally < end; tally++) {
        passed += tally->passed;
        failed += tally->failed;
        candidates += tally->candidates;
        for (size_t i = 0; i < tally->failures.count; i++)
            print_failure(tally, &tally->failures.items[i]);
    }

    if (report->failure_count)
        print_line("%s does not conform: %" PRIu64 " case%s passed and %" PRIu64 " failed", plugin,
                   passed, plural(passed), failed);
    else if (report->offers_nothing)
        print_line("%s does not conform: " NOTHING_OFFERED, plugin);
    else
        print_line("%s conforms: %" PRIu64 " case%s passed, with %" PRIu64 " candidate%s", plugin,
                   passed, plural(passed), candidates, plural(candidates));
}

/* ---- JSON ---- */

static json_t *tally_json(const conform_tally *tally)
{
    json_t *kernels = json_array();

    for (size_t i = 0; i < tally->kernels.count; i++)
        json_array_append_new(kernels, text_json(tally->kernels.items[i]));
    return json_pack(
        "{so ss sI sI sI sI sI so so sf}", "place", text_json(tally->place), "op", tally->subject,
        "offered", (json_int_t)tally->offered, "passed", (json_int_t)tally->passed, "failed",
        (json_int_t)tally->failed, "declined", (json_int_t)tally->declined, "candidates",
        (json_int_t)tally->candidates, "kernels", kernels, "reason",
        text_json(tally->declined ? usual_reason(tally) : NULL), "seconds", tally->seconds);
}

static json_t *failure_json(const conform_tally *tally, const conform_failure *failure)
{
    return json_pack("{so ss ss so so so so}", "place", text_json(tally->place), "op",
                     tally->subject, "kind", fault_name(failure->kind), "kernel",
                     text_json(failure->kernel), "message", text_json(failure->message), "case",
                     text_json(failure->description), "command", text_json(failure->command));
}

void print_report_json(const char *plugin, const conform_report *report)
{
    json_t *coverage = json_array(), *failures = json_array();

    for (size_t i = 0; i < report->tallies.count; i++) {
        const conform_tally *tally = &report->tallies.items[i];

        json_array_append_new(coverage, tally_json(tally));
        for (size_t j = 0; j < tally->failures.count; j++)
            json_array_append_new(failures, failure_json(tally, &tally->failures.items[j]));
    }
    print_json(json_pack("{so sb sb so so}", "plugin", text_json(plugin), "conforms",
                         conforms(report), "offers_nothing", report->offers_nothing, "coverage",
                         coverage, "failures", failures));
}
