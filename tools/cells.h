/* A text as rows of cells. */
#ifndef OARLOCK_TOOLS_CELLS_H
#define OARLOCK_TOOLS_CELLS_H

#include "columns.h"
#include "tensor.h"

/* The caller frees `cells`, after a failure too. */
typedef struct row_reader {
    const char *path;
    const char *next;
    size_t line, inner_lines; /* where the row starts, and how many more its quoted cells take */
    bool is_table;            /* its cells may hold text, and its first row decides the separator */
    char separator;           /* ',', ';' or ' ', once one has been seen */
    bool has_tabs;            /* a table whose cells end at tabs, and not at spaces */

    span *cells; /* of the current row, without their quotes */
    size_t cell_count, cell_capacity;
    size_t width;        /* of the first row, once the caller has set it */
    size_t second_width; /* the count of cells below the first row, if the caller has looked */
    size_t indent;       /* the tabs before the first row of a text that is no table */
} row_reader;

#define fail_in_line(reader, format, ...)                                                          \
    fail("'%s', line %zu: " format, (reader)->path, (reader)->line, __VA_ARGS__)

/* Passes over blank rows, comments and byte-order marks, and says whether a row is left. */
bool find_row(row_reader *reader);

/* At the end of the text, there is one empty cell. */
bool read_cells(row_reader *reader);

/* Goes to the start of the next line. */
void skip_line(row_reader *reader);

/* Whether the cell is a number or, for a bool, true or false. An overflow leaves ERANGE in errno.
 */
bool parse_cell(oar_dtype dtype, span cell, number *value);

/* How much of a cell a message shows. */
static inline int quoted_length(span cell)
{
    return cell.length < 40 ? (int)cell.length : 40;
}

#endif
