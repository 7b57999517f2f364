/* The oarlock command. */
#include "command_table.h"
#include "interruption.h"
#include "json.h"

#include <locale.h>
#include <signal.h>
#include <string.h>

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
        oar_set_memory_limit(given.memory_limit);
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
    const bool is_written = finish_output();

    obey_interruption();
    return is_written || status != STATUS_DONE ? status : STATUS_FAILED;
}
