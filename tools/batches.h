/* A session's inputs as a data set: its samples, their order in an epoch, and batches of them.
 *
 * A sample is a row of each input, or an outermost sequence of one that has sequences. */
#ifndef OARLOCK_TOOLS_BATCHES_H
#define OARLOCK_TOOLS_BATCHES_H

#include "session.h"

/* Fails unless all inputs have the same number of samples. */
bool count_samples(const session *work, int64_t *count);

/* Puts 0 to `count` - 1 into an order that follows from `seed` and `epoch` alone. */
void shuffle_samples(int64_t *order, int64_t count, uint64_t seed, uint64_t epoch);

typedef struct batch {
    const int64_t *samples;
    int64_t count;
} batch;

/* Copies these samples into the predictor. */
bool feed_batch(const session *work, batch chosen);

/* Points out the first of their values that is not finite, if there is one. */
void remark_on_samples(const session *work, batch chosen);

#endif
