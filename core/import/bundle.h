/* A whole model in one piece of memory: its program file, and then the weights that lie elsewhere.
 * The program goes through its format's own reader again, so a bundle needs no more trust.
 *
 * Users store bundles, so every later release must read each format version. A weight is found by
 * its variable's index, which is therefore part of the format. tests/python/stored has samples. */
#ifndef OAR_IMPORT_BUNDLE_H
#define OAR_IMPORT_BUNDLE_H

#include "import/program.h"

/* For a program that has kept its `file`. Returns the size, and writes unless `bundle` is NULL. */
size_t oar__write_bundle(const oar_program *program, void *bundle);

bool oar__is_bundle(oar_bytes contents);

/* Checks a bundle, and finds its two parts. */
oar_status oar__split_bundle(oar_bytes bundle, oar_bytes *file, oar_bytes *weights);

/* Copies the second part into the program that was read from the first. */
oar_status oar__take_bundled_weights(oar_program *program, oar_bytes weights);

#endif
