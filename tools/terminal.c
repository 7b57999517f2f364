#include "terminal.h"

#include "clock.h"
#include "common/direction.h"

#include <errno.h>
#include <math.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>
#include <wchar.h>
#include <wctype.h>

enum { MAX_COLUMNS = 12, BAR_INTERVAL_MS = 100, LINE_INTERVAL_MS = 10000 };

static bool has_failed, shows_bar;

static void *unless_out_of_memory(void *memory)
{
    if (!memory) {
        fputs("oarlock: out of memory\n", stderr);
        has_failed = true;
    }
    return memory;
}

void *allocate(size_t count, size_t size)
{
    return unless_out_of_memory(calloc(count ? count : 1, size ? size : 1));
}

void *reallocate(void *memory, size_t size)
{
    return unless_out_of_memory(realloc(memory, size));
}

void *make_room(void *items, size_t count, size_t *capacity, size_t size)
{
    if (count < *capacity)
        return items;

    void *larger = reallocate(items, (2 * count + 16) * size);
    if (larger)
        *capacity = 2 * count + 16;
    return larger;
}

OAR_PRINTF(1, 0) static char *format_values(const char *format, va_list values)
{
    char *text;
    return unless_out_of_memory(vasprintf(&text, format, values) < 0 ? NULL : text);
}

/* Declares `text`, made from the calling function's `format` and the arguments after it. */
#define FORMAT_ARGUMENTS(text)                                                                     \
    va_list values;                                                                                \
    va_start(values, format);                                                                      \
    char *const text = format_values(format, values);                                              \
    va_end(values)

char *format_text(const char *format, ...)
{
    FORMAT_ARGUMENTS(text);
    return text;
}

void make_printable(char *text)
{
    for (const char *end = text + strlen(text); text < end;) {
        mbstate_t state = {0};
        wchar_t character;
        const size_t size = mbrtowc(&character, text, end - text, &state);

        if (size <= (size_t)(end - text) && iswprint(character) && !oar__direction_mark_size(text))
            text += size;
        else
            *text++ = '?';
    }
}

static void erase_bar(void)
{
    if (shows_bar)
        fputs("\r\033[K", stderr);
    shows_bar = false;
}

/* Takes over `text`. */
static void write_text(FILE *stream, char *text)
{
    if (!text)
        return;
    erase_bar();
    make_printable(text);
    fprintf(stream, stream == stderr ? "oarlock: %s\n" : "%s", text);
    free(text);
}

void print(const char *format, ...)
{
    FORMAT_ARGUMENTS(text);
    write_text(stdout, text);
}

void end_line(void)
{
    putchar('\n');
}

void remark(const char *format, ...)
{
    FORMAT_ARGUMENTS(text);
    write_text(stderr, text);
}

void report_failure(const char *format, ...)
{
    FORMAT_ARGUMENTS(text);
    write_text(stderr, text);
    has_failed = true;
}

void show_progress(const char *activity, size_t done, size_t total)
{
    static const char bar[] = "##############################";
    static double last_ms = -INFINITY;
    const int width = sizeof bar - 1;
    const bool is_terminal = isatty(STDERR_FILENO);

    if (done == total) {
        erase_bar();
    } else if (now_ms() - last_ms >= (is_terminal ? BAR_INTERVAL_MS : LINE_INTERVAL_MS)) {
        last_ms = now_ms();
        if (is_terminal)
            fprintf(stderr, "\r%s [%-*.*s] %zu of %zu\033[K", activity, width,
                    (int)(width * done / total), bar, done, total);
        else
            remark("%s: %zu of %zu", activity, done, total);
        shows_bar = is_terminal;
    }
}

bool succeeded(oar_status status)
{
    return status == OAR_OK || fail("%s", oar_last_error());
}

bool finish_output(void)
{
    if (fflush(stdout) != 0 || ferror(stdout))
        return fail("cannot write to standard output: %s", strerror(errno));
    return !has_failed;
}

short_text bytes_text(uint64_t bytes)
{
    static const char *const units[] = {"B", "KiB", "MiB", "GiB"};
    double amount = (double)bytes;
    size_t unit = 0;
    short_text result;

    for (; amount >= 1024 && unit + 1 < LENGTH(units); unit++)
        amount /= 1024;
    snprintf(result.text, sizeof result.text, "%.*f %s", unit ? 1 : 0, amount, units[unit]);
    return result;
}

short_text time_text(double microseconds, bool is_measured)
{
    const bool is_short = microseconds < 1000;
    short_text result;

    snprintf(result.text, sizeof result.text, is_short ? "%s%.1f us" : "%s%.2f ms",
             is_measured ? "" : "~", is_short ? microseconds : microseconds / 1e3);
    return result;
}

/* ---- Tables ---- */

void add_cell(table *rows, const char *format, ...)
{
    char **cells = make_room(rows->cells, rows->count, &rows->capacity, sizeof *cells);
    if (!cells)
        return;
    rows->cells = cells;

    FORMAT_ARGUMENTS(text);
    if (text) {
        make_printable(text);
        rows->cells[rows->count++] = text;
    }
}

void add_titles(table *rows, const char *const *titles)
{
    for (; *titles; titles++)
        add_cell(rows, "%s", *titles);
}

/* A Chinese character takes two columns, and a combining accent none. */
static int cell_width(const char *cell)
{
    wchar_t character;
    int width = 0;

    for (int size; (size = mbtowc(&character, cell, MB_CUR_MAX)) > 0; cell += size)
        width += wcwidth(character);
    return width;
}

void print_table(table *rows)
{
    const size_t columns = strlen(rows->alignment);
    int widths[MAX_COLUMNS] = {0};

    for (size_t i = 0; i < rows->count; i++)
        if (widths[i % columns] < cell_width(rows->cells[i]))
            widths[i % columns] = cell_width(rows->cells[i]);

    /* Padding waits for the next text, so that no line ends in spaces. */
    int pending = 0;
    for (size_t i = 0; i < rows->count; i++) {
        const size_t column = i % columns;
        const int padding = widths[column] - cell_width(rows->cells[i]);
        const int before = rows->alignment[column] == 'r' ? padding : 0;

        pending += 2 + before;
        if (*rows->cells[i]) {
            printf("%*s%s", pending, "", rows->cells[i]);
            pending = 0;
        }
        pending += padding - before;
        if (column + 1 == columns) {
            end_line();
            pending = 0;
        }
        free(rows->cells[i]);
    }
    free(rows->cells);
}
