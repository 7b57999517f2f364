/* The few numbers that stand for a tensor. */
#ifndef OARLOCK_TOOLS_SUMMARY_H
#define OARLOCK_TOOLS_SUMMARY_H

#include "json.h"
#include "tensor.h"

enum { MAX_TOP_CLASSES = 5 };

typedef struct summary {
    const oar_tensor *tensor;

    /* The range and the mean are those of the finite elements. */
    int64_t finite_count;
    number minimum, maximum, mean;

    /* The elements that are shown: `stride` apart or, if that is 0, spread over the tensor. */
    int64_t shown_count, stride;

    int64_t top[MAX_TOP_CLASSES]; /* where the largest scores are, the best first */
    int top_count;
} summary;

/* Shows a small tensor whole, and the top classes of a vector of scores. */
summary summarize_output(const oar_tensor *tensor);

/* Shows every `stride`th element or, if that is 0, up to `count` elements. */
summary summarize_samples(const oar_tensor *tensor, int64_t count, int64_t stride);

void print_summary(const summary *found);
void add_summary_json(const summary *found, json_t *object);

#endif
