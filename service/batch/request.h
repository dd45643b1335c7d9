/* One message's worth of operations. Its arena owns them and all that they borrow. */
#pragma once

#include "service/batch/operation.h"

#define LD_MAX_ROWS 65536 /* in one request; commands likewise */

struct ld_request {
    struct ld_arena arena;
    uint64_t id;
    struct ld_operation *operations;
    size_t operation_count;
    struct ld_error error; /* why its step was refused as a whole, if it was */
    bool one_reply;        /* it is answered only when all of it is done */

    /* The message that its rows lie in, and what holds those bytes until the request is freed. */
    struct ld_rope message;
    void *holder;
    void (*release_holder)(void *holder);

    /* The scheduler's. */
    size_t unanswered;
    size_t active; /* operations that are ready or running, and will not be long */
    struct ld_operations finished;
    size_t finished_size;
    TAILQ_ENTRY(ld_request) link;
};

/* Returns NULL when memory runs out. */
struct ld_request *ld_request_new(void);
void ld_request_free(struct ld_request *request);
