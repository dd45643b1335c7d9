#include "library/gpu/planning.h"

#include "library/gpu/commit.h"

static struct ld_gpu_sequence *gpu_of(const struct ld_gpu_turn *turn) {
    return &turn->sequence->gpu;
}

static bool follows_tokens(const struct ld_gpu_turn *turn) {
    return turn->is_planned && gpu_of(turn)->plan->masks_follow_tokens;
}

static bool keeps_history(const struct ld_gpu_turn *turn) {
    return turn->is_planned && gpu_of(turn)->plan->settings.plan.penalty_window > 0;
}

static bool lacks_history(const struct ld_gpu_turn *turn) {
    return keeps_history(turn) && gpu_of(turn)->first_unsent != LD_ALL_SENT;
}

/* The first mask is that of the sequence's next position. */
static void take_answer(struct ld_plan_query *query) {
    struct ld_gpu_sequence *sequence = &query->sequence->gpu;
    if (query->plan != NULL) {
        sequence->plan = query->plan;
        query->plan = NULL;
    }
    if (query->mask_count > 0) {
        ld_gpu_sequence_set_mask(sequence, true, ld_shared_mask_retain(query->masks[0]));
    }
}

static bool ask(logitd_sampler *sampler, struct ld_plan_query *queries, size_t count,
                struct ld_error *error) {
    bool answered = count == 0 || sampler->backend->plans(sampler, queries, count, error);
    for (size_t i = 0; answered && i < count; i++) {
        take_answer(&queries[i]);
    }
    return answered;
}

void ld_gpu_fetch_plan(logitd_sequence *sequence) {
    struct ld_plan_query query = {.sequence = sequence};
    struct ld_error unreported;
    ask(sequence->sampler, &query, sequence->beams == NULL, &unreported);
    ld_plan_query_clear(&query);
}

static void clear_queries(struct ld_gpu_planning *planning) {
    while (planning->query_count > 0) {
        ld_plan_query_clear(&planning->queries[--planning->query_count]);
    }
}

/* Asks the backend, in one call, about each sequence that `needs` it. */
static bool ask_where(struct ld_gpu_planning *planning, bool (*needs)(const struct ld_gpu_turn *),
                      struct ld_error *error) {
    size_t count = 0;
    for (size_t i = 0; i < planning->turn_count; i++) {
        count += needs(&planning->turns[i]);
    }
    planning->queries = LD_ARENA_NEW(&planning->arena, struct ld_plan_query, count);
    if (planning->queries == NULL) {
        return ld_out_of_memory(error);
    }
    for (struct ld_gpu_turn *turn = planning->turns; planning->query_count < count; turn++) {
        if (needs(turn)) {
            turn->query = &planning->queries[planning->query_count++];
            turn->query->sequence = turn->sequence;
            turn->query->request = (struct ld_plan_request){{turn->draft.items, turn->draft.count},
                                                            gpu_of(turn)->plan != NULL};
        }
    }
    return ask(planning->pending->sampler, planning->queries, count, error);
}

static bool needs_plan(const struct ld_gpu_turn *turn) {
    return gpu_of(turn)->plan == NULL && turn->sequence->beams == NULL;
}

static bool needs_masks(const struct ld_gpu_turn *turn) {
    return follows_tokens(turn) && !turn->is_stale &&
           (!gpu_of(turn)->knows_mask || turn->draft.count > 0);
}

static bool list_turns(struct ld_gpu_planning *planning, struct ld_error *error) {
    const logitd_pending *pending = planning->pending;
    planning->turns = LD_ARENA_NEW(&planning->arena, struct ld_gpu_turn, pending->count);
    if (planning->turns == NULL) {
        return ld_out_of_memory(error);
    }
    for (const struct ld_pending_row *row = pending->rows; row < pending->rows + pending->count;
         row++) {
        if (row->sequence->gpu.turn == NULL) {
            row->sequence->gpu.turn = &planning->turns[planning->turn_count++];
            *row->sequence->gpu.turn =
                (struct ld_gpu_turn){.sequence = row->sequence, .position = row->position};
        }
    }
    return true;
}

/* A later row's mask and penalties depend on the token before it. The GPU can be told that only if
 * the caller has named it. */
static bool follow_row(struct ld_gpu_turn *turn, const struct ld_pending_row *row) {
    uint32_t before = row->assumed_token != LD_NO_TOKEN ? row->assumed_token : turn->last_given;
    turn->last_given = row->uncommitted ? turn->last_given : row->given_token;
    if (row->position == turn->position + turn->draft.count ||
        !(follows_tokens(turn) || keeps_history(turn))) {
        return true;
    }
    if (before == LD_NO_TOKEN ||
        (follows_tokens(turn) && turn->draft.count == LD_MAX_PLANNED_DRAFT)) {
        turn->travels = true;
        turn->is_planned = false;
        return true;
    }
    return LD_ARRAY_PUSH(&turn->draft, before);
}

static bool choose_routes(struct ld_gpu_planning *planning, struct ld_error *error) {
    const logitd_pending *pending = planning->pending;
    for (struct ld_gpu_turn *turn = planning->turns; turn < planning->turns + planning->turn_count;
         turn++) {
        const struct ld_shared_plan *plan = gpu_of(turn)->plan;
        turn->query = NULL;
        turn->travels = plan == NULL || plan->settings.plan.needs_cpu;
        turn->is_planned = plan != NULL && (!turn->travels || pending->sampler->top_n > 0);
    }
    for (const struct ld_pending_row *row = pending->rows; row < pending->rows + pending->count;
         row++) {
        if (!follow_row(row->sequence->gpu.turn, row)) {
            return ld_out_of_memory(error);
        }
    }
    return true;
}

static bool must_be_up_to_date(const struct ld_gpu_turn *turn) {
    return turn != NULL && (follows_tokens(turn) || lacks_history(turn));
}

static bool holds_up(const logitd_pending *earlier) {
    for (size_t i = 0; earlier != NULL && earlier->unanswered > 0 && i < earlier->count; i++) {
        const struct ld_pending_row *row = &earlier->rows[i];
        if (!row->answered && must_be_up_to_date(row->sequence->gpu.turn)) {
            return true;
        }
    }
    return false;
}

/* The steps that are waited for came before the forward pass whose logits these are. */
static void await_earlier_rows(struct ld_gpu_planning *planning) {
    bool waits = false;
    for (size_t i = 0; i < planning->turn_count; i++) {
        waits |= must_be_up_to_date(&planning->turns[i]);
    }
    for (logitd_pending *earlier = planning->pending;
         waits && (earlier = LIST_NEXT(earlier, link)) != NULL;) {
        if (holds_up(earlier) || holds_up(earlier->travelling)) {
            ld_pending_await(earlier, INFINITY);
        }
    }
    for (struct ld_gpu_turn *turn = planning->turns; turn < planning->turns + planning->turn_count;
         turn++) {
        turn->is_stale = must_be_up_to_date(turn) && turn->position != turn->sequence->length;
    }
}

static bool open_on_device(struct ld_gpu_planning *planning, struct ld_error *error) {
    for (struct ld_gpu_turn *turn = planning->turns; turn < planning->turns + planning->turn_count;
         turn++) {
        struct ld_gpu_sequence *sequence = gpu_of(turn);
        if (turn->is_planned && sequence->on_device == NULL) {
            struct ld_cuda_settings settings = sequence->plan->settings;
            settings.seed = turn->sequence->seed;
            sequence->on_device =
                ld_cuda_sequence_new(planning->pending->sampler->gpu->cuda, &settings, error);
            if (sequence->on_device == NULL) {
                return false;
            }
        }
    }
    return true;
}

/* A plan comes with the mask of its sequence's next position, so the backend must first have seen
 * the rows before that. */
static bool fetch_plans(struct ld_gpu_planning *planning, struct ld_error *error) {
    for (struct ld_gpu_turn *turn = planning->turns; turn < planning->turns + planning->turn_count;
         turn++) {
        if (needs_plan(turn) && turn->position != turn->sequence->length) {
            ld_gpu_commit_all(planning->pending->sampler);
        }
    }
    bool answered = ask_where(planning, needs_plan, error);
    clear_queries(planning);
    return answered;
}

bool ld_gpu_plan_step(struct ld_gpu_planning *planning, struct ld_error *error) {
    if (!list_turns(planning, error) || !fetch_plans(planning, error) ||
        !choose_routes(planning, error)) {
        return false;
    }
    await_earlier_rows(planning);
    return ask_where(planning, needs_masks, error) && open_on_device(planning, error);
}

/* Returns false if there can be no draw at that position. */
static bool find_mask(const struct ld_gpu_turn *turn, uint32_t position,
                      struct ld_shared_mask **mask) {
    const struct ld_shared_plan *plan = gpu_of(turn)->plan;
    size_t ahead = position - turn->position;
    if (!plan->masks_follow_tokens) {
        *mask = position < plan->min_tokens ? plan->early_mask : plan->mask;
        return true;
    }
    if (turn->query == NULL) {
        *mask = gpu_of(turn)->mask;
    } else {
        *mask = ahead < turn->query->mask_count ? turn->query->masks[ahead] : NULL;
    }
    return *mask != NULL;
}

static struct ld_cuda_mask *bits_of(const struct ld_shared_mask *mask) {
    return mask == NULL ? NULL : mask->mask;
}

static void add_history(const struct ld_gpu_turn *turn, struct ld_cuda_row *described) {
    struct ld_token_list output = turn->sequence->sampler->backend->output(turn->sequence);
    if (gpu_of(turn)->first_unsent < output.count) {
        described->history = output.ids + gpu_of(turn)->first_unsent;
        described->history_count = (uint32_t)output.count - gpu_of(turn)->first_unsent;
    }
}

static bool can_go_sparse(const struct ld_pending_row *row) {
    const struct ld_cuda_settings *settings = &row->sequence->gpu.plan->settings;
    return !row->uncommitted && row->given_token == LD_NO_TOKEN && !settings->plan.entropy &&
           settings->plan.max_kept == 0 && settings->logprob_token_count == 0;
}

struct ld_cuda_row ld_gpu_describe_row(const struct ld_pending_row *row) {
    struct ld_gpu_turn *turn = row->sequence->gpu.turn;
    if (!turn->is_planned || turn->is_stale) {
        return (struct ld_cuda_row){.action = LD_CUDA_SKIP};
    }
    size_t ahead = row->position - turn->position;
    struct ld_shared_mask *mask;
    bool has_mask = find_mask(turn, row->position, &mask);
    bool is_skipped = !has_mask || (turn->travels && !can_go_sparse(row));
    struct ld_cuda_row described = {.sequence = gpu_of(turn)->on_device,
                                    .allowed = bits_of(mask),
                                    .real_tokens = bits_of(gpu_of(turn)->plan->real_tokens),
                                    .action = is_skipped      ? LD_CUDA_SKIP
                                              : turn->travels ? LD_CUDA_SPARSE
                                                              : LD_CUDA_DRAW,
                                    .position = row->position,
                                    .token_before = ahead > 0 && ahead <= turn->draft.count
                                                        ? turn->draft.items[ahead - 1]
                                                        : LD_NO_TOKEN,
                                    .given_token = row->given_token,
                                    .commits = !row->uncommitted};
    if (!turn->has_begun && lacks_history(turn)) {
        add_history(turn, &described);
    }
    turn->has_begun = true;
    return described;
}

void ld_gpu_end_planning(struct ld_gpu_planning *planning, bool was_launched) {
    for (struct ld_gpu_turn *turn = planning->turns; turn < planning->turns + planning->turn_count;
         turn++) {
        if (was_launched && turn->has_begun) {
            gpu_of(turn)->first_unsent = LD_ALL_SENT;
        }
        if (was_launched && turn->travels) {
            ld_gpu_sequence_bypass(gpu_of(turn), turn->sequence->length);
        }
        gpu_of(turn)->turn = NULL;
        free(turn->draft.items);
    }
    clear_queries(planning);
    ld_arena_free(&planning->arena);
}
