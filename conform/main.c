/* The program behind `oarlock conform`, which has checked the command line already. It takes the
 * installed plugins from the folder that it is started from. */
#include "report.h"
#include "subjects.h"

#include "tools/json.h"
#include "tools/options.h"

#include <ctype.h>
#include <libgen.h>
#include <locale.h>
#include <stdlib.h>

enum { DEFAULT_THREADS = 2, DEFAULT_TIMEOUT = 120 };

static bool parse_choices(const char *text, choice_list *choices)
{
    for (char *end; isdigit((unsigned char)*text) && choices->count < MAX_CHOICES; text = end + 1) {
        choices->items[choices->count++] = (uint32_t)strtoul(text, &end, 10);
        if (*end != '.')
            return !*end;
    }
    return false;
}

static bool read_settings(const arguments *given, conform_settings *settings)
{
    bool is_chosen[SUBJECT_COUNT];

    *settings = (conform_settings){
        .plugin = given->plugin,
        .cache_folder = given->cache_folder,
        .options = given->plugin_options.items,
        .option_count = given->plugin_options.count,
        .is_verbose = given->verbose,
        .places = given->places,
        .subjects = given->ops,
        .seed = given->seed.value,
        .case_count = given->case_count,
        .threads = given->threads ? given->threads : DEFAULT_THREADS,
        .timeout = given->timeout ? given->timeout : DEFAULT_TIMEOUT,
        .show_progress = show_progress,
    };
    if (given->choices && !given->ops)
        return fail("--case needs --ops, to say of which op it is");
    if (given->choices && !parse_choices(given->choices, &settings->choices))
        return fail("--case takes numbers with dots between, not '%s'", given->choices);
    return succeeded(choose_subjects(given->ops, is_chosen));
}

static bool test_plugin(const arguments *given, const conform_settings *settings)
{
    conform_report report = {0};
    bool is_good = (!given->junit_file || clear_junit(given->junit_file)) &&
                   succeeded(conform(settings, &report));

    if (is_good) {
        (given->json ? print_report_json : print_report)(given->plugin, &report);
        is_good = (!given->junit_file || write_junit(given->junit_file, given->plugin, &report)) &&
                  conforms(&report);
    }
    oar__arena_clear(&report.arena);
    return finish_output() && is_good;
}

int main(int argc, char **argv)
{
    arguments given;
    conform_settings settings;
    int status = STATUS_WRONG_USAGE;

    setlocale(LC_CTYPE, "C.UTF-8");
    start_json();
    if (parse_arguments(argc, argv, TAKES_BASICS | TAKES_PLUGIN, &given) && !given.help &&
        read_settings(&given, &settings)) {
        settings.folder = dirname(argv[0]);
        status = test_plugin(&given, &settings) ? STATUS_DONE : STATUS_FAILED;
    } else {
        remark("see 'oarlock conform --help'");
    }
    free_arguments(&given);
    return status;
}
