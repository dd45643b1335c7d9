/* Rows that travel are copied to pinned memory, which for a client on a service's host is a shared
 * region. Their tokens have to be on the device before the call returns, so they become a step of
 * their own, which it waits for. */
#include "library/gpu/submit.h"

#include <math.h>

#include "library/gpu/commit.h"
#include "library/gpu/planning.h"

enum {
    PAGE = 4096
};

/* Sparse rows are not sent from shared memory, so they do not ask for it. */
static bool shares_rows(const logitd_sampler *sampler) {
    return sampler->backend->new_buffer != NULL && sampler->top_n == 0;
}

static void *new_memory(logitd_sampler *sampler, size_t size, struct ld_error *error) {
    if (shares_rows(sampler)) {
        return sampler->backend->new_buffer(sampler, size, error);
    }
    void *memory = aligned_alloc(PAGE, size);
    if (memory == NULL) {
        ld_out_of_memory(error);
    }
    return memory;
}

static void free_memory(logitd_sampler *sampler, void *memory) {
    if (shares_rows(sampler)) {
        sampler->backend->free_buffer(sampler, memory);
    } else {
        free(memory);
    }
}

static void release_rows_memory(logitd_sampler *sampler) {
    struct ld_gpu *gpu = sampler->gpu;
    if (gpu->rows != NULL) {
        ld_cuda_unpin(gpu->cuda, gpu->rows);
        free_memory(sampler, gpu->rows);
    }
    gpu->rows = NULL;
    gpu->rows_size = 0;
}

static bool reserve_rows_memory(logitd_sampler *sampler, size_t size, struct ld_error *error) {
    struct ld_gpu *gpu = sampler->gpu;
    if (size <= gpu->rows_size) {
        return true;
    }
    size = ((size > 2 * gpu->rows_size ? size : 2 * gpu->rows_size) + PAGE - 1) / PAGE * PAGE;
    release_rows_memory(sampler);
    void *memory = new_memory(sampler, size, error);
    if (memory != NULL && ld_cuda_pin(gpu->cuda, memory, size, error)) {
        gpu->rows = memory;
        gpu->rows_size = size;
    } else if (memory != NULL) {
        free_memory(sampler, memory);
    }
    return gpu->rows != NULL;
}

void ld_gpu_detach(logitd_sampler *sampler) {
    if (sampler->gpu != NULL) {
        release_rows_memory(sampler);
        ld_cuda_sampler_free(sampler->gpu->cuda);
        free(sampler->gpu);
    }
}

/* One step's way to the stream. */
struct launch {
    logitd_pending *pending;
    const logitd_cuda_options *options;
    struct ld_gpu_planning planning;
    struct ld_cuda_row *rows; /* one for each row of logits */
    size_t height;
    logitd_pending *travelling; /* NULL if no row travels */
};

static bool travels(const struct ld_pending_row *row) {
    return row->sequence->gpu.turn->travels;
}

static size_t row_size(const logitd_pending *pending) {
    return pending->width * ld_format_size(pending->format);
}

static bool make_room(struct launch *launch, struct ld_error *error) {
    logitd_pending *pending = launch->pending;
    size_t travellers = 0;
    size_t travelling_height = 0;
    for (const struct ld_pending_row *row = pending->rows; row < pending->rows + pending->count;
         row++) {
        launch->height += row->height;
        travellers += travels(row);
        travelling_height += travels(row) ? row->height : 0;
    }
    launch->rows = LD_ARENA_NEW(&launch->planning.arena, struct ld_cuda_row, launch->height);
    if (launch->rows == NULL || travellers == 0) {
        return launch->rows != NULL || ld_out_of_memory(error);
    }
    logitd_pending *part = pending->travelling = launch->travelling = calloc(1, sizeof *part);
    if (part == NULL) {
        return ld_out_of_memory(error);
    }
    *part = (logitd_pending){.sampler = pending->sampler,
                             .format = pending->format,
                             .width = pending->width,
                             .stride = pending->width,
                             .borrowed = true};
    part->rows = LD_ARENA_NEW(&part->arena, struct ld_pending_row, travellers);
    return (part->rows != NULL || ld_out_of_memory(error)) &&
           reserve_rows_memory(pending->sampler, travelling_height * row_size(pending), error);
}

static void describe_rows(const struct launch *launch) {
    const logitd_pending *pending = launch->pending;
    struct ld_cuda_row *described = launch->rows;
    uint8_t *copy = pending->sampler->gpu->rows;
    for (const struct ld_pending_row *row = pending->rows; row < pending->rows + pending->count;
         row++) {
        for (uint32_t beam = 0; beam < row->height; beam++, described++) {
            *described = ld_gpu_describe_row(row);
            if (travels(row)) {
                described->copy_to = copy;
                copy += row_size(pending);
            }
        }
    }
}

static bool start(const struct launch *launch, struct ld_error *error) {
    logitd_pending *pending = launch->pending;
    const logitd_cuda_options *options = launch->options;
    struct ld_cuda_graph graph = {0};
    if (options->graph != NULL) {
        graph =
            (struct ld_cuda_graph){(uint32_t)options->graph->rows, (uint32_t)options->graph->width,
                                   options->graph->replay, options->graph->context};
    }
    describe_rows(launch);
    struct ld_cuda_batch batch = {.rows = launch->rows,
                                  .logits = pending->rows->logits,
                                  .tokens = options->tokens,
                                  .stream = options->stream,
                                  .graph = options->graph == NULL ? NULL : &graph,
                                  .count = (uint32_t)launch->height,
                                  .format = pending->format,
                                  .width = pending->width,
                                  .token_size = (uint32_t)options->token_size,
                                  .stride = pending->stride,
                                  .top_n = pending->sampler->top_n};
    pending->gpu_step = ld_cuda_submit(pending->sampler->gpu->cuda, &batch, error);
    return pending->gpu_step != NULL;
}

/* Points each row at what it will commit, and moves those that travel to their own step. */
static void divide_rows(const struct launch *launch) {
    logitd_pending *pending = launch->pending;
    const struct ld_row_outcome *outcomes = ld_cuda_outcomes(pending->gpu_step);
    size_t count = pending->count;
    pending->count = 0;
    for (size_t i = 0, first = 0; i < count; i++) {
        struct ld_pending_row row = pending->rows[i];
        row.pending = travels(&row) ? launch->travelling : pending;
        row.logits = launch->rows[first].copy_to;
        row.outcome = &outcomes[first];
        first += row.height;
        struct ld_pending_row *place = &row.pending->rows[row.pending->count++];
        *place = row;
        pending->results[i] = &place->result;
    }
    pending->unanswered = pending->count;
}

static bool send_tokens(const struct launch *launch, struct ld_error *error) {
    const logitd_pending *part = launch->travelling;
    const struct ld_row_outcome *outcomes = ld_cuda_outcomes(launch->pending->gpu_step);
    for (const struct ld_pending_row *row = part->rows; row < part->rows + part->count; row++) {
        if (launch->options->tokens != NULL && row->result.token != LOGITD_NO_TOKEN &&
            !ld_cuda_put_token(launch->pending->gpu_step, (uint32_t)(row->outcome - outcomes),
                               (uint32_t)row->result.token, error)) {
            return false;
        }
    }
    return true;
}

/* The driver refuses a copy only when the device has failed, which its stream then reports. */
static void answer_travellers(const struct launch *launch) {
    logitd_pending *part = launch->travelling;
    part->unanswered = part->count;
    ld_gpu_commit_all(part->sampler);
    struct ld_error cause;
    if (ld_cuda_wait(launch->pending->gpu_step, &cause) == NULL) {
        ld_pending_fail(part, &cause);
        return;
    }
    ld_pending_hand_over(part);
    ld_pending_await(part, INFINITY);
    send_tokens(launch, &cause);
}

bool ld_gpu_submit(logitd_pending *pending, const logitd_cuda_options *options,
                   struct ld_error *error) {
    struct launch launch = {.pending = pending, .options = options, .planning.pending = pending};
    bool started = ld_gpu_plan_step(&launch.planning, error) && make_room(&launch, error) &&
                   start(&launch, error);
    if (started) {
        divide_rows(&launch);
    }
    ld_gpu_end_planning(&launch.planning, started);
    if (!started) {
        return false;
    }
    pending->is_on_gpu = true;
    STAILQ_INSERT_TAIL(&pending->sampler->gpu->uncommitted, pending, in_gpu);
    if (launch.travelling != NULL) {
        answer_travellers(&launch);
    }
    ld_gpu_commit_finished(pending->sampler);
    return true;
}
