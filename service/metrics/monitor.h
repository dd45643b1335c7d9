/* The HTTP listener for /metrics, /livez and /readyz. It has a thread of its own, and answers with
 * what the loop tells it, so a stuck loop fails all three. */
#pragma once

#include <pthread.h>
#include <uv.h>

#include "service/metrics/metrics.h"

struct ld_monitor {
    /* Set by the owner. It is called on the loop. */
    void (*observe)(void *context, struct ld_metrics *metrics, struct ld_gauges *gauges);
    void *context;

    struct MHD_Daemon *daemon;
    uint16_t port;
    uv_async_t question;
    pthread_mutex_t lock;
    pthread_cond_t answered;
    uint64_t answers;
    bool closing;
    struct ld_metrics metrics;
    struct ld_gauges gauges;
};

/* `address` is HOST:PORT. */
bool ld_monitor_start(struct ld_monitor *monitor, uv_loop_t *loop, const char *address,
                      struct ld_error *error);
/* It need not have started. Its handle is left for the loop's owner to close. */
void ld_monitor_stop(struct ld_monitor *monitor);
