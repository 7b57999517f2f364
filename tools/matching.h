/* Matching the [NAME=]VALUE words of an option to a model's inputs. */
#ifndef OARLOCK_TOOLS_MATCHING_H
#define OARLOCK_TOOLS_MATCHING_H

#include "values.h"

/* Gives each input's VALUE, or NULL where it has none. The caller frees the list. */
const char **match_inputs(const oar_model_info *info, const word_list *words, const char *option);

#endif
