/* A file separates its numbers in one way: by commas, by semicolons, or by spaces and tabs. That
 * rule is what catches a decimal comma, as in "1,5;2,5" or "1,5 2,5". */
#include "numbers.h"

#include "columns.h"
#include "tensor.h"

#include <errno.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <wchar.h>
#include <wctype.h>

#define BYTE_ORDER_MARK "\xef\xbb\xbf"
#define BLANKS " \t"
#define SEPARATORS BLANKS ",;"
#define LINE_ENDS "\r\n"

enum { MAX_QUOTED_LENGTH = 40 };

typedef struct text_reader {
    const char *path;
    const char *next;
    size_t line, inner_lines; /* where the row starts, and how many more its quoted cells take */
    char separator;           /* ',', ';' or ' ', once one has been seen */
    bool has_tabs;            /* a table whose cells end at tabs, and not at spaces */

    span *cells; /* of the current row, without their quotes */
    size_t cell_count, cell_capacity;
    size_t width; /* of the first row */
    const char *choice;
    column_list chosen;

    oar_dtype dtype;
    void *data;
    size_t count, capacity;
} text_reader;

#define fail_in_line(reader, format, ...)                                                          \
    fail("'%s', line %zu: " format, (reader)->path, (reader)->line, __VA_ARGS__)

static const char *separator_name(char separator)
{
    return separator == ',' ? "commas" : separator == ';' ? "semicolons" : "spaces or tabs";
}

/* The list `items` with room for one more than `count`, or NULL. */
static void *make_room(void *items, size_t count, size_t *capacity, size_t size)
{
    if (count < *capacity)
        return items;
    *capacity = 2 * *capacity + 1024;
    return reallocate(items, *capacity * size);
}

/* ---- Rows of cells ---- */

static const char *blanks(const text_reader *reader)
{
    return reader->has_tabs ? " " : BLANKS;
}

/* Only a table's cells may hold text, and with it the other kinds of separators. */
static const char *cell_ends(const text_reader *reader)
{
    if (!reader->choice)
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

static bool read_cell(text_reader *reader)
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

static bool read_separator(text_reader *reader)
{
    char separator = ' ';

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
static bool row_is_over(const text_reader *reader)
{
    const char *next = reader->next + strspn(reader->next, SEPARATORS);
    return *next == '#' ? strchr(BLANKS LINE_ENDS, next[1]) : strchr(LINE_ENDS, *next);
}

static void skip_line(text_reader *reader)
{
    reader->next += strcspn(reader->next, LINE_ENDS);
    reader->next += *reader->next == '\r';
    reader->next += *reader->next == '\n';
    reader->line += 1 + reader->inner_lines;
    reader->inner_lines = 0;
}

/* A table's row may end in empty cells, which count up to the width of its first row. */
static bool has_more_cells(const text_reader *reader)
{
    const char next = reader->next[strspn(reader->next, blanks(reader))];

    if (reader->choice && reader->cell_count < reader->width && next && strchr(",;\t", next))
        return true;
    return !row_is_over(reader);
}

static bool read_cells(text_reader *reader)
{
    reader->cell_count = 0;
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

static bool parse_cell(oar_dtype dtype, span cell, number *value)
{
    char *end;

    errno = 0;
    *value = cell.length ? parse_value(dtype, cell.start, &end) : 0;
    return cell.length && end == cell.start + cell.length;
}

static bool take_number(text_reader *reader, size_t column)
{
    const span cell = reader->cells[column];
    const int shown = cell.length < MAX_QUOTED_LENGTH ? (int)cell.length : MAX_QUOTED_LENGTH;
    number value;

    if (cell.length == 0)
        return fail_in_line(reader, "a number is missing in column %zu", column + 1);
    if (!parse_cell(reader->dtype, cell, &value))
        return fail_in_line(reader, "'%.*s' is not a number%s", shown, cell.start,
                            memchr(cell.start, ',', cell.length)
                                ? "; use a point for decimals, and nothing between thousands"
                                : "");

    const bool overflowed = errno == ERANGE && isinf(value);
    void *data =
        make_room(reader->data, reader->count, &reader->capacity, oar_dtype_size(reader->dtype));
    if (!data)
        return false;
    reader->data = data;
    if (overflowed || !set_element(reader->dtype, data, (int64_t)reader->count++, value))
        return fail_in_line(reader, "the model's type, %s, cannot hold %.*s",
                            oar_dtype_name(reader->dtype), shown, cell.start);
    return true;
}

/* ---- Tables ---- */

/* The first row decides. A comma comes last, since it may be a decimal one or part of a name. */
static void find_separator(text_reader *reader)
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

/* ---- Titles and headers ---- */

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

static cell_kind kind_of_cell(span cell)
{
    static const char *const gaps[] = {"na", "n/a", "null", "none", NULL};
    number value;

    if (parse_cell(OAR_BOOL, cell, &value))
        return VALUE;
    if (is_among(cell, gaps) || (cell.length && cell.start[0] == '#')) /* #N/A, #DIV/0! */
        return NEITHER;
    for (size_t at = 0; at < cell.length; at++) {
        wchar_t character = 0;

        mbrtowc(&character, cell.start + at, cell.length - at, &(mbstate_t){0});
        if (iswalnum(character))
            return iswdigit(character) ? VALUE : WORD;
    }
    return NEITHER;
}

static bool is_all_words(const text_reader *reader)
{
    bool has_word = false;

    for (size_t i = 0; i < reader->cell_count; i++) {
        const cell_kind kind = kind_of_cell(reader->cells[i]);
        if (kind == VALUE)
            return false;
        has_word |= kind == WORD;
    }
    return has_word;
}

typedef struct row_outline {
    bool starts_with_word, is_all_words;
    bool is_divided; /* by more than spaces */
    size_t cell_count;
    const char *rest;
    size_t rest_line;
} row_outline;

/* Looks at the next row that is not blank, as if it were a table's first. */
static bool outline_row(const char *path, const char *text, size_t line, row_outline *outline)
{
    text_reader row = {.path = path, .next = text, .line = line, .choice = ""};

    while (*row.next && row_is_over(&row))
        skip_line(&row);
    find_separator(&row);

    const bool is_read = read_cells(&row);
    skip_line(&row);
    if (is_read)
        *outline = (row_outline){
            .starts_with_word = kind_of_cell(row.cells[0]) == WORD,
            .is_all_words = is_all_words(&row),
            .is_divided = row.cell_count > 1 && (row.has_tabs || row.separator != ' '),
            .cell_count = row.cell_count,
            .rest = row.next,
            .rest_line = row.line,
        };
    free(row.cells);
    return is_read;
}

/* A phrase such as "Prices of 2024" above a row of cells, or words above a header. Words in as many
 * cells as the row below has are the header themselves. */
static bool is_title(const row_outline *row, const row_outline *below)
{
    if (row->starts_with_word && !row->is_divided && below->is_divided)
        return true;
    return row->is_all_words && below->is_all_words &&
           (!row->is_divided || row->cell_count < below->cell_count);
}

static void skip_row(text_reader *reader, const row_outline *row)
{
    reader->next = row->rest;
    reader->line = row->rest_line;
}

/* Passes over titles, and over the header too unless columns are chosen. */
static bool skip_heading(text_reader *reader)
{
    row_outline row, below;

    if (!outline_row(reader->path, reader->next, reader->line, &row))
        return false;
    for (; row.starts_with_word || row.is_all_words; row = below) {
        if (!outline_row(reader->path, row.rest, row.rest_line, &below))
            return false;
        if (!is_title(&row, &below))
            break;
        skip_row(reader, &row);
    }
    if (row.is_all_words && !reader->choice)
        skip_row(reader, &row);
    return true;
}

static bool is_header(const text_reader *reader)
{
    return is_all_words(reader) || names_columns(reader->choice);
}

static bool is_total(const text_reader *reader)
{
    static const char *const labels[] = {"total", "totals", "grand total", "sum", NULL};
    return is_among(reader->cells[0], labels);
}

/* ---- The whole text ---- */

static bool take_row(text_reader *reader)
{
    if (reader->width == 0) {
        const span *names = reader->choice && is_header(reader) ? reader->cells : NULL;

        reader->width = reader->cell_count;
        if (reader->choice &&
            !choose_columns(reader->choice, reader->path, names, reader->width, &reader->chosen))
            return fail_in_line(
                reader, "%s",
                "this is the table's first row; a title above it needs a '# ' in front");
        if (names)
            return true;
    }
    if (is_total(reader))
        return fail_in_line(reader, "%s", "this is a row of totals; put a '# ' in front of it");
    if (reader->cell_count != reader->width)
        return fail_in_line(reader,
                            "the row's length is %zu, but that of the rows before it is %zu",
                            reader->cell_count, reader->width);

    for (size_t i = 0; i < (reader->choice ? reader->chosen.count : reader->width); i++)
        if (!take_number(reader, reader->choice ? reader->chosen.items[i] : i))
            return false;
    return true;
}

static bool read_rows(text_reader *reader, oar_shape *shape)
{
    for (; *reader->next; skip_line(reader)) {
        if (row_is_over(reader))
            continue;
        if (reader->choice && reader->width == 0)
            find_separator(reader);
        if (!read_cells(reader) || !take_row(reader))
            return false;
    }

    const size_t columns = !reader->count   ? 0
                           : reader->choice ? reader->chosen.count
                                            : reader->width;
    *shape = (oar_shape){2, {columns ? (int64_t)(reader->count / columns) : 0, (int64_t)columns}};
    return true;
}

bool read_numbers(const file_contents *file, const char *choice, oar_dtype dtype,
                  oar_tensor *tensor)
{
    text_reader reader = {.path = file->path, .next = file->data, .choice = choice, .dtype = dtype};

    if (strlen(file->data) != file->size)
        return fail("'%s' is not a .npy file, a PNG or JPEG picture, or numbers as UTF-8 text",
                    file->path);
    if (starts_with(file, BYTE_ORDER_MARK))
        reader.next += strlen(BYTE_ORDER_MARK);

    reader.line = 1;

    const bool done = skip_heading(&reader) && read_rows(&reader, &tensor->shape);
    tensor->dtype = dtype;
    tensor->data = reader.data;
    free(reader.cells);
    free(reader.chosen.items);
    return done;
}
