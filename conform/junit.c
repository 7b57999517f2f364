/* The report as JUnit XML: a test case for each op on each place. */
#include "report.h"

#include "tools/files.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* Whatever a plugin wrote stays text, in an attribute too. */
static void put_text(FILE *file, const char *text)
{
    char *copy = format_text("%s", text);

    if (!copy)
        return;
    make_printable(copy);
    for (size_t i = 0; copy[i]; i++)
        if (strchr("<>&\"'\n", text[i]))
            fprintf(file, "&#%d;", text[i]);
        else
            fputc(copy[i], file);
    free(copy);
}

static void put_attribute(FILE *file, const char *name, const char *text)
{
    fprintf(file, " %s=\"", name);
    put_text(file, text);
    fputc('"', file);
}

/* Most readers show only one failure of a test case, so that one has them all. */
static void put_failures(FILE *file, const conform_tally *tally)
{
    fputs("<failure", file);
    put_attribute(file, "type", fault_name(tally->failures.items[0].kind));
    put_attribute(file, "message", tally->failures.items[0].message);
    fputc('>', file);
    for (size_t i = 0; i < tally->failures.count; i++) {
        const conform_failure *failure = &tally->failures.items[i];
        const char *parts[] = {fault_name(failure->kind),
                               *failure->kernel ? " in " : "",
                               failure->kernel,
                               ": ",
                               failure->message,
                               "\n",
                               failure->description,
                               failure->command,
                               "\n"};

        for (size_t j = 0; j < LENGTH(parts); j++)
            put_text(file, parts[j]);
    }
    fputs("</failure>", file);
}

static void put_case(FILE *file, const conform_tally *tally)
{
    fputs("  <testcase", file);
    put_attribute(file, "classname", tally->place);
    fprintf(file, " name=\"%s\" time=\"%.3f\">", tally->subject, tally->seconds);
    if (tally->failures.count) {
        put_failures(file, tally);
    } else if (!tally->offered) {
        fputs("<skipped", file);
        put_attribute(file, "message", usual_reason(tally));
        fputs("/>", file);
    }
    fputs("</testcase>\n", file);
}

static void put_suite(FILE *file, const char *plugin, const conform_report *report)
{
    size_t failed = report->offers_nothing, skipped = 0;

    for (size_t i = 0; i < report->tallies.count; i++) {
        failed += report->tallies.items[i].failed > 0;
        skipped += !report->tallies.items[i].offered;
    }
    fputs("<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n<testsuite", file);
    put_attribute(file, "name", plugin);
    fprintf(file, " tests=\"%zu\" failures=\"%zu\" errors=\"0\" skipped=\"%zu\">\n",
            report->tallies.count + report->offers_nothing, failed, skipped);
    for (size_t i = 0; i < report->tallies.count; i++)
        put_case(file, &report->tallies.items[i]);
    if (report->offers_nothing)
        fputs("  <testcase classname=\"plugin\" name=\"offers\"><failure message=\"" NOTHING_OFFERED
              "\"/></testcase>\n",
              file);
    fputs("</testsuite>\n", file);
}

bool clear_junit(const char *path)
{
    return write_text_file(path, "");
}

bool write_junit(const char *path, const char *plugin, const conform_report *report)
{
    char *text = NULL;
    size_t size;
    FILE *file = open_memstream(&text, &size);

    if (!file)
        return fail("out of memory");
    put_suite(file, plugin, report);

    const bool is_whole = !ferror(file);
    const bool done =
        fclose(file) == 0 && is_whole ? write_text_file(path, text) : fail("out of memory");
    free(text);
    return done;
}
