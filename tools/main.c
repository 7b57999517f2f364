/* The oarlock command. */
#include "commands.h"
#include "json.h"

#include <locale.h>
#include <signal.h>
#include <string.h>

#define TAKES_PREDICTOR (TAKES_BASICS | TAKES_MODEL | TAKES_INPUTS | TAKES_PLACES)

typedef struct command {
    const char *name;
    bool (*run)(session *work);
    unsigned option_groups;
    const char *operands;
    const char *summary;
} command;

static const command commands[] = {
    {"devices", devices_command, TAKES_BASICS | TAKES_RATES, "",
     "List the plugins, their devices and places, and why any did not load."},
    {"info", info_command, TAKES_BASICS | TAKES_MODEL, " MODEL",
     "List a model's inputs, outputs and ops, and every op that is not supported."},
    {"run", run_command, TAKES_PREDICTOR | TAKES_MODE | TAKES_RESULTS, " MODEL -i [NAME=]FILE...",
     "Run a model, and print or write its outputs."},
    {"plan", plan_command, TAKES_PREDICTOR | TAKES_MODE | TAKES_VIEWS, " MODEL",
     "Show where each op runs and why, the conversions, and the working memory."},
    {"solve", solve_command, TAKES_BASICS | TAKES_PROBLEM, " PROBLEM [-o PLAN]",
     "Find the cheapest plan for an exported problem, with no device or model."},
    {"bench", bench_command, TAKES_PREDICTOR | TAKES_MODE | TAKES_TIMING, " MODEL",
     "Time a model, from inputs in host memory to outputs in host memory."},
    {"check", check_command, TAKES_PREDICTOR | TAKES_MODE | TAKES_TOLERANCE, " MODEL",
     "Compare each step with the reference, and name the first that goes wrong."},
    {"tune", tune_command, TAKES_BASICS | TAKES_MODEL | TAKES_TUNING,
     " MODEL --samples DIR --max-error E [-o PLAN]",
     "Find the fastest plan of mixed precision that keeps the outputs within an error."},
    {"train", train_command, TAKES_PREDICTOR | TAKES_TRAINING, " MODEL -i [NAME=]FILE... [-o DIR]",
     "Train a Paddle program that holds its gradient and optimizer ops."},
    {"compress", compress_command, TAKES_BASICS | TAKES_MODEL | TAKES_COPY, " MODEL -o DIR",
     "Copy a Paddle model into a new folder, with 8-bit weights."},
    {"conform", conform_command, TAKES_BASICS | TAKES_PLUGIN, " PLUGIN",
     "Test a plugin, by its name or its .so file, against the reference."},
};

static void print_commands(void)
{
    table rows = {.alignment = "ll"};

    print_line("Usage: oarlock COMMAND [MODEL] [OPTION]...");
    print_line("Runs a neural network on the hardware that this machine has.");
    end_line();
    for (size_t i = 0; i < LENGTH(commands); i++) {
        add_cell(&rows, "%s", commands[i].name);
        add_cell(&rows, "%s", commands[i].summary);
    }
    print_table(&rows);
    end_line();
    print_line("MODEL is a model's file, or a folder that holds one model.");
    print_line("'oarlock COMMAND --help' lists the options, and 'oarlock --version' the version.");
}

static void print_help(const command *chosen)
{
    print_line("Usage: oarlock %s%s [OPTION]...", chosen->name, chosen->operands);
    print_line("%s", chosen->summary);
    end_line();
    print_options(chosen->option_groups);
}

static int execute(const command *chosen, int count, char **line)
{
    arguments given;
    int status = STATUS_DONE;

    if (!parse_arguments(count, line, chosen->option_groups, &given)) {
        remark("see 'oarlock %s --help'", chosen->name);
        status = STATUS_WRONG_USAGE;
    } else if (given.help) {
        print_help(chosen);
    } else {
        session work = {.given = &given};
        status = chosen->run(&work) ? STATUS_DONE : STATUS_FAILED;
        close_session(&work);
    }
    free_arguments(&given);
    return status;
}

static int dispatch(int count, char **line)
{
    if (count < 1) {
        remark("no command is given; see 'oarlock --help'");
        return STATUS_WRONG_USAGE;
    }
    for (size_t i = 0; i < LENGTH(commands); i++)
        if (strcmp(line[0], commands[i].name) == 0)
            return execute(&commands[i], count, line);

    if (strcmp(line[0], "--help") == 0 || strcmp(line[0], "-h") == 0) {
        print_commands();
    } else if (strcmp(line[0], "--version") == 0) {
        print_line("oarlock %s", oar_version());
    } else {
        remark("unknown command '%s'; see 'oarlock --help'", line[0]);
        return STATUS_WRONG_USAGE;
    }
    return STATUS_DONE;
}

int main(int argc, char **argv)
{
    /* Names are UTF-8 and numbers have a decimal point, whatever the user's locale. */
    setlocale(LC_CTYPE, "C.UTF-8");
    /* A limit on file sizes then fails the write, which cleans up after itself. */
    signal(SIGXFSZ, SIG_IGN);
    start_json();

    const int status = dispatch(argc - 1, argv + 1);
    return finish_output() || status != STATUS_DONE ? status : STATUS_FAILED;
}
