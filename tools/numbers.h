/* Numbers as text. */
#ifndef OARLOCK_TOOLS_NUMBERS_H
#define OARLOCK_TOOLS_NUMBERS_H

#include "files.h"

/* Reads rows of equal length as a tensor of `dtype`, with the shape [rows, columns]. Titles and a
 * header may stand above them.
 *
 * With a `choice` of columns (columns.h) the text is a table, whose other columns may hold
 * anything. */
bool read_numbers(const file_contents *file, const char *choice, oar_dtype dtype,
                  oar_tensor *tensor);

#endif
