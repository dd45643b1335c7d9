#include "service/server/doorbell.h"

#include <sys/eventfd.h>
#include <unistd.h>

static void on_rung(uv_poll_t *watcher, int status, int events) {
    struct ld_doorbell *bell = watcher->data;
    (void)status;
    (void)events;
    eventfd_t rings;
    eventfd_read(bell->descriptor, &rings);
    atomic_exchange(&bell->rung, false);
    bell->answer(bell->context);
}

bool ld_doorbell_open(struct ld_doorbell *bell, uv_loop_t *loop, void (*answer)(void *context),
                      void *context, struct ld_error *error) {
    int descriptor = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
    int status = descriptor < 0 ? -errno : uv_poll_init(loop, &bell->watcher, descriptor);
    if (status != 0) {
        if (descriptor >= 0) {
            close(descriptor);
        }
        return LD_FAIL(error, LD_EXHAUSTED, "cannot make an eventfd: %s", uv_strerror(status));
    }
    bell->answer = answer;
    bell->context = context;
    bell->descriptor = descriptor;
    bell->watcher.data = bell;
    uv_poll_start(&bell->watcher, UV_READABLE, on_rung);
    return true;
}

void ld_doorbell_close(struct ld_doorbell *bell) {
    if (bell->answer != NULL) {
        uv_close((uv_handle_t *)&bell->watcher, NULL);
        close(bell->descriptor);
    }
}

void ld_doorbell_ring(struct ld_doorbell *bell) {
    if (!atomic_exchange(&bell->rung, true)) {
        eventfd_write(bell->descriptor, 1);
    }
}
