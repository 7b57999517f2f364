/* The reader of ProgramDesc, the format of Paddle 1 and 2. */
#ifndef OAR_IMPORT_PADDLE_PROGRAM_DESC_H
#define OAR_IMPORT_PADDLE_PROGRAM_DESC_H

#include "import/format.h"

#define OAR_PROGRAM_DESC_FORMAT "Paddle ProgramDesc"

oar_read_fn oar__read_program_desc;

#endif
