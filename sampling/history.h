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
