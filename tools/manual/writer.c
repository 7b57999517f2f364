/* Copies the man page's frame from stdin to stdout, and fills in the lines @COMMANDS@ and
 * @OPTIONS@. It runs on the machine that builds, so it needs no library. */
#define COMMAND(name) #name, NULL
#include "../command_table.h"
#include "../option_table.h"

#include <ctype.h>
#include <stdio.h>
#include <string.h>

/* A bit for each row of `commands`. */
typedef unsigned command_set;

static command_set takers_of(const option_entry *entry)
{
    command_set takers = 0;

    for (size_t i = 0; i < LENGTH(commands); i++)
        if (commands[i].option_groups & entry->group)
            takers |= 1u << i;
    return takers;
}

/* Plain dashes and quotes would be typeset as others, which a shell does not understand. */
static void write_letter(char letter)
{
    if (letter == '-')
        fputs("\\-", stdout);
    else if (letter == '\'')
        fputs("\\(aq", stdout);
    else
        putchar(letter);
}

static void write_text(const char *text)
{
    while (*text)
        write_letter(*text++);
}

/* Capitals stand for something, and are italic. Other words are typed as they are, and bold. */
static void write_syntax(const char *text)
{
    for (char font = 'R'; *text; text++) {
        const unsigned char letter = *text;
        const char wanted = isupper(letter) ? 'I' : islower(letter) || letter == '-' ? 'B' : 'R';

        if (wanted != font)
            printf("\\f%c", font = wanted);
        write_letter(*text);
    }
    fputs("\\fR", stdout);
}

static void write_option(const option_entry *entry)
{
    puts(".TP");
    if (entry->letter)
        printf("\\fB\\-%c\\fR, ", entry->letter);
    write_syntax("--");
    write_syntax(entry->name);
    if (entry->value_name) {
        putchar(' ');
        write_syntax(entry->value_name);
    }
    fputs("\n\\&", stdout);
    write_text(entry->help);
    putchar('\n');
}

static void write_options_of(command_set takers)
{
    for (size_t i = 0; i < LENGTH(options); i++)
        if (takers_of(&options[i]) == takers)
            write_option(&options[i]);
}

static void write_commands(void)
{
    for (size_t i = 0; i < LENGTH(commands); i++) {
        printf(".SS \"oarlock %s", commands[i].name);
        write_syntax(commands[i].operands);
        puts("\"");
        write_text(commands[i].summary);
        putchar('\n');
        write_options_of(1u << i);
    }
}

static void write_heading(command_set takers)
{
    fputs(".SS For", stdout);
    if (__builtin_popcount(takers) == LENGTH(commands)) {
        puts(" every command");
        return;
    }
    for (; takers; takers &= takers - 1) {
        const int left = __builtin_popcount(takers) - 1;
        printf(" %s%s", commands[__builtin_ctz(takers)].name,
               left > 1 ? ","
               : left   ? " and"
                        : "\n");
    }
}

static bool is_first_for_its_takers(const option_entry *entry)
{
    for (const option_entry *earlier = options; earlier < entry; earlier++)
        if (takers_of(earlier) == takers_of(entry))
            return false;
    return true;
}

/* A section for each set of commands that shares options, the largest first. */
static void write_shared_options(void)
{
    for (int size = LENGTH(commands); size > 1; size--) {
        for (const option_entry *entry = options; entry < options + LENGTH(options); entry++) {
            const command_set takers = takers_of(entry);

            if (__builtin_popcount(takers) == size && is_first_for_its_takers(entry)) {
                write_heading(takers);
                write_options_of(takers);
            }
        }
    }
}

int main(void)
{
    for (char line[256]; fgets(line, sizeof line, stdin);) {
        if (strcmp(line, "@COMMANDS@\n") == 0)
            write_commands();
        else if (strcmp(line, "@OPTIONS@\n") == 0)
            write_shared_options();
        else
            fputs(line, stdout);
    }
    return fflush(stdout) != 0 || ferror(stdout);
}
