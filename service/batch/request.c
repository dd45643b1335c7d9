#include "service/batch/request.h"

struct ld_request *ld_request_new(void) {
    struct ld_request *request = calloc(1, sizeof *request);
    if (request != NULL) {
        STAILQ_INIT(&request->finished);
    }
    return request;
}

static void let_go(struct ld_holder holder) {
    if (holder.release != NULL) {
        holder.release(holder.context);
    }
}

void ld_request_free(struct ld_request *request) {
    for (size_t i = 0; i < request->operation_count; i++) {
        ld_operation_clear(&request->operations[i]);
    }
    let_go(request->message_holder);
    if (request->shared != NULL) {
        let_go(request->shared->holder);
    }
    ld_arena_free(&request->arena);
    free(request);
}
