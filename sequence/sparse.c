#include "sequence/sparse.h"

#include <math.h>

#include "base/bitset.h"
#include "sampling/cpu/members.h"
#include "sampling/cpu/raised.h"
#include "sampling/cpu/view.h"
#include "sequence/allowed.h"

enum {
    CHUNK = 256
};

/* Indexed by token. A logit means something only where the token is listed. */
struct logit_table {
    float *logits;
    uint32_t *listed;
    uint32_t size;
    uint32_t width;
};

static bool place(const struct logit_table *row, uint32_t token, float logit,
                  struct ld_error *error) {
    if (token >= row->size) {
        return token < row->width ||
               LD_FAIL(error, LD_INVALID_ARGUMENT,
                       "the sparse row lists token %d; ids must be from 0 to %u", (int32_t)token,
                       row->width - 1);
    }
    if (ld_bitset_has(row->listed, token) &&
        ld_float_bits(row->logits[token]) != ld_float_bits(logit)) {
        return LD_FAIL(error, LD_INVALID_ARGUMENT,
                       "the sparse row lists token %u twice, with logits %g and %g", token,
                       (double)row->logits[token], (double)logit);
    }
    row->logits[token] = logit;
    ld_bitset_add(row->listed, token);
    return true;
}

bool ld_sparse_unpack(const struct ld_step *step, uint32_t size, struct ld_workspace *workspace,
                      struct ld_listing *listing, struct ld_error *error) {
    struct ld_sparse_row sparse = *step->sparse;
    struct logit_table row = {(void *)workspace->row, workspace->other_bits, size, step->width};
    *listing = (struct ld_listing){row.listed, sparse.bound, sparse.log_sum_exp,
                                   sparse.has_adjusted_bound ? sparse.adjusted_bound : INFINITY};
    memset(row.listed, 0, ld_bitset_words(size) * sizeof *row.listed);
    size_t value_size = ld_format_size(step->format);
    for (uint32_t first = 0; first < sparse.count; first += CHUNK) {
        uint8_t room[CHUNK * sizeof(float)];
        uint32_t count = sparse.count - first < CHUNK ? sparse.count - first : CHUNK;
        struct ld_row values = {ld_slices_view(step->logits, step->offset + first * value_size,
                                               count * value_size, room),
                                step->format, count, NULL};
        for (uint32_t i = 0; i < count; i++) {
            if (!place(&row, sparse.tokens[first + i], ld_row_logit(values, i), error)) {
                return false;
            }
        }
    }
    return true;
}

static bool has_at_most(struct ld_allowed allowed, uint32_t size, uint32_t most) {
    if (allowed.bits == NULL) {
        return (allowed.ids == NULL ? size : allowed.id_count) <= most;
    }
    size_t count = 0;
    for (size_t i = 0; i < ld_bitset_words(size) && count <= most; i++) {
        count += allowed.bits[i] == 0 ? 0 : (size_t)__builtin_popcount(allowed.bits[i]);
    }
    return count <= most;
}

static bool allows(struct ld_allowed allowed, uint32_t token) {
    if (allowed.ids != NULL) {
        return ld_tokens_contain((struct ld_token_list){allowed.ids, allowed.id_count}, token);
    }
    return allowed.bits == NULL || ld_bitset_has(allowed.bits, token);
}

/* This list and the next may lie in the workspace's row. */
static struct ld_token_list all_of(struct ld_allowed allowed, uint32_t size,
                                   struct ld_workspace *workspace) {
    if (allowed.ids != NULL) {
        return (struct ld_token_list){allowed.ids, allowed.id_count};
    }
    uint32_t *tokens = (void *)workspace->row;
    ld_allowed_write(allowed, size, workspace->other_bits);
    return (struct ld_token_list){tokens, ld_list_members(workspace->other_bits, size, tokens)};
}

static struct ld_token_list raised_of(struct ld_allowed allowed, const struct ld_output *output,
                                      struct ld_workspace *workspace) {
    struct ld_draw next = {.row = {.width = ld_vocabulary_size(output->rules->vocabulary)},
                           .parameters = &output->rules->parameters,
                           .history = output->history,
                           .recent = ld_output_recent(output),
                           .position = ld_output_length(output)};
    uint32_t *tokens = (void *)workspace->row;
    uint32_t raised = ld_list_raised(&next, workspace->other_bits, tokens);
    size_t count = 0;
    for (uint32_t i = 0; i < raised && count < output->rules->max_wanted; i++) {
        tokens[count] = tokens[i];
        count += allows(allowed, tokens[i]);
    }
    return (struct ld_token_list){tokens, count};
}

void ld_sparse_want(struct ld_output *output, struct ld_workspace *workspace,
                    struct ld_answer *answer) {
    const struct ld_rules *rules = output->rules;
    uint32_t size = ld_vocabulary_size(rules->vocabulary);
    struct ld_allowed allowed;
    struct ld_error unreported;
    if (!ld_output_check_open(output, &unreported) ||
        !ld_workspace_reserve(workspace, size, &unreported) ||
        !ld_allowed_next(output, workspace, &allowed, &unreported)) {
        return;
    }
    struct ld_token_list wanted = has_at_most(allowed, size, rules->max_wanted)
                                      ? all_of(allowed, size, workspace)
                                      : raised_of(allowed, output, workspace);
    (void)LD_ARRAY_APPEND(&answer->wanted, wanted.ids, wanted.count);
}
