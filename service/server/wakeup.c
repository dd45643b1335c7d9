#include "service/server/wakeup.h"

#include <sys/eventfd.h>
#include <unistd.h>

static void on_readable(uv_poll_t *watcher, int status, int events) {
    struct ld_wakeup *wakeup = watcher->data;
    (void)status;
    (void)events;
    eventfd_t count;
    eventfd_read(wakeup->descriptor, &count);
    atomic_exchange(&wakeup->pending, false);
    wakeup->callback(wakeup->context);
}

bool ld_wakeup_open(struct ld_wakeup *wakeup, uv_loop_t *loop, void (*callback)(void *context),
                    void *context, struct ld_error *error) {
    int descriptor = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
    int status = descriptor < 0 ? -errno : uv_poll_init(loop, &wakeup->watcher, descriptor);
    if (status != 0) {
        if (descriptor >= 0) {
            close(descriptor);
        }
        return LD_FAIL(error, LD_EXHAUSTED, "cannot make an eventfd: %s", uv_strerror(status));
    }
    wakeup->callback = callback;
    wakeup->context = context;
    wakeup->descriptor = descriptor;
    wakeup->watcher.data = wakeup;
    uv_poll_start(&wakeup->watcher, UV_READABLE, on_readable);
    return true;
}

void ld_wakeup_close(struct ld_wakeup *wakeup) {
    if (wakeup->callback != NULL) {
        uv_close((uv_handle_t *)&wakeup->watcher, NULL);
        close(wakeup->descriptor);
    }
}

void ld_wakeup_send(struct ld_wakeup *wakeup) {
    if (!atomic_exchange(&wakeup->pending, true)) {
        eventfd_write(wakeup->descriptor, 1);
    }
}
