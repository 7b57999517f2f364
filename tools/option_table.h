/* Every option. The parser, --help and the man page are made from this table. */
#ifndef OARLOCK_TOOLS_OPTION_TABLE_H
#define OARLOCK_TOOLS_OPTION_TABLE_H

#include "options.h"

typedef struct option_entry {
    unsigned group;
    char letter;
    const char *name;
    const char *value_name; /* NULL for a flag */
    value_kind kind;
    size_t offset;
    const char *help;
} option_entry;

#define FIELD(name) offsetof(arguments, name)

static const option_entry options[] = {
    {TAKES_TUNING, 0, "samples", "DIR", A_WORD, FIELD(sample_folder),
     "real inputs: a file or a subfolder each, or the rows of one array"},
    {TAKES_TUNING, 0, "max-error", "E", A_SHARE, FIELD(max_error),
     "the greatest error of any output beside fp32, such as 0.02"},
    {TAKES_TUNING, 'o', "output", "FILE", A_WORD, FIELD(plan_file),
     "where to write the plan (default: " DEFAULT_TUNED_PLAN ")"},
    {TAKES_TUNING, 0, "holdout", "N", A_COUNT, FIELD(held_out),
     "how many samples only verify the plan (default: a quarter)"},
    {TAKES_TUNING, 0, "places", "LIST", A_WORD, FIELD(places),
     "the places to choose among (default: all those of the CPU plugins)"},

    {TAKES_PLUGIN, 0, "places", "LIST", A_WORD, FIELD(places),
     "the places to test (default: all those of the plugin)"},
    {TAKES_PLUGIN, 0, "ops", "LIST", A_WORD, FIELD(ops),
     "the rows of the table to test, such as conv,graph-chain (default: all)"},
    {TAKES_PLUGIN, 0, "cases", "N", A_COUNT, FIELD(case_count),
     "how many cases of each op (default: 64, or more if few are offered)"},
    {TAKES_PLUGIN, 0, "seed", "SEED", A_SEED, FIELD(seed), "of the first case (default: 0)"},
    {TAKES_PLUGIN, 0, "case", "CHOICES", A_WORD, FIELD(choices),
     "test one case, as a failure's command gives it"},
    {TAKES_PLUGIN, 0, "threads", "N", A_TEAM, FIELD(threads), "the size of the team (default: 2)"},
    {TAKES_PLUGIN, 0, "timeout", "S", A_DURATION, FIELD(timeout),
     "the seconds after which one call counts as a hang (default: 120)"},
    {TAKES_PLUGIN, 0, "junit", "FILE", A_WORD, FIELD(junit_file),
     "write the results as JUnit XML too"},

    {TAKES_MODEL, 0, "weights", "PATH", A_WORD, FIELD(weights),
     "take the weights from this file, folder of files, or other model"},
    {TAKES_MODEL, 0, "draw-weights", "SEED", A_SEED, FIELD(weight_seed),
     "draw the weights at random, as before any training"},
    {TAKES_MODEL, 0, "weight-fold", "N", A_COUNT, FIELD(weight_fold),
     "read 8-bit weight files that were written with this fold"},
    {TAKES_MODEL, 0, "memory-limit", "SIZE", A_SIZE, FIELD(memory_limit),
     "such as 2G (default: 90% of what the machine or cgroup has)"},
    {TAKES_COPY, 0, "fold", "N", A_COUNT, FIELD(fold),
     "cut each weight into about N chunks with their own ranges (default: 1)"},

    {TAKES_INPUTS, 'i', "input", "[NAME=]FILE", WORD_LIST, FIELD(inputs),
     "a .npy file, text, PNG or JPEG; FILE:1-13 chooses columns"},
    {TAKES_INPUTS | TAKES_TUNING, 0, "shape", "[NAME=]SHAPE", SHAPE_LIST, FIELD(shapes),
     "an input's shape, such as 1x3x224x224"},
    {TAKES_INPUTS, 0, "lod", "[NAME=]OFFSETS", LOD_LIST, FIELD(lods),
     "divide an input's rows into sequences, such as 0,3,7"},
    {TAKES_INPUTS, 0, "lengths", "[NAME=]FILE", WORD_LIST, FIELD(lengths),
     "the same, from a file with the length of each sequence"},
    {TAKES_INPUTS | TAKES_TUNING, 0, "mean", "M[,M,M]", MEANS, FIELD(pictures.mean),
     "subtract this from a picture, once it is scaled to 0..1"},
    {TAKES_INPUTS | TAKES_TUNING, 0, "std", "S[,S,S]", DEVIATIONS, FIELD(pictures.deviation),
     "then divide it by this"},
    {TAKES_INPUTS | TAKES_TUNING, 0, "bgr", NULL, A_FLAG, FIELD(pictures.is_bgr),
     "put blue first; --mean and --std follow that order"},

    {TAKES_RESULTS | TAKES_COPY | TAKES_TRAINING, 'o', "output", "DIR", A_WORD,
     FIELD(output_folder), "write the results into this folder"},
    {TAKES_PLACES, 0, "fetch", "NAME", WORD_LIST, FIELD(fetches),
     "also keep the tensor with this name in the model"},
    {TAKES_RESULTS, 0, "sample-count", "N", A_COUNT, FIELD(sample_count),
     "print N evenly spaced values of each fetch (default: 16)"},
    {TAKES_RESULTS, 0, "sample-stride", "N", A_COUNT, FIELD(sample_stride),
     "print every Nth value of each fetch"},

    {TAKES_TIMING, 0, "runs", "N", A_COUNT, FIELD(runs), "how many runs to time (default: 20)"},
    {TAKES_TIMING, 0, "new-shape", "[NAME=]SHAPE", SHAPE_LIST, FIELD(new_shapes),
     "afterwards, time the first run at this shape"},
    {TAKES_TIMING, 0, "profile", NULL, A_FLAG, FIELD(profiles), "time each step too"},
    {TAKES_TIMING, 0, "trace", "FILE", A_WORD, FIELD(trace),
     "write the steps' times as a Chrome trace"},
    {TAKES_TOLERANCE, 0, "max-error", "E", AN_ERROR, FIELD(max_error),
     "the error that one op may add (default: by its precision)"},

    {TAKES_MODE, 0, "evaluate", NULL, A_FLAG, FIELD(evaluates),
     "run a model that trains with training off"},
    {TAKES_TRAINING, 0, "batch", "N", A_COUNT, FIELD(batch),
     "samples in a step (default: the model's, else 32)"},
    {TAKES_TRAINING, 0, "epochs", "N", A_COUNT, FIELD(epochs),
     "how often to go through the samples (default: 1)"},
    {TAKES_TRAINING, 0, "steps", "N", A_COUNT, FIELD(steps), "or else, how many steps to take"},
    {TAKES_TRAINING, 0, "no-shuffle", NULL, A_FLAG, FIELD(keeps_order),
     "keep the samples in the order of their files"},
    {TAKES_TRAINING, 0, "seed", "SEED", A_SEED, FIELD(seed),
     "of shuffling and dropout (default: the saved one, else 0)"},
    {TAKES_TRAINING, 0, "holdout", "N", A_COUNT, FIELD(held_out),
     "evaluate on the last N samples, and do not train on them"},
    {TAKES_TRAINING, 0, "loss", "NAME", A_WORD, FIELD(loss),
     "the output to report as the loss (default: the first scalar)"},
    {TAKES_TRAINING, 0, "set", "NAME=VALUE", SETTING_LIST, FIELD(settings),
     "set variables, such as 'learning_rate*', to a number or a file"},
    {TAKES_TRAINING, 0, "freeze", "NAME", WORD_LIST, FIELD(frozen),
     "keep variables, such as 'conv2d_0.*', as they are"},
    {TAKES_TRAINING, 0, "save-every", "N", A_COUNT, FIELD(save_interval),
     "save after every N steps (default: after epochs)"},

    {TAKES_PLACES, 0, "places", "LIST", A_WORD, FIELD(places),
     "places by priority, such as opencl:fp16:image,cpu_onednn; or auto"},
    {TAKES_PLACES, 0, "strict", NULL, A_FLAG, FIELD(strict),
     "fail if no listed place takes an op, instead of using host"},
    {TAKES_PLACES | TAKES_RATES | TAKES_TUNING, 0, "threads", "N", A_TEAM, FIELD(threads),
     "CPU threads (default: the big cores that the process may use)"},
    {TAKES_PLACES, 0, "reuse", "none|keep-inputs|all", A_LEVEL, FIELD(reuse),
     "reuse of tensors' memory (default: keep-inputs)"},
    {TAKES_PLACES, 0, "no-pass", "LIST", PASS_NAMES, FIELD(disabled_passes),
     "passes to skip: constants, snaps, pieces, moves, scales, epilogues, dead-code, all"},
    {TAKES_PLACES | TAKES_RATES | TAKES_TUNING | TAKES_PLUGIN, 0, "cache-dir", "DIR", ANY_TEXT,
     FIELD(cache_folder), "where compiled programs and measured times are kept; '' keeps none"},
    {TAKES_PLACES | TAKES_RATES | TAKES_TUNING | TAKES_PLUGIN, 0, "option", "PLUGIN.NAME=VALUE",
     PLUGIN_OPTIONS, FIELD(plugin_options), "give a plugin one of its options"},

    {TAKES_PLACES, 0, "policy", "priority|cost", A_POLICY, FIELD(policy),
     "by order (default with a list of places), or by measured times"},
    {TAKES_PLACES, 0, "measure", NULL, A_FLAG, FIELD(measures),
     "time each kernel that has not been timed at these very shapes"},
    {TAKES_PLACES | TAKES_TUNING, 0, "no-measure", NULL, A_FLAG, FIELD(never_measures),
     "time nothing; plan from cached times and estimates"},
    {TAKES_PLACES | TAKES_TUNING, 0, "measure-seconds", "S", A_DURATION, FIELD(measuring_seconds),
     "stop timing after S seconds, and estimate the rest (default: 60)"},
    {TAKES_PLACES, 0, "pin", "NAME=PLACE", NAME_PINS, FIELD(pins),
     "send an op, or those of a pattern such as 'conv2d_1*', to a place"},
    {TAKES_PLACES, 0, "pin-type", "TYPE=PLACE", TYPE_PINS, FIELD(pins),
     "send the ops of a type, such as conv, to a place"},
    {TAKES_PLACES, 0, "plan", "FILE", A_WORD, FIELD(given_plan),
     "follow a plan that 'plan -o', 'solve' or 'tune' wrote"},

    {TAKES_VIEWS | TAKES_PROBLEM, 'o', "output", "FILE", A_WORD, FIELD(plan_file),
     "write the plan as JSON, for --plan"},
    {TAKES_VIEWS, 0, "export-problem", "FILE", A_WORD, FIELD(problem_file),
     "write the ops, candidates and costs as JSON; implies --policy cost"},
    {TAKES_VIEWS, 0, "dot", NULL, A_FLAG, FIELD(prints_dot), "print the graph for Graphviz"},
    {TAKES_VIEWS, 0, "html", "FILE", A_WORD, FIELD(page_file),
     "write a web page with the graph, times and rejected alternatives"},
    {TAKES_VIEWS, 0, "compare", NULL, A_FLAG, FIELD(compares),
     "predict the model's time on each place of this machine alone"},

    {TAKES_RATES, 0, "measure", NULL, A_FLAG, FIELD(measures),
     "time each place's compute rate, bandwidth and launch"},

    {TAKES_BASICS, 0, "json", NULL, A_FLAG, FIELD(json), "print one JSON object"},
    {TAKES_BASICS, 0, "verbose", NULL, A_FLAG, FIELD(verbose),
     "tell of slow work, such as planning and compiling"},
    {TAKES_BASICS, 'h', "help", NULL, A_FLAG, FIELD(help), "print this help"},
};

#endif
