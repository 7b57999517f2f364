/* A file separates its numbers in one way: by commas, by semicolons, or by spaces and tabs. That
 * rule is what catches a decimal comma, as in "1,5;2,5" or "1,5 2,5". */
#include "cells.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

#define BLANKS " \t"
#define SEPARATORS BLANKS ",;"
#define LINE_ENDS "\r\n"
#define BYTE_ORDER_MARK "\xef\xbb\xbf"

/* ---- Rows ---- */

static const char *separator_name(char separator)
{
    return separator == ',' ? "commas" : separator == ';' ? "semicolons" : "spaces or tabs";
}

static const char *blanks(const row_reader *reader)
{
    return reader->has_tabs ? " " : BLANKS;
}

/* Only a table's cells may hold text, and with it the other kinds of separators. */
static const char *cell_ends(const row_reader *reader)
{
    if (!reader->is_table)
        return SEPARATORS LINE_ENDS;
    if (reader->has_tabs)
        return "\t" LINE_ENDS;
    return reader->separator == ','   ? "," LINE_ENDS
           : reader->separator == ';' ? ";" LINE_ENDS
                                      : BLANKS LINE_ENDS;
}

/* Past the closing quote, if `text` starts with one that closes. Within, "" is a quote. */
static const char *skip_quoted(const char *text)
{
    for (const char *close; *text == '"' && (close = strchr(text + 1, '"'));)
        text = close + 1;
    return text;
}

static bool read_cell(row_reader *reader)
{
    const char *start = reader->next + strspn(reader->next, blanks(reader));
    const char *unquoted = skip_quoted(start);
    size_t length = unquoted - start + strcspn(unquoted, cell_ends(reader));
    span *cells =
        make_room(reader->cells, reader->cell_count, &reader->cell_capacity, sizeof *cells);

    if (!cells)
        return false;
    reader->cells = cells;
    reader->next = start + length;
    for (const char *quoted = start; quoted < unquoted; quoted++)
        reader->inner_lines += *quoted == '\n';
    while (length && strchr(BLANKS, start[length - 1]))
        length--;

    const size_t quotes = length >= 2 && start[0] == '"' && start[length - 1] == '"';
    cells[reader->cell_count++] = (span){start + quotes, length - 2 * quotes};
    return true;
}

/* Among the blanks that come next. */
static size_t count_tabs(const row_reader *reader)
{
    size_t count = 0;

    for (const char *next = reader->next; *next == ' ' || *next == '\t'; next++)
        count += *next == '\t';
    return count;
}

/* Outside a table, tabs may line numbers up. To pass over an empty cell would shift its row. */
static bool refuse_tabs(const row_reader *reader)
{
    return fail_in_line(reader,
                        "a number seems to be missing in column %zu; if the tabs only line the "
                        "numbers up, use spaces",
                        reader->cell_count + 1);
}

static bool check_indent(row_reader *reader)
{
    if (reader->width == 0)
        reader->indent = count_tabs(reader);
    return count_tabs(reader) == reader->indent || refuse_tabs(reader);
}

static bool read_separator(row_reader *reader)
{
    char separator = ' ';

    if (!reader->is_table && count_tabs(reader) > 1)
        return refuse_tabs(reader);
    reader->next += strspn(reader->next, blanks(reader));
    if (*reader->next == ',' || *reader->next == ';')
        separator = *reader->next++;
    else if (reader->has_tabs && *reader->next == '\t')
        reader->next++;
    if (reader->separator && reader->separator != separator)
        return fail_in_line(reader,
                            "numbers are separated both by %s and by %s; use one of them, a point "
                            "for decimals, and nothing between thousands",
                            separator_name(reader->separator), separator_name(separator));
    reader->separator = separator;
    return true;
}

/* Spreadsheets pad rows with separators, and numpy.savetxt writes its header after "# ". Without
 * the space it is no comment, or a cell of "#N/A" would drop its row unnoticed. */
static bool row_is_over(const row_reader *reader)
{
    const char *next = reader->next + strspn(reader->next, SEPARATORS);
    return *next == '#' ? strchr(BLANKS LINE_ENDS, next[1]) : strchr(LINE_ENDS, *next);
}

void skip_line(row_reader *reader)
{
    reader->next += strcspn(reader->next, LINE_ENDS);
    reader->next += *reader->next == '\r';
    reader->next += *reader->next == '\n';
    reader->line += 1 + reader->inner_lines;
    reader->inner_lines = 0;
}

/* A table's row may end in empty cells. They count up to the width of its first row, and in that
 * row up to the width of the second. */
static bool has_more_cells(const row_reader *reader)
{
    const char next = reader->next[strspn(reader->next, blanks(reader))];
    const size_t width = reader->width ? reader->width : reader->second_width;

    if (reader->is_table && reader->cell_count < width && next && strchr(",;\t", next))
        return true;
    return !row_is_over(reader);
}

/* The first row decides. A comma comes last, since it may be a decimal one or part of a name. */
static void find_separator(row_reader *reader)
{
    bool has_semicolons = false, has_commas = false;

    for (const char *next = reader->next; !strchr(LINE_ENDS, *next);) {
        const char *unquoted = skip_quoted(next);
        reader->has_tabs |= *next == '\t';
        has_semicolons |= *next == ';';
        has_commas |= *next == ',';
        next = unquoted > next ? unquoted : next + 1;
    }
    reader->separator = reader->has_tabs ? ' ' : has_semicolons ? ';' : has_commas ? ',' : ' ';
}

bool find_row(row_reader *reader)
{
    for (;; skip_line(reader)) {
        if (strncmp(reader->next, BYTE_ORDER_MARK, strlen(BYTE_ORDER_MARK)) == 0)
            reader->next += strlen(BYTE_ORDER_MARK); /* files that were joined have several */
        if (!*reader->next || !row_is_over(reader))
            return *reader->next;
    }
}

bool read_cells(row_reader *reader)
{
    if (reader->is_table && reader->width == 0)
        find_separator(reader);
    reader->cell_count = 0;
    if (!reader->is_table && !check_indent(reader))
        return false;
    while (read_cell(reader)) {
        if (!has_more_cells(reader))
            return true;
        if (!read_separator(reader))
            break;
    }
    return false;
}

/* ---- Numbers ---- */

/* Like strtold, but the text of a bool may also say true or false. */
static number parse_value(oar_dtype dtype, const char *text, char **end)
{
    static const char *const truths[] = {"false", "true"};

    for (size_t value = 0; dtype == OAR_BOOL && value < LENGTH(truths); value++) {
        if (strncasecmp(text, truths[value], strlen(truths[value])) == 0) {
            *end = (char *)text + strlen(truths[value]);
            return value;
        }
    }
    return strtold(text, end);
}

bool parse_cell(oar_dtype dtype, span cell, number *value)
{
    char *end;

    errno = 0;
    *value = cell.length ? parse_value(dtype, cell.start, &end) : 0;
    return cell.length && end == cell.start + cell.length;
}
