/* Paddle's ops and the sequences (LoD) of their operands. */
#ifndef OAR_IMPORT_PADDLE_LOD_H
#define OAR_IMPORT_PADDLE_LOD_H

#include "import/lowering.h"

/* Sets `lod_levels` if an op reads or makes sequences, which a file need not declare. */
void oar__paddle_find_sequences(oar_program *program);

/* The sequences of an operand that must have some. */
oar_sequences oar__paddle_sequences(oar_lowering *op, const char *slot);

/* Their last level, which divides the rows. */
const oar_value *oar__paddle_row_offsets(oar_lowering *op, const char *slot);

/* The offsets of the images in a list of boxes: by the counts in "RoisNum", or else as above. */
const oar_value *oar__paddle_image_offsets(oar_lowering *op, const char *boxes_slot);

#endif
