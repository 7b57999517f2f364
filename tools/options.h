/* The options of all commands. */
#ifndef OARLOCK_TOOLS_OPTIONS_H
#define OARLOCK_TOOLS_OPTIONS_H

#include "values.h"

enum { STATUS_DONE, STATUS_FAILED, STATUS_WRONG_USAGE };

/* Each option belongs to some groups, and a command takes some of the groups. */
enum {
    TAKES_BASICS = 1 << 0,
    TAKES_MODEL = 1 << 1,
    TAKES_INPUTS = 1 << 2,
    TAKES_PLACES = 1 << 3,
    TAKES_RESULTS = 1 << 4,
    TAKES_TIMING = 1 << 5,
    TAKES_COPY = 1 << 6,
    TAKES_MODE = 1 << 7,
    TAKES_TRAINING = 1 << 8,
    TAKES_VIEWS = 1 << 9,
    TAKES_PROBLEM = 1 << 10,
    TAKES_RATES = 1 << 11,
    TAKES_TOLERANCE = 1 << 12,
    TAKES_TUNING = 1 << 13,
    TAKES_PLUGIN = 1 << 14
};

/* What the command line says. Whatever it leaves out is zero. */
typedef struct arguments {
    char **line; /* all of it, from the command's name on */
    const char *model, *weights;
    seed_option weight_seed;
    uint64_t memory_limit;
    int32_t weight_fold;
    bool help, json, verbose;

    word_list inputs, shapes, lods, lengths;
    picture_options pictures;

    const char *places, *cache_folder;
    word_list plugin_options;
    bool strict;
    int32_t threads;
    oar_reuse reuse;
    uint32_t disabled_passes;
    word_list fetches;

    oar_policy policy;
    bool measures, never_measures;
    double measuring_seconds;
    pin_list pins;
    const char *given_plan;

    bool compares, prints_dot;
    const char *problem_file, *plan_file, *page_file;

    const char *output_folder;
    int32_t sample_count, sample_stride;
    int32_t fold;

    int32_t runs;
    word_list new_shapes;
    bool profiles;
    const char *trace;
    double max_error;
    const char *sample_folder;

    seed_option seed;
    const char *loss;
    word_list frozen, settings;
    int32_t batch, epochs, steps, held_out, save_interval;
    bool evaluates, keeps_order;

    const char *plugin, *ops, *choices, *junit_file;
    double timeout;
    int32_t case_count;
} arguments;

enum { DEFAULT_SAMPLE_COUNT = 16, DEFAULT_RUNS = 20, DEFAULT_FOLD = 1, DEFAULT_BATCH = 32 };
#define DEFAULT_TUNED_PLAN "tuned-plan.json"

/* `line` starts with the command's name. Free the result after a failure too. */
bool parse_arguments(int count, char **line, unsigned groups, arguments *given);
void free_arguments(arguments *given);

/* That of --policy, or the one that other options imply. */
oar_policy chosen_policy(const arguments *given);

void print_options(unsigned groups);

#endif
