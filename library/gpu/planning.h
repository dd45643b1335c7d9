/* Decides for each sequence of a step whether the GPU draws its rows or they travel to a CPU, and
 * gets what the GPU then needs: plans, masks, and tokens for its history. */
#pragma once

#include "library/backend.h"

/* A sequence's part in one step. */
struct ld_gpu_turn {
    logitd_sequence *sequence;
    uint32_t position;           /* of its first row */
    ld_token_array draft;        /* what its later rows take the tokens from there on to be */
    uint32_t last_given;         /* by its last row that commits, or LD_NO_TOKEN */
    bool travels;                /* the backend gets its logits */
    bool is_planned;             /* the GPU draws its rows, or makes them sparse */
    bool is_stale;               /* an earlier row has failed, so none of these can give a token */
    bool has_begun;              /* its first row has been described */
    struct ld_plan_query *query; /* has its masks, if it has a draft */
};

struct ld_gpu_planning {
    logitd_pending *pending;
    struct ld_arena arena;
    struct ld_gpu_turn *turns;
    size_t turn_count;
    struct ld_plan_query *queries;
    size_t query_count;
};

/* Gets a plan now, so that no step need wait for it. A failure is left for that step. */
void ld_gpu_fetch_plan(logitd_sequence *sequence);

/* `planning` is zeros but for `pending`, and is to be ended even if this fails. */
bool ld_gpu_plan_step(struct ld_gpu_planning *planning, struct ld_error *error);
/* For each row in order. It lasts until the end. */
struct ld_cuda_row ld_gpu_describe_row(const struct ld_pending_row *row);
void ld_gpu_end_planning(struct ld_gpu_planning *planning, bool was_launched);
