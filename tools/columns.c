#include "columns.h"

#include "tensor.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define DIGITS "0123456789"

/* What find_column gives in place of a position. */
#define NO_COLUMN SIZE_MAX
#define SEVERAL_COLUMNS (SIZE_MAX - 1)

typedef struct heading {
    const char *path;
    const span *names;
    size_t width;
} heading;

const char *cut_columns(char *word)
{
    char *colon = strrchr(word, ':');

    if (!colon || !colon[1] || access(word, F_OK) == 0)
        return NULL;
    *colon = 0;
    if (access(word, F_OK) == 0 || !strchr(colon + 1, '/'))
        return colon + 1;
    *colon = ':'; /* a folder's name has it, and the file is missing */
    return NULL;
}

bool names_file(const char *word)
{
    char *path = format_text("%s", word);
    if (path)
        cut_columns(path);

    const bool exists = path && access(path, F_OK) == 0;
    free(path);
    return exists;
}

bool names_columns(const char *choice)
{
    return choice[strspn(choice, DIGITS ",-")] != 0;
}

static size_t find_column(const heading *columns, span word)
{
    size_t found = NO_COLUMN;

    if (word.length && strspn(word.start, DIGITS) >= word.length) {
        const unsigned long long position = strtoull(word.start, NULL, 10);
        return position >= 1 && position <= columns->width ? position - 1 : NO_COLUMN;
    }
    for (size_t i = 0; word.length && columns->names && i < columns->width; i++)
        if (columns->names[i].length == word.length &&
            strncasecmp(columns->names[i].start, word.start, word.length) == 0)
            found = found == NO_COLUMN ? i : SEVERAL_COLUMNS;
    return found;
}

/* An item is one column, FIRST-LAST, or FIRST- up to the end. A name may hold a dash itself. */
static bool find_range(const heading *columns, span item, size_t *first, size_t *last)
{
    *first = *last = find_column(columns, item);
    for (size_t dash = 0; (*first == NO_COLUMN || *last == NO_COLUMN) && dash < item.length;
         dash++) {
        const span rest = {item.start + dash + 1, item.length - dash - 1};
        if (item.start[dash] != '-')
            continue;
        *first = find_column(columns, (span){item.start, dash});
        *last = rest.length ? find_column(columns, rest) : columns->width - 1;
    }

    if (*first == NO_COLUMN || *last == NO_COLUMN)
        return fail("'%s' has the columns 1 to %zu, so '%.*s' is not among them%s", columns->path,
                    columns->width, (int)item.length, item.start,
                    columns->names ? ", nor in the header" : "");
    if (*first == SEVERAL_COLUMNS || *last == SEVERAL_COLUMNS)
        return fail("'%s': several columns have the name in '%.*s'; choose by number",
                    columns->path, (int)item.length, item.start);
    return *first <= *last || fail("'%s': the columns '%.*s' run backwards", columns->path,
                                   (int)item.length, item.start);
}

bool choose_columns(const char *choice, const char *path, const span *names, size_t width,
                    column_list *chosen)
{
    const heading columns = {path, names, width};

    do {
        const span item = {choice, strcspn(choice, ",")};
        size_t first, last;
        if (!find_range(&columns, item, &first, &last))
            return false;

        size_t *items =
            reallocate(chosen->items, (chosen->count + last - first + 1) * sizeof *items);
        if (!items)
            return false;
        chosen->items = items;
        while (first <= last)
            items[chosen->count++] = first++;
        choice += item.length;
    } while (*choice++);
    return true;
}

bool keep_columns(const char *choice, const char *path, oar_tensor *tensor)
{
    if (tensor->shape.rank != 2)
        return fail("'%s' has the shape %s, but only an array of two axes has columns", path,
                    shape_text(&tensor->shape).text);

    const size_t rows = tensor->shape.dims[0], width = tensor->shape.dims[1];
    const size_t size = oar_dtype_size(tensor->dtype);
    oar_tensor kept = *tensor;
    column_list chosen = {0};
    char *data = NULL;

    if (choose_columns(choice, path, NULL, width, &chosen)) {
        kept.shape.dims[1] = (int64_t)chosen.count;
        data = allocate_tensor(&kept, path);
    }
    if (data) {
        for (size_t row = 0; row < rows; row++)
            for (size_t i = 0; i < chosen.count; i++)
                memcpy(data + (row * chosen.count + i) * size,
                       (const char *)tensor->data + (row * width + chosen.items[i]) * size, size);
        free_tensor(tensor);
        *tensor = kept;
    }
    free(chosen.items);
    return data != NULL;
}
