/* NumPy's .npy files. */
#ifndef OARLOCK_TOOLS_NPY_H
#define OARLOCK_TOOLS_NPY_H

#include "files.h"

bool is_npy(const file_contents *file);

/* Gives a row-major tensor of the file's own type and shape. The integer types that no model has
 * become int64. */
bool read_npy(const file_contents *file, oar_tensor *tensor);

/* NumPy has no bfloat16, so that is written as float32. */
bool write_npy(const char *path, const oar_tensor *tensor);

#endif
