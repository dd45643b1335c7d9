/* Brings gRPC's completions to the loop. gRPC's queue can only be waited on by blocking, so a
 * thread does that, and wakes the loop. */
#pragma once

#include <grpc/grpc.h>
#include <pthread.h>
#include <stdatomic.h>
#include <sys/queue.h>

#include "service/server/wakeup.h"

/* The tag of every operation on the queue. `handle` is called once for each use, on the loop. */
struct ld_event {
    void (*handle)(void *context, bool succeeded);
    void *context;
    atomic_bool armed;
    bool succeeded;
    STAILQ_ENTRY(ld_event) link;
};

/* Returns the tag to give gRPC. gRPC orders this before the completion itself, but out of
 * ThreadSanitizer's sight. */
static inline void *ld_event_arm(struct ld_event *event) {
    atomic_store_explicit(&event->armed, true, memory_order_release);
    return event;
}

STAILQ_HEAD(ld_events, ld_event);

struct ld_poller {
    grpc_completion_queue *queue;
    struct ld_wakeup wake;
    pthread_t thread;
    pthread_mutex_t lock;
    struct ld_events completed;
};

bool ld_poller_start(struct ld_poller *poller, uv_loop_t *loop, struct ld_error *error);
/* No operation may be outstanding. */
void ld_poller_stop(struct ld_poller *poller);
