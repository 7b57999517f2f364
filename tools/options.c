#include "options.h"

#include "option_table.h"

#include <getopt.h>
#include <stdlib.h>
#include <string.h>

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
        return parse_value(ANY_TEXT, word, &given->model);
    if (groups & TAKES_PLUGIN && !given->plugin)
        return parse_value(ANY_TEXT, word, &given->plugin);
    if (groups & TAKES_PROBLEM && !given->problem_file)
        return parse_value(ANY_TEXT, word, &given->problem_file);
    return (follows_input && parse_value(WORD_LIST, word, &given->inputs)) ||
           fail("unexpected argument '%s'", word);
}

/* A name may stand for different options in different commands. */
static bool take_option(const char *name, const char *command, unsigned groups, arguments *given)
{
    const option_entry *entry = options;

    while (!(entry->group & groups) || strcmp(entry->name, name) != 0)
        if (++entry == options + LENGTH(options))
            return fail("'%s' has no option --%s", command, name);
    return parse_value(entry->kind, optarg, (char *)given + entry->offset) ||
           fail("--%s takes %s, not '%s'", entry->name, expected_value(entry->kind), optarg);
}

static bool reject_option(const char *word)
{
    const option_entry *entry = find_option(optopt);

    if (entry)
        return fail("--%s takes %s", entry->name, expected_value(entry->kind));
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
