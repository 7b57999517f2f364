/* The reader of PIR JSON, the format of Paddle 3. */
#ifndef OAR_IMPORT_PADDLE_PIR_H
#define OAR_IMPORT_PADDLE_PIR_H

#include "import/format.h"

#define OAR_PIR_FORMAT "Paddle PIR"

oar_read_fn oar__read_pir;

#endif
