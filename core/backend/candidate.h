/* The rules that a plugin's candidate must keep. Whether a block fits the graph around it is the
 * planner's question. */
#ifndef OAR_BACKEND_CANDIDATE_H
#define OAR_BACKEND_CANDIDATE_H

#include "backend/registry.h"

/* `candidate` has its nodes, operands and types filled in. A broken rule is OAR_BAD_PLUGIN, and an
 * operand that is too large for its form is OAR_UNSUPPORTED. */
oar_status oar__check_candidate(oar_device *device, const oar_request *request,
                                const oar_candidate *candidate);

bool oar__lists_value(const oar_operand *operands, uint32_t count, const oar_value *value);

#endif
