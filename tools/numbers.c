/* A file separates its numbers in one way: by commas, by semicolons, or by spaces and tabs. That
 * rule is what catches a decimal comma, as in "1,5;2,5" or "1,5 2,5". */
#include "numbers.h"

#include "tensor.h"

#include <errno.h>
#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#define BYTE_ORDER_MARK "\xef\xbb\xbf"
#define BLANKS " \t"
#define SEPARATORS BLANKS ",;"
#define LINE_ENDS "\r\n"

enum { MAX_QUOTED_LENGTH = 40 };

typedef struct text_reader {
    const char *path;
    const char *next;
    size_t line;
    char separator; /* ',', ';' or ' ', once one has been seen */
    oar_dtype dtype;
    void *data;
    int64_t count, capacity;
} text_reader;

#define fail_in_line(reader, format, ...)                                                          \
    fail("'%s', line %zu: " format, (reader)->path, (reader)->line, __VA_ARGS__)

static const char *separator_name(char separator)
{
    return separator == ',' ? "commas" : separator == ';' ? "semicolons" : "spaces or tabs";
}

static bool make_room(text_reader *reader)
{
    if (reader->count < reader->capacity)
        return true;

    reader->capacity = 2 * reader->capacity + 1024;
    void *data = reallocate(reader->data, reader->capacity * oar_dtype_size(reader->dtype));
    if (data)
        reader->data = data;
    return data != NULL;
}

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

static bool read_number(text_reader *reader)
{
    const char *word = reader->next;
    const size_t length = strcspn(word, SEPARATORS LINE_ENDS);
    const int shown = length < MAX_QUOTED_LENGTH ? (int)length : MAX_QUOTED_LENGTH;
    const size_t quotes = length > 2 && word[0] == '"' && word[length - 1] == '"';
    char *end;

    if (length == 0)
        return fail_in_line(reader, "a number is missing before '%c'", *word);
    errno = 0;
    const number value = parse_value(reader->dtype, word + quotes, &end);
    const bool overflowed = errno == ERANGE && isinf(value);
    if (end != word + length - quotes)
        return fail_in_line(reader, "'%.*s' is not a number", shown, word);
    if (!make_room(reader))
        return false;
    if (overflowed || !set_element(reader->dtype, reader->data, reader->count++, value))
        return fail_in_line(reader, "the model's type, %s, cannot hold %.*s",
                            oar_dtype_name(reader->dtype), shown, word);
    reader->next += length;
    return true;
}

static bool read_separator(text_reader *reader)
{
    char separator = ' ';

    reader->next += strspn(reader->next, BLANKS);
    if (*reader->next == ',' || *reader->next == ';')
        separator = *reader->next++;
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

static bool read_row(text_reader *reader)
{
    while (!row_is_over(reader)) {
        reader->next += strspn(reader->next, BLANKS);
        if (!read_number(reader) || (!row_is_over(reader) && !read_separator(reader)))
            return false;
    }
    reader->next += strcspn(reader->next, LINE_ENDS);
    reader->next += *reader->next == '\r';
    reader->next += *reader->next == '\n';
    return true;
}

static bool read_rows(text_reader *reader, oar_shape *shape)
{
    int64_t rows = 0, columns = 0;

    for (reader->line = 1; *reader->next; reader->line++) {
        if (!read_row(reader))
            return false;

        const int64_t length = reader->count - rows * columns;
        if (length == 0)
            continue;
        if (rows++ > 0 && length != columns)
            return fail_in_line(reader,
                                "the row's length is %" PRId64 ", but that of the rows "
                                "before it is %" PRId64,
                                length, columns);
        columns = length;
    }
    *shape = (oar_shape){2, {rows, columns}};
    return true;
}

bool read_numbers(const file_contents *file, oar_dtype dtype, oar_tensor *tensor)
{
    text_reader reader = {.path = file->path, .next = file->data, .dtype = dtype};

    if (strlen(file->data) != file->size)
        return fail("'%s' is not a .npy file, a PNG or JPEG picture, or numbers as UTF-8 text",
                    file->path);
    if (starts_with(file, BYTE_ORDER_MARK))
        reader.next += strlen(BYTE_ORDER_MARK);

    const bool done = read_rows(&reader, &tensor->shape);
    tensor->dtype = dtype;
    tensor->data = reader.data;
    return done;
}
