/* A result is walked twice: to measure it, and to copy it. */
#include "clients/llama/result.h"

#include <stdalign.h>
#include <stdlib.h>

struct block {
    char *start; /* zeroed, or NULL while measuring */
    size_t size;
};

/* Leaves a zero byte after the copy, as texts promise. */
static void *place(struct block *block, const void *data, size_t size) {
    size_t offset = block->size;
    block->size += (size / alignof(max_align_t) + 1) * alignof(max_align_t);
    if (block->start == NULL || data == NULL) {
        return NULL;
    }
    return memcpy(block->start + offset, data, size);
}

static logitd_text place_text(struct block *block, logitd_text text) {
    return (logitd_text){place(block, text.size == 0 ? "" : text.data, text.size), text.size};
}

static const logitd_alternative *place_top(struct block *block, const logitd_result *result) {
    logitd_alternative *top = place(block, result->top, result->top_count * sizeof *top);
    for (size_t i = 0; i < result->top_count; i++) {
        logitd_text piece = place_text(block, result->top[i].piece);
        if (top != NULL) {
            top[i].piece = piece;
        }
    }
    return top;
}

static logitd_result place_parts(struct block *block, const logitd_result *result,
                                 size_t logprob_token_count) {
    logitd_result copy = *result;
    copy.text = place_text(block, result->text);
    copy.piece = place_text(block, result->piece);
    copy.forced_text = place_text(block, result->forced_text);
    copy.checkpoint = place_text(block, result->checkpoint);
    copy.top = place_top(block, result);
    copy.items.items = place(block, result->items.items, result->items.count * sizeof(int64_t));
    copy.kept.items = place(block, result->kept.items, result->kept.count * sizeof(logitd_token));
    size_t logprobs = result->token == LOGITD_NO_TOKEN ? 0 : logprob_token_count;
    copy.token_logprobs = place(block, result->token_logprobs, logprobs * sizeof(float));
    return copy;
}

logitd_result *ld_llama_copy_result(const logitd_result *result, size_t logprob_token_count) {
    struct block measured = {NULL, sizeof *result};
    place_parts(&measured, result, logprob_token_count);
    logitd_result *copy = calloc(1, measured.size);
    if (copy != NULL) {
        struct block block = {(char *)copy, sizeof *copy};
        *copy = place_parts(&block, result, logprob_token_count);
    }
    return copy;
}
