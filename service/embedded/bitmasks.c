#include "service/embedded/bitmasks.h"

#include "base/bitset.h"
#include "sequence/allowed.h"

struct row_sink {
    struct ld_mask_sink base;
    struct ld_bitmasks *bitmasks;
    uint64_t request_id;
    size_t row;
};

void ld_bitmasks_init(struct ld_bitmasks *bitmasks) {
    *bitmasks = (struct ld_bitmasks){.lock = PTHREAD_RWLOCK_WRITER_NONRECURSIVE_INITIALIZER_NP};
}

void ld_bitmasks_free(struct ld_bitmasks *bitmasks) {
    pthread_rwlock_destroy(&bitmasks->lock);
    free(bitmasks->lent.items);
}

/* There is one for each thread that waits, so there are few. */
static struct ld_bitmask *find(const struct ld_bitmasks *bitmasks, uint64_t request_id) {
    for (size_t i = 0; i < bitmasks->lent.count; i++) {
        if (bitmasks->lent.items[i].request_id == request_id) {
            return &bitmasks->lent.items[i];
        }
    }
    return NULL;
}

bool ld_bitmasks_lend(struct ld_bitmasks *bitmasks, struct ld_bitmask bitmask) {
    pthread_rwlock_wrlock(&bitmasks->lock);
    bool lent = LD_ARRAY_PUSH(&bitmasks->lent, bitmask);
    pthread_rwlock_unlock(&bitmasks->lock);
    return lent;
}

void ld_bitmasks_recall(struct ld_bitmasks *bitmasks, uint64_t request_id) {
    pthread_rwlock_wrlock(&bitmasks->lock);
    struct ld_bitmask *bitmask = find(bitmasks, request_id);
    if (bitmask != NULL) {
        *bitmask = bitmasks->lent.items[--bitmasks->lent.count];
    }
    pthread_rwlock_unlock(&bitmasks->lock);
}

void ld_bitmasks_recall_all(struct ld_bitmasks *bitmasks) {
    pthread_rwlock_wrlock(&bitmasks->lock);
    bitmasks->lent.count = 0;
    pthread_rwlock_unlock(&bitmasks->lock);
}

static void write_row(const struct ld_mask_sink *base, struct ld_allowed allowed, uint32_t size) {
    const struct row_sink *sink = (const struct row_sink *)base;
    size_t words = ld_bitset_words(size);
    pthread_rwlock_rdlock(&sink->bitmasks->lock);
    const struct ld_bitmask *bitmask = find(sink->bitmasks, sink->request_id);
    if (bitmask != NULL && words <= bitmask->words) {
        uint32_t *row = bitmask->bits + sink->row * bitmask->words;
        ld_allowed_write(allowed, size, row);
        memset(row + words, 0, (bitmask->words - words) * sizeof *row);
    }
    pthread_rwlock_unlock(&sink->bitmasks->lock);
}

bool ld_bitmasks_bind(struct ld_bitmasks *bitmasks, struct ld_request *request) {
    pthread_rwlock_rdlock(&bitmasks->lock);
    bool is_lent = find(bitmasks, request->id) != NULL;
    pthread_rwlock_unlock(&bitmasks->lock);
    for (size_t i = 0; is_lent && i < request->operation_count; i++) {
        struct ld_operation *operation = &request->operations[i];
        if (operation->action != LD_ACTION_ROW) {
            continue;
        }
        struct row_sink *sink = LD_ARENA_NEW(&request->arena, struct row_sink, 1);
        if (sink == NULL) {
            return false;
        }
        *sink = (struct row_sink){{write_row}, bitmasks, request->id, operation->index};
        operation->step.sink = &sink->base;
    }
    return true;
}
