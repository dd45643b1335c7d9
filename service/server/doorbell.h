/* Lets any thread wake the loop.
 *
 * uv_async_t does the same, but before libuv 1.45 its loop spins and then yields until the sender
 * has left the call. Waking the loop often takes the sender's processor, so that wait is common. */
#pragma once

#include <stdatomic.h>
#include <uv.h>

#include "base/error.h"

/* All zeros is a closed one. */
struct ld_doorbell {
    void (*answer)(void *context); /* on the loop, once for any number of rings */
    void *context;
    int descriptor;
    atomic_bool rung;
    uv_poll_t watcher;
};

bool ld_doorbell_open(struct ld_doorbell *bell, uv_loop_t *loop, void (*answer)(void *context),
                      void *context, struct ld_error *error);
/* No thread may ring it any more. The loop must run again before its memory is freed. */
void ld_doorbell_close(struct ld_doorbell *bell);

void ld_doorbell_ring(struct ld_doorbell *bell);
