#include "sampling/cuda/sequence.h"

enum {
    /* A history starts with room for this many tokens, and then doubles. */
    FIRST_HISTORY = 4096,
    MAX_TOKENS = 1 << 24, /* in a prompt, and in a history */
};

static bool are_within(const uint32_t *tokens, size_t count, size_t spacing, uint32_t width) {
    uint32_t highest = 0;
    for (size_t i = 0; i < count; i++) {
        highest = tokens[i * spacing] > highest ? tokens[i * spacing] : highest;
    }
    return highest < width;
}

static bool is_temperature(double temperature) {
    return temperature >= 1e-38 && temperature <= 1e30;
}

/* Whether the kernels would stay within their memory, and end. */
static bool is_safe(const struct ld_cuda_settings *settings) {
    const struct ld_plan *plan = &settings->plan;
    return plan->width <= LD_MAX_WIDTH && is_temperature(plan->temperature) &&
           is_temperature(plan->top_p_temperature) && plan->top_p >= 0 && plan->top_p <= 1 &&
           plan->min_p_offset <= 0 && plan->top_k < plan->width &&
           plan->logprobs_at <= LD_LOGPROBS_FINAL && plan->top_logprobs <= LD_MAX_TOP_LOGPROBS &&
           plan->max_kept <= LD_MAX_KEPT_TOKENS && settings->bias_count <= plan->width &&
           settings->logprob_token_count <= LD_MAX_LOGPROB_TOKENS &&
           settings->prompt_count <= MAX_TOKENS &&
           are_within((const uint32_t *)settings->biases, settings->bias_count, 2, plan->width) &&
           are_within(settings->logprob_tokens, settings->logprob_token_count, 1, plan->width) &&
           are_within(settings->prompt, settings->prompt_count, 1, plan->width);
}

/* The summaries have room for one mass. The draw weighs the row itself if it needs another. */
static struct ld_weighing summary_weighing(const struct ld_job *job) {
    const struct ld_plan *plan = &job->plan;
    bool is_final = plan->logprobs_at == LD_LOGPROBS_FINAL;
    bool cuts =
        plan->greedy || plan->top_k > 0 || plan->top_p > 0 || plan->min_p_offset > -INFINITY;
    if (plan->top_p > 0 && !plan->top_p_after_top_k && !plan->top_p_after_min_p && !is_final &&
        plan->max_kept == 0) {
        return job->top_p_weighing;
    }
    return plan->logprobs_at == LD_LOGPROBS_ADJUSTED || (is_final && !cuts)
               ? job->weighing
               : (struct ld_weighing){0, 0, 0};
}

struct ld_cuda_sequence *ld_cuda_sequence_make(const struct ld_cuda_settings *settings,
                                               struct ld_error *error) {
    if (!is_safe(settings)) {
        ld_error_set(error, LD_INVALID_ARGUMENT, "the plan has a setting or a token out of range");
        return NULL;
    }
    struct ld_cuda_sequence *sequence = calloc(1, sizeof *sequence);
    if (sequence == NULL ||
        !LD_ARRAY_APPEND(&sequence->unsent, settings->biases, 2 * (size_t)settings->bias_count) ||
        !LD_ARRAY_APPEND(&sequence->unsent, settings->logprob_tokens,
                         settings->logprob_token_count) ||
        !LD_ARRAY_APPEND(&sequence->unsent, settings->prompt, settings->prompt_count)) {
        ld_cuda_sequence_destroy(sequence);
        ld_out_of_memory(error);
        return NULL;
    }
    sequence->history_start = (uint32_t)sequence->unsent.count;
    sequence->prompt_start = sequence->history_start - settings->prompt_count;
    sequence->job = (struct ld_job){
        .plan = settings->plan,
        .noise = {.seed = settings->seed},
        .weighing = ld_weighing_at(0, settings->plan.temperature),
        .top_p_weighing = ld_weighing_at(0, settings->plan.top_p_temperature),
        .bias_count = settings->bias_count,
        .logprob_token_count = settings->logprob_token_count,
    };
    sequence->job.summary_weighing = summary_weighing(&sequence->job);
    return sequence;
}

void ld_cuda_sequence_destroy(struct ld_cuda_sequence *sequence) {
    if (sequence != NULL) {
        free(sequence->unsent.items);
        free(sequence->news.items);
        free(sequence);
    }
}

static bool keeps_history(const struct ld_cuda_sequence *sequence) {
    return sequence->job.plan.penalty_window > 0;
}

void ld_cuda_sequence_begin(struct ld_cuda_sequence *sequence) {
    sequence->reach = sequence->history_length;
    sequence->news.count = 0;
}

/* Tokens that would leave a gap, or are no tokens, are of a row that is bound to be stale. */
static bool add_news(struct ld_cuda_sequence *sequence, const uint32_t *tokens, uint32_t count,
                     uint32_t end, bool *added) {
    uint32_t start = end - count;
    if (sequence->news.count == 0) {
        sequence->news_start = start;
    }
    *added = count <= end && start <= sequence->reach && start >= sequence->news_start &&
             start - sequence->news_start <= sequence->news.count &&
             are_within(tokens, count, 1, sequence->job.plan.width);
    if (!*added) {
        return true;
    }
    sequence->news.count = start - sequence->news_start;
    sequence->reach = end > sequence->reach ? end : sequence->reach;
    return LD_ARRAY_APPEND(&sequence->news, tokens, count);
}

bool ld_cuda_sequence_add_row(struct ld_cuda_sequence *sequence, const struct ld_cuda_row *row,
                              bool *is_ready, struct ld_error *error) {
    *is_ready = true;
    if (!keeps_history(sequence)) {
        return true;
    }
    bool is_draft = row->token_before != LD_NO_TOKEN;
    if ((is_draft || row->history_count > 0) &&
        !add_news(sequence, is_draft ? &row->token_before : row->history,
                  is_draft ? 1 : row->history_count, row->position, is_ready)) {
        return ld_out_of_memory(error);
    }
    *is_ready = *is_ready && row->position <= sequence->reach && row->position < MAX_TOKENS;
    sequence->reach += *is_ready && row->commits && row->position == sequence->reach;
    return true;
}

size_t ld_cuda_sequence_upload_size(const struct ld_cuda_sequence *sequence) {
    return (sequence->unsent.count + sequence->news.count) * sizeof(uint32_t);
}

static ld_address address_of(const struct ld_cuda_sequence *sequence, size_t word) {
    return sequence->memory.address + word * sizeof(uint32_t);
}

static bool upload_words(const struct ld_device *device, ld_address target, const uint32_t *words,
                         size_t count, uint32_t *staging, struct ld_error *error) {
    size_t size = count * sizeof *words;
    return count == 0 ||
           ld_device_upload(device, target, memcpy(staging, words, size), size, error);
}

bool ld_cuda_sequence_upload(struct ld_cuda_sequence *sequence, struct ld_device *device,
                             uint32_t *staging, struct ld_error *error) {
    size_t start = sequence->history_start;
    size_t room = sequence->reach > FIRST_HISTORY ? sequence->reach : FIRST_HISTORY;
    size_t size = (start + (keeps_history(sequence) ? room : 0)) * sizeof(uint32_t);
    if (!ld_device_reserve(device, &sequence->memory, size, sequence->memory.size, error) ||
        !upload_words(device, address_of(sequence, 0), sequence->unsent.items,
                      sequence->unsent.count, staging, error) ||
        !upload_words(device, address_of(sequence, start + sequence->news_start),
                      sequence->news.items, sequence->news.count, staging + sequence->unsent.count,
                      error)) {
        return false;
    }
    free(sequence->unsent.items);
    memset(&sequence->unsent, 0, sizeof sequence->unsent);
    return true;
}

static uint32_t seen_at(const struct ld_cuda_sequence *sequence, uint32_t position) {
    uint32_t all = sequence->history_start - sequence->prompt_start + position;
    return all < sequence->job.plan.penalty_window ? all : sequence->job.plan.penalty_window;
}

void ld_cuda_sequence_fill(const struct ld_cuda_sequence *sequence, const struct ld_cuda_row *row,
                           struct ld_job *job) {
    uint32_t end = sequence->history_start + row->position;
    job->biases = ld_device_pointer(address_of(sequence, 0));
    job->logprob_tokens = ld_device_pointer(address_of(sequence, 2 * (size_t)job->bias_count));
    job->seen_count = seen_at(sequence, row->position);
    job->seen = ld_device_pointer(address_of(sequence, end - job->seen_count));
    if (!job->plan.counts_prompt && job->seen_count > row->position) {
        job->uncounted = job->seen_count - row->position;
    }
    if (keeps_history(sequence) && row->commits) {
        job->history_slot = ld_device_pointer(address_of(sequence, end));
    }
}
