/* Loading one plugin's file. */
#ifndef OAR_BACKEND_LOADER_H
#define OAR_BACKEND_LOADER_H

#include <oarlock/plugin.h>

/* The checked table of the plugin at an absolute path. It stays loaded for good, since unloading
 * code that OpenMP or a driver has seen crashes. Any thread may call this. */
oar_status oar__load_plugin(const char *path, const oar_plugin **plugin);

/* Comes before a call that starts or needs a plugin's driver. An accelerator's belongs to the
 * process that first claims it, since its threads do not follow into a child. */
oar_status oar__claim_driver(const oar_plugin *plugin);

#endif
