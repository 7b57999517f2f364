/* What the test plugins share: linear, relu and add, on float32 tensors of one shape. */
#ifndef TESTS_PLACES_PLUGINS_ELEMENTWISE_H
#define TESTS_PLACES_PLUGINS_ELEMENTWISE_H

#include <oarlock/plugin.h>

#include <stdbool.h>

extern const oar_core *core;

bool is_unary(const oar_node *node, int32_t kind);
bool is_elementwise(const oar_node *node);

/* Computes each output of a candidate from its inputs, however many nodes lie between. */
void compute_elements(const oar_candidate *candidate, const oar_buffer *inputs,
                      const oar_buffer *outputs);

/* Logs "PLUGIN: compute OP ELEMENTS", where several nodes are a "block". */
void log_computing(const oar_runtime *runtime, const char *plugin, const oar_candidate *candidate);

/* The device is just its runtime. */
oar_status open_as_runtime(const oar_runtime *runtime, uint32_t index, void **device);

/* Calls for the table of a plugin that has one device, in host memory. */
oar_status list_host_device(uint32_t index, const oar_device_info **info);
oar_status run_elements(void *instance, const oar_binding *binding);

#endif
