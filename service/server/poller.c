#include "service/server/poller.h"

static void *poll_queue(void *context) {
    struct ld_poller *poller = context;
    for (;;) {
        grpc_event completion =
            grpc_completion_queue_next(poller->queue, gpr_inf_future(GPR_CLOCK_MONOTONIC), NULL);
        if (completion.type == GRPC_QUEUE_SHUTDOWN) {
            return NULL;
        }
        struct ld_event *event = completion.tag;
        (void)atomic_load_explicit(&event->armed, memory_order_acquire); /* see ld_event_arm */
        pthread_mutex_lock(&poller->lock);
        event->succeeded = completion.success != 0;
        STAILQ_INSERT_TAIL(&poller->completed, event, link);
        pthread_mutex_unlock(&poller->lock);
        ld_wakeup_send(&poller->wake);
    }
}

static void handle_completed(void *context) {
    struct ld_poller *poller = context;
    struct ld_events events = STAILQ_HEAD_INITIALIZER(events);
    pthread_mutex_lock(&poller->lock);
    STAILQ_CONCAT(&events, &poller->completed);
    pthread_mutex_unlock(&poller->lock);
    while (!STAILQ_EMPTY(&events)) {
        struct ld_event *event = STAILQ_FIRST(&events);
        STAILQ_REMOVE_HEAD(&events, link);
        event->handle(event->context, event->succeeded);
    }
}

bool ld_poller_start(struct ld_poller *poller, uv_loop_t *loop, struct ld_error *error) {
    *poller = (struct ld_poller){.lock = PTHREAD_MUTEX_INITIALIZER};
    STAILQ_INIT(&poller->completed);
    if (!ld_wakeup_open(&poller->wake, loop, handle_completed, poller, error)) {
        return false;
    }
    poller->queue = grpc_completion_queue_create_for_next(NULL);
    int status = pthread_create(&poller->thread, NULL, poll_queue, poller);
    if (status != 0) {
        grpc_completion_queue_destroy(poller->queue);
        poller->queue = NULL;
        return LD_FAIL(error, LD_EXHAUSTED, "cannot start a thread: %s", uv_strerror(-status));
    }
    pthread_setname_np(poller->thread, "logitd-poll");
    return true;
}

void ld_poller_stop(struct ld_poller *poller) {
    if (poller->queue != NULL) {
        grpc_completion_queue_shutdown(poller->queue);
        pthread_join(poller->thread, NULL);
        grpc_completion_queue_destroy(poller->queue);
    }
    ld_wakeup_close(&poller->wake);
}
