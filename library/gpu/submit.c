/* The rows that travel to a CPU become a step of their own, which is committed with the rest. */
#include "library/gpu/submit.h"

#include <math.h>

#include "library/gpu/commit.h"
#include "library/gpu/planning.h"
#include "library/gpu/row_buffers.h"

void ld_gpu_detach(logitd_sampler *sampler) {
    if (sampler->gpu != NULL) {
        ld_row_buffers_free(sampler);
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
    if (part->rows == NULL) {
        return ld_out_of_memory(error);
    }
    part->row_buffer =
        ld_row_buffer_take(pending->sampler, travelling_height * row_size(pending), error);
    return part->row_buffer != NULL;
}

static void describe_rows(const struct launch *launch) {
    const logitd_pending *pending = launch->pending;
    struct ld_cuda_row *described = launch->rows;
    size_t offset = 0;
    for (const struct ld_pending_row *row = pending->rows; row < pending->rows + pending->count;
         row++) {
        for (uint32_t beam = 0; beam < row->height; beam++, described++) {
            *described = ld_gpu_describe_row(row);
            if (travels(row)) {
                const struct ld_row_buffer *buffer = launch->travelling->row_buffer;
                bool is_sparse = described->action == LD_CUDA_SPARSE;
                described->copy_to = (is_sparse ? buffer->on_device : buffer->on_host) + offset;
                offset += row_size(pending);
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
    pending->count = pending->unanswered = 0;
    for (size_t i = 0, first = 0, offset = 0; i < count; i++) {
        struct ld_pending_row row = pending->rows[i];
        row.logits = NULL;
        if (travels(&row)) {
            row.pending = launch->travelling;
            row.logits = launch->travelling->row_buffer->on_host + offset;
            row.is_on_device = launch->rows[first].action == LD_CUDA_SPARSE;
            offset += row.height * row_size(pending);
            pending->lacks_tokens |= launch->options->tokens != NULL && row.sequence->beams == NULL;
        }
        row.outcome = &outcomes[first];
        first += row.height;
        struct ld_pending_row *place = &row.pending->rows[row.pending->count++];
        *place = row;
        row.pending->unanswered = row.pending->count;
        pending->results[i] = &place->result;
    }
}

bool ld_gpu_await_tokens(logitd_pending *pending, struct ld_error *error) {
    if (!pending->lacks_tokens) {
        return true;
    }
    ld_pending_await(pending, INFINITY);
    const logitd_pending *part = pending->travelling;
    const struct ld_row_outcome *outcomes = ld_cuda_outcomes(pending->gpu_step);
    for (const struct ld_pending_row *row = part->rows; row < part->rows + part->count; row++) {
        if (row->result.token != LOGITD_NO_TOKEN &&
            !ld_cuda_put_token(pending->gpu_step, (uint32_t)(row->outcome - outcomes),
                               (uint32_t)row->result.token, error)) {
            return false;
        }
    }
    pending->lacks_tokens = false;
    return true;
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
    if (!options->defers_tokens) {
        /* The driver refuses a copy only when the device has failed, which its stream reports. */
        struct ld_error unreported;
        ld_gpu_await_tokens(pending, &unreported);
    }
    ld_gpu_commit_finished(pending->sampler);
    return true;
}
