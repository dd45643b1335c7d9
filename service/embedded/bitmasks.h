/* Bitmasks that a client has lent, each for one request. That request's appended rows write their
 * masks straight into it, from the threads that make them, and the reply has none. */
#pragma once

#include <pthread.h>

#include "service/batch/request.h"
#include "service/embedded/embedded.h"

struct ld_bitmasks {
    pthread_rwlock_t lock; /* a row holds it for reading while it writes */
    LD_ARRAY(struct ld_bitmask) lent;
};

void ld_bitmasks_init(struct ld_bitmasks *bitmasks);
void ld_bitmasks_free(struct ld_bitmasks *bitmasks);

/* Any thread may call these. The first and the last are false when memory runs out. */

bool ld_bitmasks_lend(struct ld_bitmasks *bitmasks, struct ld_bitmask bitmask);
void ld_bitmasks_recall(struct ld_bitmasks *bitmasks, uint64_t request_id);
void ld_bitmasks_recall_all(struct ld_bitmasks *bitmasks);
/* Points a request's rows at its bitmask, if it has one. */
bool ld_bitmasks_bind(struct ld_bitmasks *bitmasks, struct ld_request *request);
