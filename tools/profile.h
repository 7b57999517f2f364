/* Showing a profile: as tables, as JSON, and as a Chrome trace. */
#ifndef OARLOCK_TOOLS_PROFILE_H
#define OARLOCK_TOOLS_PROFILE_H

#include "json.h"

#include <oarlock/inspection.h>

bool print_profile(const oar_profile *profile);
json_t *profile_json(const oar_profile *profile);
bool write_trace(const oar_profile *profile, const char *path);

#endif
