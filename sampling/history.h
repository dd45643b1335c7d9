/* Which tokens a sequence has seen, and how often, for the penalties. Its size follows the number
 * of distinct tokens, not the vocabulary. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

struct ld_history;

/* Both return NULL when memory runs out. */
struct ld_history *ld_history_new(const uint32_t *prompt, uint32_t prompt_length);
struct ld_history *ld_history_copy(const struct ld_history *history);
void ld_history_free(struct ld_history *history);

/* Counts an output token. Returns false, having changed nothing, when memory runs out. */
bool ld_history_push(struct ld_history *history, uint32_t token);
/* Takes back one push of `token`. */
void ld_history_pop(struct ld_history *history, uint32_t token);

struct ld_seen {
    uint32_t token;
    uint32_t output_count;
    uint32_t children[2]; /* the history's own */
};

/* Each token once: first those of the prompt, then the others. One of the others whose count is 0
 * has been taken back. Valid until the history changes. */
struct ld_seen_list {
    const struct ld_seen *items;
    uint32_t prompt_count;
    uint32_t count;
};

struct ld_seen_list ld_history_seen(const struct ld_history *history);
