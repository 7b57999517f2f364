/* The driver. Each queue is a ring of commands, and a thread that works through them in order. */
#include "sim.h"

#include <pthread.h>
#include <string.h>

#define RING 64

typedef struct queue {
    pthread_t worker;
    pthread_mutex_t lock;
    pthread_cond_t has_changed;
    command ring[RING];
    uint64_t submitted, done;
    bool is_closed;
} queue;

static void carry_out(const command *work)
{
    if (work->code)
        execute(work->code, work->arguments);
    else if (work->bytes)
        memcpy(work->to, work->from, work->bytes);
}

static void *work_through(void *handle)
{
    queue *q = handle;

    pthread_mutex_lock(&q->lock);
    while (!q->is_closed) {
        if (q->done == q->submitted) {
            pthread_cond_wait(&q->has_changed, &q->lock);
            continue;
        }
        pthread_mutex_unlock(&q->lock);
        carry_out(&q->ring[q->done % RING]);
        pthread_mutex_lock(&q->lock);
        q->done++;
        pthread_cond_broadcast(&q->has_changed);
    }
    pthread_mutex_unlock(&q->lock);
    return NULL;
}

oar_status create_queue(void *device, void **handle)
{
    (void)device;
    queue *q = core->allocate(sizeof *q);
    if (!q)
        return OAR_NO_MEMORY;

    *q = (queue){.lock = PTHREAD_MUTEX_INITIALIZER, .has_changed = PTHREAD_COND_INITIALIZER};
    if (pthread_create(&q->worker, NULL, work_through, q) != 0) {
        core->free(q);
        return FAIL(OAR_DEVICE_FAILED, "the queue's thread cannot start");
    }
    *handle = q;
    return OAR_OK;
}

/* Waits only while the ring is full. */
void submit(void *handle, command work)
{
    queue *q = handle;

    pthread_mutex_lock(&q->lock);
    while (q->submitted - q->done == RING)
        pthread_cond_wait(&q->has_changed, &q->lock);
    q->ring[q->submitted++ % RING] = work;
    pthread_cond_broadcast(&q->has_changed);
    pthread_mutex_unlock(&q->lock);
}

oar_status finish(void *handle)
{
    queue *q = handle;

    pthread_mutex_lock(&q->lock);
    while (q->done < q->submitted)
        pthread_cond_wait(&q->has_changed, &q->lock);
    pthread_mutex_unlock(&q->lock);
    return OAR_OK;
}

void destroy_queue(void *handle)
{
    queue *q = handle;

    pthread_mutex_lock(&q->lock);
    q->is_closed = true;
    pthread_cond_broadcast(&q->has_changed);
    pthread_mutex_unlock(&q->lock);
    pthread_join(q->worker, NULL);
    pthread_cond_destroy(&q->has_changed);
    pthread_mutex_destroy(&q->lock);
    core->free(q);
}
