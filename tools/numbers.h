/* Numbers as text. */
#ifndef OARLOCK_TOOLS_NUMBERS_H
#define OARLOCK_TOOLS_NUMBERS_H

#include "files.h"

/* Reads rows of equal length as a tensor of `dtype`, with the shape [rows, columns]. */
bool read_numbers(const file_contents *file, oar_dtype dtype, oar_tensor *tensor);

#endif
