/* One message's worth of operations. Its arena owns them and all that they borrow. */
#pragma once

#include "service/batch/operation.h"

#define LD_MAX_ROWS 65536 /* in one request; commands likewise */

/* What keeps some bytes in place. All zeros holds nothing. */
struct ld_holder {
    void *context;
    void (*release)(void *context);
};

/* A step's rows that lie in shared memory. Whoever knows the regions sets the last two. */
struct ld_shared_rows {
    uint64_t region_id;
    uint64_t offset;
    size_t size;
    struct ld_slices_part bytes;
    struct ld_holder holder;
};

struct ld_request {
    struct ld_arena arena;
    uint64_t id;
    uint64_t arrived; /* on its receiver's clock */
    struct ld_operation *operations;
    size_t operation_count;
    struct ld_error error; /* why its step was refused as a whole, if it was */
    bool one_reply;        /* it is answered only when all of it is done */

    /* Where its rows lie. They are held until the request is freed. */
    struct ld_slices message;
    struct ld_holder message_holder;
    struct ld_shared_rows *shared; /* may be NULL */

    /* The scheduler's. */
    size_t unanswered;
    uint64_t serial; /* among the requests of all sessions, from 1 */
    size_t active;   /* operations that are ready or running, and will not be long */
    struct ld_operations finished;
    size_t finished_size;
    TAILQ_ENTRY(ld_request) link;
};

/* Returns NULL when memory runs out. */
struct ld_request *ld_request_new(void);
void ld_request_free(struct ld_request *request);
