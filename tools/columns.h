/* A choice among the columns of a table, such as "1-13", "price" or "2,4-". */
#ifndef OARLOCK_TOOLS_COLUMNS_H
#define OARLOCK_TOOLS_COLUMNS_H

#include "terminal.h"

/* Some characters of a text. */
typedef struct span {
    const char *start;
    size_t length;
} span;

/* Positions that count from 0. The caller frees `items`, after a failure too. */
typedef struct column_list {
    size_t *items;
    size_t count;
} column_list;

/* Cuts FILE[:COLUMNS] in two, and gives the COLUMNS or NULL. A file's own name is never cut. */
const char *cut_columns(char *word);

/* Whether the FILE of FILE[:COLUMNS] exists. */
bool names_file(const char *word);

/* Whether a choice needs a header. */
bool names_columns(const char *choice);

/* Among the `width` columns of the file at `path`. `names` is its header, or NULL. */
bool choose_columns(const char *choice, const char *path, const span *names, size_t width,
                    column_list *chosen);

/* Replaces a tensor of rank 2 by its chosen columns. */
bool keep_columns(const char *choice, const char *path, oar_tensor *tensor);

#endif
