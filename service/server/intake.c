#include "service/server/intake.h"

#include "service/process/heap.h"
#include "service/server/state.h"

#define NANOSECONDS_PER_MILLISECOND 1000000

static size_t unused(size_t share, size_t used) {
    return used < share ? share - used : 0;
}

static void resize_quota(struct ld_server *server) {
    const struct ld_budget *budget = &server->settings->budget;
    struct ld_intake *intake = &server->intake;
    size_t step = budget->total / 100;
    size_t loan =
        unused(budget->heap, ld_heap_used()) + unused(budget->shared_memory, server->regions.size);
    size_t size = budget->messages + loan / step * step;
    if (size != intake->quota_size) {
        intake->quota_size = size;
        grpc_resource_quota_resize(intake->quota, size);
    }
}

static void wake(uv_timer_t *timer) {
    (void)timer;
}

static void admit_readers(struct ld_intake *intake) {
    uint64_t now = uv_hrtime();
    for (struct ld_reservation *next; (next = ld_read_gate_next(&intake->gate, now)) != NULL;) {
        ld_call_resume(next->context);
    }
    uint64_t deadline = ld_read_gate_deadline(&intake->gate);
    if (deadline != UINT64_MAX) {
        uv_timer_start(&intake->deadline, wake,
                       unused(deadline, now) / NANOSECONDS_PER_MILLISECOND + 1, 0);
    }
}

static void before_sleep(uv_prepare_t *handle) {
    struct ld_server *server = handle->data;
    resize_quota(server);
    admit_readers(&server->intake);
}

void ld_intake_start(struct ld_server *server) {
    struct ld_intake *intake = &server->intake;
    *intake = (struct ld_intake){.quota = grpc_resource_quota_create("logitd"),
                                 .before_sleep.data = server};
    ld_read_gate_init(&intake->gate, server->settings->budget.messages,
                      &server->engine.scheduler.queued_bytes);
    resize_quota(server);
    uv_timer_init(&server->loop, &intake->deadline);
    uv_prepare_init(&server->loop, &intake->before_sleep);
    uv_prepare_start(&intake->before_sleep, before_sleep);
}

void ld_intake_stop(struct ld_intake *intake) {
    uv_prepare_stop(&intake->before_sleep);
    grpc_resource_quota_unref(intake->quota);
}
