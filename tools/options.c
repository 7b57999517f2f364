#include "options.h"

#include "lod.h"

#include <ctype.h>
#include <errno.h>
#include <getopt.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

/* ---- Kinds of values ---- */

typedef struct value_kind {
    bool (*parse)(const char *text, void *field);
    const char *expected; /* completes "--option takes" */
} value_kind;

static bool parse_flag(const char *text, void *field)
{
    (void)text;
    *(bool *)field = true;
    return true;
}

static bool parse_text(const char *text, void *field)
{
    *(const char **)field = text;
    return true;
}

static bool parse_word(const char *text, void *field)
{
    return *text && parse_text(text, field);
}

static bool append_word(const char *text, void *field)
{
    word_list *list = field;
    const char **items = reallocate(list->items, (list->count + 1) * sizeof *items);

    if (!items)
        return false;
    list->items = items;
    return parse_word(text, &items[list->count++]);
}

/* Reads a number from 0 to INT32_MAX and moves past it, or gives -1. */
static int32_t take_count(const char **text)
{
    char *end;
    if (!isdigit((unsigned char)**text))
        return -1;

    const long long count = strtoll(*text, &end, 10);
    *text = end;
    return count <= INT32_MAX ? (int32_t)count : -1;
}

static bool parse_count(const char *text, void *field)
{
    *(int32_t *)field = take_count(&text);
    return *(int32_t *)field > 0 && !*text;
}

static bool parse_seed(const char *text, void *field)
{
    char *end;

    errno = 0;
    *(seed_option *)field = (seed_option){true, strtoull(text, &end, 10)};
    return isdigit((unsigned char)*text) && !*end && !errno;
}

static bool parse_threads(const char *text, void *field)
{
    return parse_count(text, field) && *(int32_t *)field <= OAR_MAX_THREADS;
}

bool parse_shape(const char *word, oar_shape *shape)
{
    const char *equals = strrchr(word, '=');
    const char *text = equals ? equals + 1 : word;

    *shape = (oar_shape){0};
    if (strcmp(text, "scalar") == 0)
        return true;
    for (; shape->rank < OAR_MAX_RANK; text++) {
        const int32_t size = take_count(&text);
        shape->dims[shape->rank++] = size;
        if (size < 0 || (*text != 'x' && *text != ','))
            return size >= 0 && !*text;
    }
    return false;
}

static bool append_shape(const char *text, void *field)
{
    oar_shape shape;
    return parse_shape(text, &shape) && append_word(text, field);
}

static bool append_lod(const char *text, void *field)
{
    oar_lod lod;
    const bool valid = parse_lod(text, &lod);

    free_lod(&lod);
    return valid && append_word(text, field);
}

static bool append_setting(const char *text, void *field)
{
    const char *equals = strchr(text, '=');
    return equals && equals > text && equals[1] && append_word(text, field);
}

static bool append_plugin_option(const char *text, void *field)
{
    const char *equals = strchr(text, '=');
    return equals && memchr(text, '.', (size_t)(equals - text)) && append_word(text, field);
}

static bool append_pin(const char *text, bool is_by_type, pin_list *list)
{
    const char *equals = strrchr(text, '=');
    if (!equals || equals == text || !equals[1])
        return false;

    oar_pin *items = reallocate(list->items, (list->count + 1) * sizeof *items);
    if (!items)
        return false;
    list->items = items;

    const char *ops = format_text("%.*s", (int)(equals - text), text);
    items[list->count++] = (oar_pin){is_by_type ? NULL : ops, is_by_type ? ops : NULL, equals + 1};
    return ops != NULL;
}

static bool append_name_pin(const char *text, void *field)
{
    return append_pin(text, false, field);
}

static bool append_type_pin(const char *text, void *field)
{
    return append_pin(text, true, field);
}

static bool parse_positive(const char *text, void *field)
{
    char *end;
    const double number = *(double *)field = strtod(text, &end);

    return !*end && isfinite(number) && number > 0;
}

static bool parse_share(const char *text, void *field)
{
    return parse_positive(text, field) && *(double *)field < 1;
}

static bool parse_means(const char *text, void *field)
{
    channel_values *list = field;

    for (list->count = 0; (size_t)list->count < LENGTH(list->values);) {
        char *end;
        const double value = strtod(text, &end);
        if (end == text || !isfinite(value))
            return false;
        list->values[list->count++] = value;
        if (*end != ',')
            return !*end && list->count != 2;
        text = end + 1;
    }
    return false;
}

static bool parse_deviations(const char *text, void *field)
{
    const channel_values *list = field;
    bool valid = parse_means(text, field);

    for (int i = 0; i < list->count; i++)
        valid = valid && list->values[i] > 0;
    return valid;
}

typedef struct keyword {
    const char *name; /* NULL ends a list */
    int32_t value;
} keyword;

static bool find_keyword(const keyword *keywords, const char *text, size_t length, int32_t *value)
{
    for (; keywords->name; keywords++) {
        if (strlen(keywords->name) == length && strncmp(keywords->name, text, length) == 0) {
            *value = keywords->value;
            return true;
        }
    }
    return false;
}

static bool parse_reuse(const char *text, void *field)
{
    static const keyword levels[] = {
        {"none", OAR_REUSE_NONE},
        {"keep-inputs", OAR_REUSE_KEEP_INPUTS},
        {"all", OAR_REUSE_ALL},
        {0},
    };
    return find_keyword(levels, text, strlen(text), field);
}

static bool parse_policy(const char *text, void *field)
{
    static const keyword policies[] = {
        {"priority", OAR_POLICY_PRIORITY},
        {"cost", OAR_POLICY_COST},
        {0},
    };
    return find_keyword(policies, text, strlen(text), field);
}

static bool parse_passes(const char *text, void *field)
{
    static const keyword passes[] = {
        {"constants", OAR_PASS_CONSTANTS},
        {"snaps", OAR_PASS_SNAPS},
        {"pieces", OAR_PASS_PIECES},
        {"moves", OAR_PASS_MOVES},
        {"scales", OAR_PASS_SCALES},
        {"epilogues", OAR_PASS_EPILOGUES},
        {"dead-code", OAR_PASS_DEAD_CODE},
        {"all", OAR_PASS_ALL},
        {0},
    };

    do {
        const size_t length = strcspn(text, ",");
        int32_t bits;
        if (!find_keyword(passes, text, length, &bits))
            return false;
        *(uint32_t *)field |= bits;
        text += length;
    } while (*text++);
    return true;
}

static const value_kind a_flag = {parse_flag, "no value"};
static const value_kind any_text = {parse_text, "a text"};
static const value_kind a_word = {parse_word, "a value"};
static const value_kind words = {append_word, "a value"};
static const value_kind a_count = {parse_count, "a whole number from 1 to 2147483647"};
static const value_kind a_seed = {parse_seed, "a whole number from 0 to 2^64 - 1"};
static const value_kind a_team = {parse_threads, "a whole number from 1 to 1024"};
static const value_kind shapes = {append_shape, "up to 8 sizes, such as 1x3x224x224, or scalar"};
static const value_kind lods = {append_lod,
                                "up to 4 levels of offsets, such as 0,3,7 or 0,2/0,3,7"};
static const value_kind settings = {append_setting, "NAME=NUMBER or NAME=FILE"};
static const value_kind plugin_options = {append_plugin_option, "PLUGIN.NAME=VALUE"};
static const value_kind means = {parse_means, "one number, or three with commas between"};
static const value_kind deviations = {parse_deviations,
                                      "one number above 0, or three with commas between"};
static const value_kind a_level = {parse_reuse, "none, keep-inputs or all"};
static const value_kind a_policy = {parse_policy, "priority or cost"};
static const value_kind a_duration = {parse_positive, "a number of seconds above 0"};
static const value_kind an_error = {parse_positive, "a number above 0"};
static const value_kind a_share = {parse_share,
                                   "a number above 0 and below 1, such as 0.02 for 2%"};
static const value_kind name_pins = {append_name_pin, "NAME=PLACE"};
static const value_kind type_pins = {append_type_pin, "TYPE=PLACE"};
static const value_kind pass_names = {
    parse_passes, "a list of constants, pieces, moves, scales, epilogues, dead-code or all"};

/* ---- The options ---- */

typedef struct option_entry {
    unsigned group;
    char letter;
    const char *name;
    const char *value_name; /* NULL for a flag */
    const value_kind *kind;
    size_t offset;
    const char *help;
} option_entry;

#define FIELD(name) offsetof(arguments, name)

static const option_entry options[] = {
    {TAKES_TUNING, 0, "samples", "DIR", &a_word, FIELD(sample_folder),
     "real inputs: a file or a subfolder each, or the rows of one array"},
    {TAKES_TUNING, 0, "max-error", "E", &a_share, FIELD(max_error),
     "the greatest error of any output beside fp32, such as 0.02"},
    {TAKES_TUNING, 'o', "output", "FILE", &a_word, FIELD(plan_file),
     "where to write the plan (default: " DEFAULT_TUNED_PLAN ")"},
    {TAKES_TUNING, 0, "holdout", "N", &a_count, FIELD(held_out),
     "how many samples only verify the plan (default: a quarter)"},
    {TAKES_TUNING, 0, "places", "LIST", &a_word, FIELD(places),
     "the places to choose among (default: all those of the CPU plugins)"},

    {TAKES_PLUGIN, 0, "places", "LIST", &a_word, FIELD(places),
     "the places to test (default: all those of the plugin)"},
    {TAKES_PLUGIN, 0, "ops", "LIST", &a_word, FIELD(ops),
     "the rows of the table to test, such as conv,graph-chain (default: all)"},
    {TAKES_PLUGIN, 0, "cases", "N", &a_count, FIELD(case_count),
     "how many cases of each op (default: 64, or more if few are offered)"},
    {TAKES_PLUGIN, 0, "seed", "SEED", &a_seed, FIELD(seed), "of the first case (default: 0)"},
    {TAKES_PLUGIN, 0, "case", "CHOICES", &a_word, FIELD(choices),
     "test one case, as a failure's command gives it"},
    {TAKES_PLUGIN, 0, "threads", "N", &a_team, FIELD(threads), "the size of the team (default: 2)"},
    {TAKES_PLUGIN, 0, "timeout", "S", &a_duration, FIELD(timeout),
     "the seconds after which one call counts as a hang (default: 120)"},
    {TAKES_PLUGIN, 0, "junit", "FILE", &a_word, FIELD(junit_file),
     "write the results as JUnit XML too"},

    {TAKES_MODEL, 0, "weights", "PATH", &a_word, FIELD(weights),
     "take the weights from this file, folder of files, or other model"},
    {TAKES_MODEL, 0, "draw-weights", "SEED", &a_seed, FIELD(weight_seed),
     "draw the weights at random, as before any training"},
    {TAKES_MODEL, 0, "weight-fold", "N", &a_count, FIELD(weight_fold),
     "read 8-bit weight files that were written with this fold"},
    {TAKES_COPY, 0, "fold", "N", &a_count, FIELD(fold),
     "cut each weight into about N chunks with their own ranges (default: 1)"},

    {TAKES_INPUTS, 'i', "input", "[NAME=]FILE", &words, FIELD(inputs),
     "a .npy file, text, PNG or JPEG; FILE:1-13 chooses columns"},
    {TAKES_INPUTS | TAKES_TUNING, 0, "shape", "[NAME=]SHAPE", &shapes, FIELD(shapes),
     "an input's shape, such as 1x3x224x224"},
    {TAKES_INPUTS, 0, "lod", "[NAME=]OFFSETS", &lods, FIELD(lods),
     "divide an input's rows into sequences, such as 0,3,7"},
    {TAKES_INPUTS, 0, "lengths", "[NAME=]FILE", &words, FIELD(lengths),
     "the same, from a file with the length of each sequence"},
    {TAKES_INPUTS | TAKES_TUNING, 0, "mean", "M[,M,M]", &means, FIELD(pictures.mean),
     "subtract this from a picture, once it is scaled to 0..1"},
    {TAKES_INPUTS | TAKES_TUNING, 0, "std", "S[,S,S]", &deviations, FIELD(pictures.deviation),
     "then divide it by this"},
    {TAKES_INPUTS | TAKES_TUNING, 0, "bgr", NULL, &a_flag, FIELD(pictures.is_bgr),
     "put blue first; --mean and --std follow that order"},

    {TAKES_RESULTS | TAKES_COPY | TAKES_TRAINING, 'o', "output", "DIR", &a_word,
     FIELD(output_folder), "write the results into this folder"},
    {TAKES_PLACES, 0, "fetch", "NAME", &words, FIELD(fetches),
     "also keep the tensor with this name in the model"},
    {TAKES_RESULTS, 0, "sample-count", "N", &a_count, FIELD(sample_count),
     "print N evenly spaced values of each fetch (default: 16)"},
    {TAKES_RESULTS, 0, "sample-stride", "N", &a_count, FIELD(sample_stride),
     "print every Nth value of each fetch"},

    {TAKES_TIMING, 0, "runs", "N", &a_count, FIELD(runs), "how many runs to time (default: 20)"},
    {TAKES_TIMING, 0, "new-shape", "[NAME=]SHAPE", &shapes, FIELD(new_shapes),
     "afterwards, time the first run at this shape"},
    {TAKES_TIMING, 0, "profile", NULL, &a_flag, FIELD(profiles), "time each step too"},
    {TAKES_TIMING, 0, "trace", "FILE", &a_word, FIELD(trace),
     "write the steps' times as a Chrome trace"},
    {TAKES_TOLERANCE, 0, "max-error", "E", &an_error, FIELD(max_error),
     "the error that one op may add (default: by its precision)"},

    {TAKES_MODE, 0, "evaluate", NULL, &a_flag, FIELD(evaluates),
     "run a model that trains with training off"},
    {TAKES_TRAINING, 0, "batch", "N", &a_count, FIELD(batch),
     "samples in a step (default: the model's, else 32)"},
    {TAKES_TRAINING, 0, "epochs", "N", &a_count, FIELD(epochs),
     "how often to go through the samples (default: 1)"},
    {TAKES_TRAINING, 0, "steps", "N", &a_count, FIELD(steps), "or else, how many steps to take"},
    {TAKES_TRAINING, 0, "no-shuffle", NULL, &a_flag, FIELD(keeps_order),
     "keep the samples in the order of their files"},
    {TAKES_TRAINING, 0, "seed", "SEED", &a_seed, FIELD(seed),
     "of shuffling and dropout (default: the saved one, else 0)"},
    {TAKES_TRAINING, 0, "holdout", "N", &a_count, FIELD(held_out),
     "evaluate on the last N samples, and do not train on them"},
    {TAKES_TRAINING, 0, "loss", "NAME", &a_word, FIELD(loss),
     "the output to report as the loss (default: the first scalar)"},
    {TAKES_TRAINING, 0, "set", "NAME=VALUE", &settings, FIELD(settings),
     "set variables, such as 'learning_rate*', to a number or a file"},
    {TAKES_TRAINING, 0, "freeze", "NAME", &words, FIELD(frozen),
     "keep variables, such as 'conv2d_0.*', as they are"},
    {TAKES_TRAINING, 0, "save-every", "N", &a_count, FIELD(save_interval),
     "save after every N steps (default: after epochs)"},

    {TAKES_PLACES, 0, "places", "LIST", &a_word, FIELD(places),
     "places by priority, such as opencl:fp16:image,cpu_onednn; or auto"},
    {TAKES_PLACES, 0, "strict", NULL, &a_flag, FIELD(strict),
     "fail if no listed place takes an op, instead of using host"},
    {TAKES_PLACES | TAKES_RATES | TAKES_TUNING, 0, "threads", "N", &a_team, FIELD(threads),
     "CPU threads (default: all that the process may use)"},
    {TAKES_PLACES, 0, "reuse", "LEVEL", &a_level, FIELD(reuse),
     "reuse of tensors' memory: none, keep-inputs (default) or all"},
    {TAKES_PLACES, 0, "no-pass", "LIST", &pass_names, FIELD(disabled_passes),
     "passes to skip: constants, snaps, pieces, moves, scales, epilogues, dead-code, all"},
    {TAKES_PLACES | TAKES_RATES | TAKES_TUNING | TAKES_PLUGIN, 0, "cache-dir", "DIR", &any_text,
     FIELD(cache_folder), "where compiled programs and measured times are kept; '' keeps none"},
    {TAKES_PLACES | TAKES_RATES | TAKES_TUNING | TAKES_PLUGIN, 0, "option", "PLUGIN.NAME=VALUE",
     &plugin_options, FIELD(plugin_options), "give a plugin one of its options"},

    {TAKES_PLACES, 0, "policy", "POLICY", &a_policy, FIELD(policy),
     "priority (default with a list of places) or cost, which measures"},
    {TAKES_PLACES, 0, "measure", NULL, &a_flag, FIELD(measures),
     "time each kernel that has not been timed at these very shapes"},
    {TAKES_PLACES | TAKES_TUNING, 0, "no-measure", NULL, &a_flag, FIELD(never_measures),
     "time nothing; plan from cached times and estimates"},
    {TAKES_PLACES | TAKES_TUNING, 0, "measure-seconds", "S", &a_duration, FIELD(measuring_seconds),
     "stop timing after S seconds, and estimate the rest (default: 60)"},
    {TAKES_PLACES, 0, "pin", "NAME=PLACE", &name_pins, FIELD(pins),
     "send an op, or those of a pattern such as 'conv2d_1*', to a place"},
    {TAKES_PLACES, 0, "pin-type", "TYPE=PLACE", &type_pins, FIELD(pins),
     "send the ops of a type, such as conv, to a place"},
    {TAKES_PLACES, 0, "plan", "FILE", &a_word, FIELD(given_plan),
     "follow a plan that 'plan -o', 'solve' or 'tune' wrote"},

    {TAKES_VIEWS | TAKES_PROBLEM, 'o', "output", "FILE", &a_word, FIELD(plan_file),
     "write the plan as JSON, for --plan"},
    {TAKES_VIEWS, 0, "export-problem", "FILE", &a_word, FIELD(problem_file),
     "write the ops, candidates and costs as JSON; implies --policy cost"},
    {TAKES_VIEWS, 0, "dot", NULL, &a_flag, FIELD(prints_dot), "print the graph for Graphviz"},
    {TAKES_VIEWS, 0, "html", "FILE", &a_word, FIELD(page_file),
     "write a web page with the graph, times and rejected alternatives"},
    {TAKES_VIEWS, 0, "compare", NULL, &a_flag, FIELD(compares),
     "predict the model's time on each place of this machine alone"},

    {TAKES_RATES, 0, "measure", NULL, &a_flag, FIELD(measures),
     "time each place's compute rate, bandwidth and launch"},

    {TAKES_BASICS, 0, "json", NULL, &a_flag, FIELD(json), "print one JSON object"},
    {TAKES_BASICS, 0, "verbose", NULL, &a_flag, FIELD(verbose),
     "tell of slow work, such as planning and compiling"},
    {TAKES_BASICS, 'h', "help", NULL, &a_flag, FIELD(help), "print this help"},
};

void print_options(unsigned groups)
{
    table rows = {.alignment = "ll"};

    for (const option_entry *entry = options; entry < options + LENGTH(options); entry++) {
        const char letter[] = {'-', entry->letter, ',', 0};
        if (!(entry->group & groups))
            continue;
        add_cell(&rows, "%3s --%s %s", entry->letter ? letter : "", entry->name,
                 entry->value_name ? entry->value_name : "");
        add_cell(&rows, "%s", entry->help);
    }
    print_table(&rows);
}

/* ---- Parsing ---- */

/* getopt's codes for a word that is no option, and for the first option that has no letter. */
enum { PLAIN_WORD = 1, FIRST_LONG_CODE = 256 };

typedef struct getopt_tables {
    char letters[2 * LENGTH(options) + 3];
    struct option names[LENGTH(options) + 1];
} getopt_tables;

static int code_of(const option_entry *entry)
{
    return entry->letter ? entry->letter : FIRST_LONG_CODE + (int)(entry - options);
}

static const option_entry *find_option(int code)
{
    for (size_t i = 0; i < LENGTH(options); i++)
        if (code_of(&options[i]) == code)
            return &options[i];
    return NULL;
}

static getopt_tables make_getopt_tables(void)
{
    getopt_tables tables = {.letters = "-:"}; /* words in their order; no messages */
    char *letter = tables.letters + strlen(tables.letters);

    for (size_t i = 0; i < LENGTH(options); i++) {
        const option_entry *entry = &options[i];
        const int has_value = entry->value_name ? required_argument : no_argument;

        tables.names[i] = (struct option){entry->name, has_value, NULL, code_of(entry)};
        if (entry->letter)
            *letter++ = entry->letter;
        if (entry->letter && entry->value_name)
            *letter++ = ':';
    }
    return tables;
}

static bool take_plain_word(const char *word, bool follows_input, unsigned groups, arguments *given)
{
    if (groups & TAKES_MODEL && !given->model)
        return parse_text(word, &given->model);
    if (groups & TAKES_PLUGIN && !given->plugin)
        return parse_text(word, &given->plugin);
    if (groups & TAKES_PROBLEM && !given->problem_file)
        return parse_text(word, &given->problem_file);
    return (follows_input && append_word(word, &given->inputs)) ||
           fail("unexpected argument '%s'", word);
}

/* A name may stand for different options in different commands. */
static bool take_option(const char *name, const char *command, unsigned groups, arguments *given)
{
    const option_entry *entry = options;

    while (!(entry->group & groups) || strcmp(entry->name, name) != 0)
        if (++entry == options + LENGTH(options))
            return fail("'%s' has no option --%s", command, name);
    return entry->kind->parse(optarg, (char *)given + entry->offset) ||
           fail("--%s takes %s, not '%s'", entry->name, entry->kind->expected, optarg);
}

static bool reject_option(const char *word)
{
    const option_entry *entry = find_option(optopt);

    if (entry)
        return fail("--%s takes %s", entry->name, entry->kind->expected);
    return optopt ? fail("unknown option '-%c'", optopt) : fail("unknown option '%s'", word);
}

static bool check_placement(unsigned groups, const arguments *given)
{
    const bool may_measure =
        groups & TAKES_TUNING || given->measures || chosen_policy(given) == OAR_POLICY_COST;

    if (groups & TAKES_PROBLEM && !given->problem_file)
        return fail("no problem is given; 'oarlock plan --export-problem' writes one");
    if (given->prints_dot && (given->json || given->compares))
        return fail("give --dot or --%s, not both", given->json ? "json" : "compare");
    if (given->measures && given->never_measures)
        return fail("give --measure or --no-measure, not both");
    if (given->measuring_seconds && (!may_measure || given->never_measures))
        return fail("--measure-seconds needs --measure or --policy cost, and no --no-measure");
    if (groups & TAKES_RATES && given->threads && !given->measures)
        return fail("--threads needs --measure");
    return true;
}

static bool check_together(unsigned groups, const arguments *given)
{
    if (groups & TAKES_MODEL && !given->model)
        return fail("no model is given");
    if (groups & TAKES_PLUGIN && !given->plugin)
        return fail("no plugin is given");
    if (groups & TAKES_COPY && !given->output_folder)
        return fail("no folder is given for the copy; name one with -o");
    if (groups & TAKES_TUNING && !given->sample_folder)
        return fail("no samples are given; name their folder with --samples");
    if (groups & TAKES_TUNING && !given->max_error)
        return fail("no error is given; allow one with --max-error, such as 0.02");
    if (given->weights && given->weight_seed.is_given)
        return fail("give --weights or --draw-weights, not both");
    if (groups & TAKES_COPY && (given->weights || given->weight_seed.is_given))
        return fail("the copy takes the model's own weights");
    if (given->epochs && given->steps)
        return fail("give --epochs or --steps, not both");
    if (given->save_interval && !given->output_folder)
        return fail("--save-every needs a folder; name one with -o");
    if (given->sample_count && given->sample_stride)
        return fail("give --sample-count or --sample-stride, not both");
    if ((given->sample_count || given->sample_stride) && !given->fetches.count)
        return fail("--sample-count and --sample-stride need a tensor to --fetch");
    return true;
}

bool parse_arguments(int count, char **line, unsigned groups, arguments *given)
{
    const getopt_tables tables = make_getopt_tables();
    bool valid = true, follows_input = false;

    *given = (arguments){.line = line};
    for (int code;
         valid && (code = getopt_long(count, line, tables.letters, tables.names, NULL)) != -1;) {
        const option_entry *entry = find_option(code);

        if (code == PLAIN_WORD) {
            valid = take_plain_word(optarg, follows_input, groups, given);
        } else {
            valid = entry ? take_option(entry->name, line[0], groups, given)
                          : reject_option(line[optind - 1]);
            follows_input = code == 'i';
        }
    }
    for (int i = optind; valid && i < count; i++) /* the words after "--" */
        valid = take_plain_word(line[i], follows_input, groups, given);
    return valid &&
           (given->help || (check_together(groups, given) && check_placement(groups, given)));
}

oar_policy chosen_policy(const arguments *given)
{
    return !given->policy && given->problem_file ? OAR_POLICY_COST : given->policy;
}

void free_arguments(arguments *given)
{
    for (size_t i = 0; i < given->pins.count; i++) {
        free((void *)given->pins.items[i].name);
        free((void *)given->pins.items[i].type);
    }
    free(given->pins.items);
    free(given->inputs.items);
    free(given->shapes.items);
    free(given->lods.items);
    free(given->lengths.items);
    free(given->frozen.items);
    free(given->settings.items);
    free(given->plugin_options.items);
    free(given->fetches.items);
    free(given->new_shapes.items);
}
