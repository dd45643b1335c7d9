/* Lets any thread wake the loop.
 *
 * uv_async_t does the same, but before libuv 1.45 its loop spins and then yields until the sender
 * has left the call. Waking the loop often takes the sender's processor, so that wait is common. */
#pragma once

#include <stdatomic.h>
#include <uv.h>

#include "base/error.h"

/* All zeros is a closed one. */
struct ld_wakeup {
    void (*callback)(void *context); /* on the loop, once for any number of sends */
    void *context;
    int descriptor;
    atomic_bool pending;
    uv_poll_t watcher;
};

bool ld_wakeup_open(struct ld_wakeup *wakeup, uv_loop_t *loop, void (*callback)(void *context),
                    void *context, struct ld_error *error);
/* No thread may send it any more. The loop must run again before its memory is freed. */
void ld_wakeup_close(struct ld_wakeup *wakeup);

void ld_wakeup_send(struct ld_wakeup *wakeup);
