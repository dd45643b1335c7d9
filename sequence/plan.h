/* The plan of a sequence, for a back end in another process or on a GPU. Its draws come back as
 * rows that only have to be committed. */
#pragma once

#include "base/key.h"
#include "sampling/plan.h"
#include "sequence/output.h"
#include "sequence/workspace.h"

/* A bitset that owns its words. Equal ones have equal keys. All zeros stands for every token. */
struct ld_keyed_mask {
    struct ld_key key;
    uint32_t *bits;
    uint32_t word_count;
};

typedef LD_ARRAY(struct ld_keyed_mask) ld_keyed_masks;

/* All that holds for its whole life, and for its forks'. Plan in the protocol describes it. */
struct ld_sequence_plan {
    struct ld_plan settings;
    LD_ARRAY(struct ld_bias) biases;
    ld_token_array logprob_tokens;
    ld_token_array prompt;
    bool masks_follow_tokens;
    uint32_t min_tokens;
    struct ld_keyed_mask real_tokens;
    struct ld_keyed_mask early_mask;
    struct ld_keyed_mask mask;
};

/* Returns NULL on failure. */
struct ld_sequence_plan *ld_sequence_plan_new(struct ld_output *output,
                                              struct ld_workspace *workspace,
                                              struct ld_error *error);
/* Takes NULL too. */
void ld_sequence_plan_free(struct ld_sequence_plan *plan);

/* Whether each position has a mask of its own, which cannot be known before the token before it. */
bool ld_masks_follow_tokens(const struct ld_rules *rules);

/* Appends the mask of the next position, and that after each token of the draft. It stops where
 * there can be no draw; committing that row says why. The output is left as it was. */
void ld_plan_masks(struct ld_output *output, struct ld_token_list draft,
                   struct ld_workspace *workspace, ld_keyed_masks *masks);
/* Appends a copy of a set of `size` members. Returns false when memory runs out. */
bool ld_keyed_masks_add(ld_keyed_masks *masks, struct ld_allowed allowed, uint32_t size);
void ld_keyed_masks_free(ld_keyed_masks *masks);
