#include "sequence/sparse.h"

#include <math.h>

#include "base/bitset.h"
#include "sampling/cpu/view.h"
#include "sequence/allowed.h"

enum {
    CHUNK = 256
};

struct spreading {
    float *logits;
    uint32_t *listed;
    uint32_t size;
    uint32_t width;
};

static bool place(const struct spreading *row, uint32_t token, float logit,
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

bool ld_sparse_spread(const struct ld_step *step, uint32_t size, struct ld_workspace *workspace,
                      struct ld_listing *listing, struct ld_error *error) {
    struct ld_sparse_row sparse = *step->sparse;
    struct spreading row = {(void *)workspace->row, workspace->other_bits, size, step->width};
    *listing = (struct ld_listing){row.listed, sparse.bound, sparse.log_sum_exp};
    memset(row.listed, 0, ld_bitset_words(size) * sizeof *row.listed);
    for (uint32_t token = 0; token < size; token++) {
        row.logits[token] = sparse.bound;
    }
    size_t value_size = ld_format_size(step->format);
    for (uint32_t first = 0; first < sparse.count; first += CHUNK) {
        uint8_t room[CHUNK * sizeof(float)];
        uint32_t count = sparse.count - first < CHUNK ? sparse.count - first : CHUNK;
        struct ld_row values = {
            ld_rope_view(step->logits, step->offset + first * value_size, count * value_size, room),
            step->format, count, NULL};
        for (uint32_t i = 0; i < count; i++) {
            if (!place(&row, sparse.tokens[first + i], ld_row_logit(values, i), error)) {
                return false;
            }
        }
    }
    return true;
}

static bool has_at_most(const uint32_t *bits, size_t words, uint32_t most) {
    size_t count = 0;
    for (size_t i = 0; i < words && count <= most; i++) {
        count += bits[i] == 0 ? 0 : (size_t)__builtin_popcount(bits[i]);
    }
    return count <= most;
}

static void list_members(const uint32_t *bits, size_t words, uint32_t most,
                         struct ld_answer *answer) {
    for (uint32_t i = 0; i < words; i++) {
        for (uint32_t word = bits[i]; word != 0; word &= word - 1) {
            if (answer->wanted.count == most ||
                !LD_ARRAY_PUSH(&answer->wanted, i * 32 + (uint32_t)__builtin_ctz(word))) {
                return;
            }
        }
    }
}

void ld_sparse_want(struct ld_output *output, struct ld_workspace *workspace,
                    struct ld_answer *answer) {
    const struct ld_rules *rules = output->rules;
    uint32_t size = ld_vocabulary_size(rules->vocabulary);
    size_t words = ld_bitset_words(size);
    struct ld_allowed allowed;
    struct ld_error unreported;
    if (!ld_output_check_open(output, &unreported) ||
        !ld_workspace_reserve(workspace, size, &unreported) ||
        !ld_allowed_next(output, workspace, &allowed, &unreported)) {
        return;
    }
    uint32_t *bits = workspace->bits;
    if (allowed.bits != bits) {
        ld_allowed_write(allowed, size, bits);
    }
    if (!has_at_most(bits, words, rules->max_wanted)) {
        memset(workspace->other_bits, 0, words * sizeof *bits);
        struct ld_draw next = {.parameters = &rules->parameters,
                               .history = output->history,
                               .recent = ld_output_recent(output),
                               .position = ld_output_length(output)};
        ld_sparse_mark_raised(&next, workspace->other_bits);
        for (size_t i = 0; i < words; i++) {
            bits[i] &= workspace->other_bits[i];
        }
    }
    list_members(bits, words, rules->max_wanted, answer);
}
