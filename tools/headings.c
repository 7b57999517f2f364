#include "headings.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <wchar.h>
#include <wctype.h>

/* ---- Kinds of cells and rows ---- */

/* A row with a value may be data with a mistake in it, so it is never dropped by guess. A value is
 * what has a digit before any letter, such as "5%" or "1,5", or a word that stands for one. */
typedef enum cell_kind { NEITHER, WORD, VALUE } cell_kind;

static bool is_among(span cell, const char *const *words)
{
    for (; *words; words++)
        if (strlen(*words) == cell.length && strncasecmp(cell.start, *words, cell.length) == 0)
            return true;
    return false;
}

/* To the C library, the full-width digits of East Asian keyboards are letters. */
static bool is_digit(wchar_t character)
{
    return iswdigit(character) || (character >= L'\uff10' && character <= L'\uff19');
}

static cell_kind kind_of_cell(span cell)
{
    static const char *const gaps[] = {"na", "n/a", "null", "none", "missing", "unknown", NULL};
    number value;

    if (parse_cell(OAR_BOOL, cell, &value))
        return VALUE;
    if (is_among(cell, gaps) || (cell.length && cell.start[0] == '#')) /* #N/A, #DIV/0! */
        return NEITHER;
    for (size_t at = 0; at < cell.length; at++) {
        wchar_t character = 0;

        mbrtowc(&character, cell.start + at, cell.length - at, &(mbstate_t){0});
        if (iswalnum(character))
            return is_digit(character) ? VALUE : WORD;
    }
    return NEITHER;
}

static bool is_all_words(const row_reader *row)
{
    bool has_word = false;

    for (size_t i = 0; i < row->cell_count; i++) {
        const cell_kind kind = kind_of_cell(row->cells[i]);
        if (kind == VALUE)
            return false;
        has_word |= kind == WORD;
    }
    return has_word;
}

/* By more than spaces. */
static bool is_divided(const row_reader *row)
{
    return row->cell_count > 1 && (row->has_tabs || row->separator != ' ');
}

bool starts_with_word(const row_reader *row)
{
    return kind_of_cell(row->cells[0]) == WORD;
}

bool is_header(const row_reader *row, const char *choice)
{
    return is_all_words(row) || (choice && names_columns(choice));
}

bool is_total(const row_reader *row)
{
    static const char *const labels[] = {"total", "totals", "grand total", "sum", NULL};
    return is_among(row->cells[0], labels);
}

/* A title is words above a header that has more cells, or a phrase. A phrase has a word first and
 * only spaces between, and must not pass for one of the rows below it. */
static bool is_title(const row_reader *row, const row_reader *below)
{
    if (is_all_words(row) && is_all_words(below))
        return !is_divided(row) || row->cell_count < below->cell_count;
    if (!starts_with_word(row) || is_divided(row))
        return false;
    return is_divided(below) ||
           (row->cell_count != below->cell_count && (is_all_words(row) || is_all_words(below)));
}

/* ---- First rows that can be read in two ways ---- */

static bool has_point(span cell)
{
    return memchr(cell.start, '.', cell.length) != NULL;
}

static bool is_value(span cell)
{
    return kind_of_cell(cell) == VALUE;
}

static bool is_year(span cell)
{
    number value;
    return cell.length == 4 && parse_cell(OAR_FLOAT64, cell, &value) && value >= 1900 &&
           value <= 2100;
}

static size_t count_cells(const row_reader *row, bool (*counts)(span cell))
{
    size_t count = 0;

    for (size_t i = 0; i < row->cell_count; i++)
        count += counts(row->cells[i]);
    return count;
}

static bool is_decimal(span cell)
{
    return is_value(cell) && has_point(cell);
}

static bool is_mostly_decimals(const row_reader *row)
{
    return 2 * count_cells(row, is_decimal) > count_cells(row, is_value);
}

/* Whether the cells count up from `start`, after the first `skipped` ones. */
static bool counts_from(size_t start, const row_reader *row, size_t skipped)
{
    for (size_t i = skipped; i < row->cell_count; i++) {
        short_text position;

        snprintf(position.text, sizeof position.text, "%zu", start + i - skipped);
        if (!is_among(row->cells[i], (const char *[]){position.text, NULL}))
            return false;
    }
    return true;
}

/* pandas numbers the columns that have no names, after an empty cell if it writes its index. */
static bool check_not_numbered(const row_reader *row, const row_reader *below)
{
    const bool has_index = row->cells[0].length == 0;

    if (!is_divided(row) || !counts_from(0, row, has_index) ||
        (!has_index && !is_mostly_decimals(below)))
        return true;
    return fail_in_line(row, "%s",
                        "this row counts from 0, like the header that pandas gives to columns "
                        "without names; if it is one, put a '# ' in front, and else write 0.0");
}

#define HEADER_ADVICE                                                                              \
    "so this row may be a header; if it is one, put a '# ' in front, and else add a header of "    \
    "words"

/* In "id,2020,2021", the columns that are chosen may well hold numbers alone. */
static bool check_no_word_above_number(const row_reader *row, const row_reader *below)
{
    for (size_t i = 0; i < row->cell_count && i < below->cell_count; i++) {
        const span cell = row->cells[i];
        number value;

        if (kind_of_cell(cell) == WORD && parse_cell(OAR_FLOAT64, below->cells[i], &value))
            return fail_in_line(row, "'%.*s' is above a number, " HEADER_ADVICE,
                                quoted_length(cell), cell.start);
    }
    return true;
}

/* "town,2020,2021" has the form of "Paris,3,4" below it, so only its values can tell. Without a
 * label, years are too common as data, unless several are above decimals. */
static bool check_not_years(const row_reader *row, const row_reader *below)
{
    const size_t years = count_cells(row, is_year);
    const bool has_label = years < row->cell_count;
    const bool may_be_header = has_label ? years > 0 : years > 1 && is_mostly_decimals(below);

    if (!may_be_header || years != count_cells(row, is_value) ||
        count_cells(below, is_year) == count_cells(below, is_value))
        return true;
    return fail_in_line(row, "%s", "what look like years are above other numbers, " HEADER_ADVICE);
}

/* Above whole numbers, "town,1,2" is too common as data. */
static bool check_not_counting(const row_reader *row, const row_reader *below)
{
    if (is_value(row->cells[0]) || !is_mostly_decimals(below) || row->cell_count < 3 ||
        !(counts_from(0, row, 1) || counts_from(1, row, 1)))
        return true;
    return fail_in_line(row, "%s", "numbers that count up are above decimals, " HEADER_ADVICE);
}

/* "Paris,n/a" and "Paris,," have only words, but none is above a number as in a header. */
static bool check_not_only_gaps(const row_reader *row, const row_reader *below)
{
    const bool is_phrase = row->separator == ' ' && !row->has_tabs &&
                           (is_divided(below) || row->cell_count != below->cell_count);

    if (is_phrase || !is_all_words(row) || !count_cells(below, is_value))
        return true;
    for (size_t i = 0; i < row->cell_count; i++)
        if (kind_of_cell(row->cells[i]) == WORD &&
            (i >= below->cell_count || is_value(below->cells[i])))
            return true;
    return fail_in_line(row, "%s",
                        "this row has the labels of a row of data, but its numbers are missing; if "
                        "it is a title or a header, put a '# ' in front");
}

/* "price" above "1,5" is also the header of one column that has decimal commas. */
static bool check_not_one_column(const row_reader *title, const row_reader *below)
{
    if (title->separator != ' ' || !is_all_words(title) || below->separator != ',' ||
        below->cell_count != 2 || count_cells(below, has_point))
        return true;

    const span whole = below->cells[0], fraction = below->cells[1];
    if (!is_value(whole) || fraction.start != whole.start + whole.length + 1 ||
        !iswdigit((unsigned char)*fraction.start))
        return true;
    return fail_in_line(below,
                        "'%.*s,%.*s' may be one number or two; use a point for decimals, or if the "
                        "row above is a title, put a '# ' in front of that",
                        quoted_length(whole), whole.start, quoted_length(fraction), fraction.start);
}

/* ---- The heading ---- */

static void move_past(row_reader *reader, const row_reader *row)
{
    row_reader rest = *row;

    skip_line(&rest);
    reader->next = rest.next;
    reader->line = rest.line;
}

/* Reads the next row of `reader` and the one below it, each as if it were a table's first. */
static bool look_ahead(const row_reader *reader, row_reader rows[2])
{
    row_reader rest = {.path = reader->path, .next = reader->next, .line = reader->line};

    rest.is_table = true;
    for (size_t i = 0; i < 2; i++) {
        free(rows[i].cells);
        rows[i] = rest;
        find_row(&rows[i]);
        if (!read_cells(&rows[i]))
            return false;
        move_past(&rest, &rows[i]);
    }
    return true;
}

static bool skip_titles(row_reader *reader, const char *choice, row_reader rows[2])
{
    while (look_ahead(reader, rows)) {
        if (choice && !names_columns(choice) && !check_not_only_gaps(&rows[0], &rows[1]))
            break;
        if (!is_title(&rows[0], &rows[1]))
            return true;
        if (!check_not_one_column(&rows[0], &rows[1]))
            break;
        move_past(reader, &rows[0]);
    }
    return false;
}

bool skip_heading(row_reader *reader, const char *choice)
{
    row_reader rows[2] = {0};
    const row_reader *first = &rows[0], *second = &rows[1];
    bool done = skip_titles(reader, choice, rows);

    reader->second_width = second->cell_count;
    if (done && !is_header(first, choice))
        done = check_not_numbered(first, second) &&
               (!choice || check_no_word_above_number(first, second)) &&
               check_not_years(first, second) && check_not_counting(first, second);
    else if (done && !choice)
        move_past(reader, first);
    free(rows[0].cells);
    free(rows[1].cells);
    return done;
}
