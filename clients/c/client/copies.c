#include "clients/c/client/copies.h"

void ld_logits_pack(const struct ld_row_logits *logits, const struct ld_pending_row *row,
                    uint8_t *packed) {
    size_t value_size = ld_format_size(row->pending->format);
    size_t size = row->pending->width * value_size;
    for (size_t beam = 0; beam < row->height; beam++) {
        memcpy(packed + beam * size, logits->start + beam * logits->stride * value_size, size);
    }
}

void ld_logits_keep(struct ld_row_logits *logits, const struct ld_pending_row *row) {
    if (logits->due_copy != NULL) {
        ld_logits_pack(logits, row, logits->due_copy);
        *logits = (struct ld_row_logits){.start = logits->due_copy, .stride = row->pending->width};
    }
}

struct ld_copy *ld_copy_take(struct ld_copies *copies, size_t size) {
    struct ld_copy *copy = copies->count == 0 ? NULL : copies->idle[--copies->count];
    if (copy != NULL && copy->size >= size) {
        return copy;
    }
    /* Room to spare keeps a batch that grows row by row from allocating at every step. */
    size_t grown = copy == NULL ? 0 : copy->size + copy->size / 4;
    size = size > grown ? size : grown;
    free(copy);
    copy = malloc(sizeof *copy + size);
    if (copy != NULL) {
        copy->size = size;
        copy->rows = 0;
    }
    return copy;
}

void ld_copy_release(struct ld_copies *copies, struct ld_copy *copy) {
    if (copy == NULL || --copy->rows > 0) {
        return;
    }
    if (copies->count < LD_COUNT_OF(copies->idle)) {
        copies->idle[copies->count++] = copy;
    } else {
        free(copy);
    }
}

void ld_copies_free(struct ld_copies *copies) {
    while (copies->count > 0) {
        free(copies->idle[--copies->count]);
    }
}
