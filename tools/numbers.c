#include "numbers.h"

#include "headings.h"

#include <errno.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

typedef struct number_reader {
    row_reader row;
    const char *choice;
    column_list chosen;

    oar_dtype dtype;
    void *data;
    size_t count, capacity;
} number_reader;

static size_t column_count(const number_reader *reader)
{
    return reader->choice ? reader->chosen.count : reader->row.width;
}

static const char *advice_on(const number_reader *reader, span cell)
{
    if (memchr(cell.start, ',', cell.length))
        return "; use a point for decimals, and nothing between thousands";
    if (!reader->count && starts_with_word(&reader->row))
        return "; if this row is a title, put a '# ' in front of it";
    return "";
}

static bool take_number(number_reader *reader, size_t column)
{
    const row_reader *row = &reader->row;
    const span cell = row->cells[column];
    number value;

    if (cell.length == 0)
        return fail_in_line(row, "a number is missing in column %zu", column + 1);
    if (!parse_cell(reader->dtype, cell, &value))
        return fail_in_line(row, "'%.*s' is not a number%s", quoted_length(cell), cell.start,
                            advice_on(reader, cell));

    const bool overflowed = errno == ERANGE && isinf(value);
    void *data =
        make_room(reader->data, reader->count, &reader->capacity, oar_dtype_size(reader->dtype));
    if (!data)
        return false;
    reader->data = data;
    if (overflowed || !set_element(reader->dtype, data, (int64_t)reader->count++, value))
        return fail_in_line(row, "the model's type, %s, cannot hold %.*s",
                            oar_dtype_name(reader->dtype), quoted_length(cell), cell.start);
    return true;
}

/* In the first row. If the choice fails in one that is short, that may be a title. */
static bool choose(number_reader *reader, const span *names)
{
    const row_reader *row = &reader->row;

    if (choose_columns(reader->choice, row->path, names, row->width, &reader->chosen))
        return true;
    return row->width < row->second_width &&
           fail_in_line(
               row, "%s",
               "this is taken for the table's first row; if it is a title, put a '# ' in front");
}

static bool take_row(number_reader *reader)
{
    row_reader *row = &reader->row;

    if (row->width == 0) {
        const span *names = reader->choice && is_header(row, reader->choice) ? row->cells : NULL;

        row->width = row->cell_count;
        if (reader->choice && !choose(reader, names))
            return false;
        if (names)
            return true;
    }
    if (is_total(row))
        return fail_in_line(row, "%s", "this is a row of totals; put a '# ' in front of it");
    if (row->cell_count != row->width)
        return fail_in_line(row, "the row's length is %zu, but that of the rows before it is %zu",
                            row->cell_count, row->width);

    for (size_t i = 0; i < column_count(reader); i++)
        if (!take_number(reader, reader->choice ? reader->chosen.items[i] : i))
            return false;
    return true;
}

static bool read_rows(number_reader *reader, oar_shape *shape)
{
    for (; find_row(&reader->row); skip_line(&reader->row))
        if (!read_cells(&reader->row) || !take_row(reader))
            return false;

    const size_t columns = reader->count ? column_count(reader) : 0;
    *shape = (oar_shape){2, {columns ? (int64_t)(reader->count / columns) : 0, (int64_t)columns}};
    return true;
}

bool read_numbers(const file_contents *file, const char *choice, oar_dtype dtype,
                  oar_tensor *tensor)
{
    number_reader reader = {
        .row = {.path = file->path, .next = file->data, .line = 1, .is_table = choice != NULL},
        .choice = choice,
        .dtype = dtype,
    };

    if (starts_with(file, "\xff\xfe") || starts_with(file, "\xfe\xff"))
        return fail("'%s' is UTF-16 text; save it as UTF-8", file->path);
    if (strlen(file->data) != file->size)
        return fail("'%s' is not a .npy file, a PNG or JPEG picture, or numbers as UTF-8 text",
                    file->path);

    const bool done = skip_heading(&reader.row, choice) && read_rows(&reader, &tensor->shape);
    tensor->dtype = dtype;
    tensor->data = reader.data;
    free(reader.row.cells);
    free(reader.chosen.items);
    return done;
}
