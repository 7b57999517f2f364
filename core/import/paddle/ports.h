/* The feed and fetch ops of a Paddle program, which mark its inputs and outputs. */
#ifndef OAR_IMPORT_PADDLE_PORTS_H
#define OAR_IMPORT_PADDLE_PORTS_H

#include "import/program.h"

/* The ops may come in any order, and `column` is the real one. */
typedef struct oar_paddle_port {
    int64_t column;
    const oar_variable *variable;
} oar_paddle_port;

typedef OAR_LIST(oar_paddle_port) oar_paddle_port_list;

typedef struct oar_paddle_ports {
    oar_paddle_port_list feeds, fetches;
} oar_paddle_ports;

/* Fills the program's inputs and outputs. */
oar_status oar__paddle_list_ports(oar_program *program, oar_arena *scratch,
                                  oar_paddle_ports *ports);

#endif
