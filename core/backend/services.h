/* The table of the core's services that every plugin is given. */
#ifndef OAR_BACKEND_SERVICES_H
#define OAR_BACKEND_SERVICES_H

#include <oarlock/plugin.h>

extern const oar_core oar__services;

#endif
