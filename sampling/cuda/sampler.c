/* A step is measured, given its memory, and then written to the stream: what its sequences and the
 * ring lack, its jobs and their kernels, copies of the rows that travel, and an event. */
#include "sampling/cuda/sampler.h"

#include "sampling/cuda/jobs.h"
#include "sampling/cuda/masks.h"
#include "sampling/cuda/step.h"

LIST_HEAD(sequences, ld_cuda_sequence);

struct ld_cuda_sampler {
    struct ld_device device;
    struct ld_mask_ring masks;
    struct ld_device_memory scratch;
    struct ld_cuda_steps steps;
    ld_cuda_event last_event;
    struct sequences open;
    struct sequences closed; /* whose memory the next step frees, in its stream's order */

    /* Of the step being submitted. */
    LD_ARRAY(struct ld_cuda_sequence *) in_step;
    LD_ARRAY(bool) ready_rows;
};

struct ld_cuda_sampler *ld_cuda_sampler_new(int device, struct ld_error *error) {
    struct ld_cuda_sampler *sampler = calloc(1, sizeof *sampler);
    if (sampler == NULL) {
        ld_out_of_memory(error);
    } else if (!ld_device_open(&sampler->device, device, error)) {
        ld_device_close(&sampler->device);
        free(sampler);
        return NULL;
    }
    return sampler;
}

static void free_now(const struct ld_device *device, struct ld_device_memory memory) {
    if (memory.address != 0) {
        device->driver.cuMemFree(memory.address);
    }
}

static void free_in_order(const struct ld_device *device, struct ld_device_memory memory) {
    if (memory.address != 0) {
        device->driver.cuMemFreeAsync(memory.address, device->stream);
    }
}

static void free_sequences(struct sequences *sequences, const struct ld_device *device,
                           void (*free_memory)(const struct ld_device *, struct ld_device_memory)) {
    for (struct ld_cuda_sequence *each = LIST_FIRST(sequences), *next; each != NULL; each = next) {
        next = LIST_NEXT(each, link);
        free_memory(device, each->memory);
        ld_cuda_sequence_destroy(each);
    }
    LIST_INIT(sequences);
}

void ld_cuda_sampler_free(struct ld_cuda_sampler *sampler) {
    if (sampler == NULL) {
        return;
    }
    struct ld_device *device = &sampler->device;
    struct ld_error unreported;
    bool entered = ld_device_enter(device, &unreported);
    ld_cuda_steps_free(&sampler->steps);
    free_sequences(&sampler->open, device, free_now);
    free_sequences(&sampler->closed, device, free_now);
    free_now(device, sampler->masks.memory);
    free_now(device, sampler->scratch);
    if (entered) {
        ld_device_leave(device);
    }
    ld_device_close(device);
    free(sampler->in_step.items);
    free(sampler->ready_rows.items);
    free(sampler);
}

void ld_cuda_statistics(const struct ld_cuda_sampler *sampler, struct ld_cuda_statistics *out) {
    *out = (struct ld_cuda_statistics){sampler->device.allocations, sampler->masks.uploads};
}

bool ld_cuda_pin(struct ld_cuda_sampler *sampler, void *memory, size_t size,
                 struct ld_error *error) {
    if (!ld_device_enter(&sampler->device, error)) {
        return false;
    }
    bool pinned = LD_CUDA_CALL(&sampler->device,
                               cuMemHostRegister(memory, size, LD_CU_MEMHOSTREGISTER_PORTABLE),
                               "pin host memory", error);
    ld_device_leave(&sampler->device);
    return pinned;
}

void ld_cuda_unpin(struct ld_cuda_sampler *sampler, void *memory) {
    struct ld_error unreported;
    if (ld_device_enter(&sampler->device, &unreported)) {
        if (sampler->last_event != NULL) {
            sampler->device.driver.cuEventSynchronize(sampler->last_event);
        }
        sampler->device.driver.cuMemHostUnregister(memory);
        ld_device_leave(&sampler->device);
    }
}

void *ld_cuda_allocate(struct ld_cuda_sampler *sampler, size_t size, struct ld_error *error) {
    struct ld_device *device = &sampler->device;
    ld_address address;
    if (!ld_device_enter(device, error)) {
        return NULL;
    }
    bool allocated = LD_CUDA_CALL(device, cuMemAlloc(&address, size), "allocate GPU memory", error);
    ld_device_leave(device);
    device->allocations += allocated;
    return allocated ? ld_device_pointer(address) : NULL;
}

void ld_cuda_free(struct ld_cuda_sampler *sampler, void *memory) {
    struct ld_error unreported;
    if (ld_device_enter(&sampler->device, &unreported)) {
        sampler->device.driver.cuMemFree(ld_address_of(memory));
        ld_device_leave(&sampler->device);
    }
}

bool ld_cuda_fetch(struct ld_cuda_sampler *sampler, void *pinned, const void *memory, size_t size,
                   struct ld_error *error) {
    const struct ld_device *device = &sampler->device;
    const char *action = "copy a row from the GPU";
    if (!ld_device_enter(device, error)) {
        return false;
    }
    bool fetched = LD_CUDA_CALL(device,
                                cuMemcpyAsync(ld_address_of(pinned), ld_address_of(memory), size,
                                              device->own_stream),
                                action, error) &&
                   LD_CUDA_CALL(device, cuStreamSynchronize(device->own_stream), action, error);
    ld_device_leave(device);
    return fetched;
}

struct ld_cuda_sequence *ld_cuda_sequence_new(struct ld_cuda_sampler *sampler,
                                              const struct ld_cuda_settings *settings,
                                              struct ld_error *error) {
    struct ld_cuda_sequence *sequence = ld_cuda_sequence_make(settings, error);
    if (sequence != NULL) {
        LIST_INSERT_HEAD(&sampler->open, sequence, link);
    }
    return sequence;
}

void ld_cuda_sequence_free(struct ld_cuda_sampler *sampler, struct ld_cuda_sequence *sequence) {
    if (sequence != NULL) {
        LIST_REMOVE(sequence, link);
        LIST_INSERT_HEAD(&sampler->closed, sequence, link);
    }
}

static bool check_graph_shape(uint32_t rows, uint32_t width, struct ld_error *error) {
    return (rows > 0 && rows <= LD_LAUNCH_ROWS && width > 0 && width <= LD_MAX_WIDTH) ||
           LD_FAIL(error, LD_LIMIT_EXCEEDED,
                   "a graph for %u rows of %u logits; it can take from 1 to %d rows of up to %u",
                   rows, width, LD_LAUNCH_ROWS, LD_MAX_WIDTH);
}

static bool check_capturing(const struct ld_device *device, ld_cuda_stream stream, bool expected,
                            struct ld_error *error) {
    unsigned status;
    return LD_CUDA_CALL(device, cuStreamIsCapturing(stream, &status), "use the stream", error) &&
           ((status != 0) == expected ||
            LD_FAIL(error, LD_INVALID_ARGUMENT,
                    expected ? "the stream is not being captured"
                             : "a step cannot be captured, since its plans change; capture the "
                               "draw alone, and have each step replay it"));
}

bool ld_cuda_capture(struct ld_cuda_sampler *sampler, uint32_t rows, uint32_t width, void *stream,
                     struct ld_error *error) {
    const struct ld_device *device = &sampler->device;
    if (!check_graph_shape(rows, width, error) || !ld_device_enter(device, error)) {
        return false;
    }
    bool captured = check_capturing(device, stream, true, error) &&
                    ld_device_launch(device,
                                     (struct ld_launch){.jobs = device->captured_jobs,
                                                        .rows = rows,
                                                        .width = width,
                                                        .patches = true},
                                     stream, error);
    ld_device_leave(device);
    return captured;
}

static bool check_batch(const struct ld_device *device, const struct ld_cuda_batch *batch,
                        struct ld_error *error) {
    const struct ld_cuda_graph *graph = batch->graph;
    if (graph != NULL && (batch->count > graph->rows || batch->width > graph->width)) {
        return LD_FAIL(error, LD_INVALID_ARGUMENT,
                       "the step has %u rows of %u logits; its graph was captured for %u of %u",
                       batch->count, batch->width, graph->rows, graph->width);
    }
    if (batch->tokens != NULL && (uintptr_t)batch->tokens % batch->token_size != 0) {
        return LD_FAIL(error, LD_INVALID_ARGUMENT, "tokens is not aligned to %u bytes",
                       batch->token_size);
    }
    return (graph == NULL || check_graph_shape(graph->rows, graph->width, error)) &&
           check_capturing(device, batch->stream, false, error) &&
           ld_device_check_pointer(device, batch->logits, "logits", error) &&
           (batch->tokens == NULL ||
            ld_device_check_pointer(device, batch->tokens, "tokens", error));
}

static bool take_in_rows(struct ld_cuda_sampler *sampler, const struct ld_cuda_batch *batch,
                         struct ld_error *error) {
    if (!LD_ARRAY_RESERVE(&sampler->in_step, batch->count) ||
        !LD_ARRAY_RESERVE(&sampler->ready_rows, batch->count)) {
        return ld_out_of_memory(error);
    }
    ld_mask_ring_begin(&sampler->masks);
    for (uint32_t i = 0; i < batch->count; i++) {
        const struct ld_cuda_row *row = &batch->rows[i];
        struct ld_cuda_sequence *sequence = row->sequence;
        bool *is_ready = &sampler->ready_rows.items[i];
        *is_ready = false;
        if (sequence != NULL && !sequence->is_in_step) {
            sequence->is_in_step = true;
            sampler->in_step.items[sampler->in_step.count++] = sequence;
            ld_cuda_sequence_begin(sequence);
        }
        if (sequence != NULL && !ld_cuda_sequence_add_row(sequence, row, is_ready, error)) {
            return false;
        }
        ld_mask_ring_count(&sampler->masks, row->allowed);
        ld_mask_ring_count(&sampler->masks, row->real_tokens);
    }
    return true;
}

/* A replay runs the jobs of all the rows that it was captured for. */
static uint32_t job_count(const struct ld_cuda_batch *batch) {
    return batch->graph != NULL ? batch->graph->rows : batch->count;
}

/* The parts of a step's pinned memory. */
struct layout {
    struct ld_row_outcome *outcomes;
    struct ld_job *jobs;
    uint8_t *masks;
    uint32_t *sequences;
    struct ld_carver lists;
};

static struct layout lay_out(const struct ld_cuda_sampler *sampler,
                             const struct ld_cuda_batch *batch, const void *memory) {
    size_t sequences_size = 0;
    for (size_t i = 0; i < sampler->in_step.count; i++) {
        sequences_size += ld_cuda_sequence_upload_size(sampler->in_step.items[i]);
    }
    struct layout layout = {.lists = {ld_address_of(memory)}};
    layout.outcomes = ld_carve(&layout.lists, batch->count, sizeof *layout.outcomes);
    layout.jobs = ld_carve(&layout.lists, job_count(batch), sizeof *layout.jobs);
    layout.masks = ld_carve(&layout.lists, sampler->masks.needed, 1);
    layout.sequences = ld_carve(&layout.lists, sequences_size, 1);
    return layout;
}

static struct ld_cuda_step *reserve(struct ld_cuda_sampler *sampler,
                                    const struct ld_cuda_batch *batch, struct ld_error *error) {
    struct ld_carver pinned = lay_out(sampler, batch, NULL).lists;
    struct ld_carver scratch = {0};
    size_t scratch_size = 0;
    for (uint32_t i = 0; i < batch->count; i++) {
        struct ld_job job = ld_job_of(batch, i, sampler->ready_rows.items[i]);
        scratch.next = i % LD_LAUNCH_ROWS == 0 ? 0 : scratch.next;
        ld_job_carve(&job, &scratch, &pinned);
        scratch_size = scratch.next > scratch_size ? scratch.next : scratch_size;
    }
    return ld_device_reserve(&sampler->device, &sampler->scratch, scratch_size, 0, error) &&
                   ld_mask_ring_reserve(&sampler->masks, &sampler->device, error)
               ? ld_cuda_steps_take(&sampler->steps, &sampler->device, pinned.next, batch->count,
                                    error)
               : NULL;
}

static bool upload_sequences(struct ld_cuda_sampler *sampler, uint32_t *staging,
                             struct ld_error *error) {
    for (size_t i = 0; i < sampler->in_step.count; i++) {
        struct ld_cuda_sequence *sequence = sampler->in_step.items[i];
        size_t words = ld_cuda_sequence_upload_size(sequence) / sizeof *staging;
        if (!ld_cuda_sequence_upload(sequence, &sampler->device, staging, error)) {
            return false;
        }
        staging += words;
    }
    return true;
}

static void write_jobs(struct ld_cuda_sampler *sampler, const struct ld_cuda_batch *batch,
                       struct layout *layout) {
    struct ld_carver scratch;
    sampler->masks.staging = layout->masks;
    for (uint32_t i = 0; i < batch->count; i++) {
        if (i % LD_LAUNCH_ROWS == 0) {
            scratch.next = sampler->scratch.address;
        }
        struct ld_job *job = &layout->jobs[i];
        *job = ld_job_of(batch, i, sampler->ready_rows.items[i]);
        ld_job_carve(job, &scratch, &layout->lists);
        job->allowed = ld_mask_ring_place(&sampler->masks, batch->rows[i].allowed);
        job->real_tokens = ld_mask_ring_place(&sampler->masks, batch->rows[i].real_tokens);
        job->outcome = &layout->outcomes[i];
        *job->outcome = (struct ld_row_outcome){
            .status = LD_SAMPLE_NOT_DRAWN,
            .token_logprob_count = job->kind == LD_JOB_DRAW ? job->logprob_token_count : 0,
            .top = job->top,
            .token_logprobs = job->token_logprobs,
            .kept = job->kept};
    }
    memset(layout->jobs + batch->count, 0,
           (job_count(batch) - batch->count) * sizeof *layout->jobs);
}

static struct ld_launch launch_for(const struct ld_job *jobs, uint32_t count) {
    struct ld_launch launch = {.rows = count < LD_LAUNCH_ROWS ? count : LD_LAUNCH_ROWS};
    for (const struct ld_job *job = jobs; job < jobs + launch.rows; job++) {
        launch.patches |= job->patch_words != NULL;
        if (job->summaries != NULL && job->plan.width > launch.width) {
            launch.width = job->plan.width;
        }
    }
    return launch;
}

/* The jobs go to the step's own memory, so they can get there during the forward pass. */
static bool launch_jobs(const struct ld_device *device, ld_address copy, const struct ld_job *jobs,
                        uint32_t count, struct ld_error *error) {
    bool launched = ld_device_upload_ahead(device, copy, jobs, count * sizeof *jobs, error);
    for (uint32_t first = 0; launched && first < count; first += LD_LAUNCH_ROWS) {
        struct ld_launch launch = launch_for(jobs + first, count - first);
        launch.jobs = copy + first * sizeof *jobs;
        launch.overlaps = device->overlaps_kernels;
        launched = ld_device_launch(device, launch, device->stream, error);
    }
    return launched;
}

static bool replay_jobs(const struct ld_device *device, const struct ld_cuda_graph *graph,
                        const struct ld_job *jobs, struct ld_error *error) {
    return ld_device_upload(device, device->captured_jobs, jobs, graph->rows * sizeof *jobs,
                            error) &&
           (graph->replay(graph->context) ||
            LD_FAIL(error, LD_INVALID_ARGUMENT, "the graph could not be replayed"));
}

/* Rows that are adjacent at both ends go in one copy. */
static bool copy_rows(const struct ld_device *device, const struct ld_cuda_batch *batch,
                      struct ld_error *error) {
    size_t logit_size = ld_format_size(batch->format);
    size_t row_size = batch->width * logit_size;
    for (uint32_t first = 0, end; first < batch->count; first = end) {
        ld_address target = ld_address_of(batch->rows[first].copy_to);
        ld_address source = ld_address_of(batch->logits) + first * batch->stride * logit_size;
        end = first + 1;
        while (target != 0 && end < batch->count && batch->stride == batch->width &&
               ld_address_of(batch->rows[end].copy_to) == target + (end - first) * row_size) {
            end++;
        }
        if (target != 0 &&
            !LD_CUDA_CALL(device,
                          cuMemcpyAsync(target, source, (end - first) * row_size, device->stream),
                          "copy rows from the GPU", error)) {
            return false;
        }
    }
    return true;
}

/* The event is recorded even after a failure, since some of the step may be on the stream. */
static bool enqueue(struct ld_cuda_sampler *sampler, const struct ld_cuda_batch *batch,
                    struct ld_cuda_step *step, struct ld_error *error) {
    const struct ld_device *device = &sampler->device;
    struct layout layout = lay_out(sampler, batch, step->memory);
    bool written = upload_sequences(sampler, layout.sequences, error);
    if (written) {
        write_jobs(sampler, batch, &layout);
        written = ld_mask_ring_upload(&sampler->masks, device, error) &&
                  (batch->graph != NULL
                       ? replay_jobs(device, batch->graph, layout.jobs, error)
                       : launch_jobs(device, step->jobs, layout.jobs, batch->count, error)) &&
                  copy_rows(device, batch, error);
    }
    struct ld_error later;
    sampler->last_event = step->done;
    return LD_CUDA_CALL(device, cuEventRecord(step->done, device->stream), "record an event",
                        written ? error : &later) &&
           written;
}

/* Steps share the device's memory, so each follows the last, on whichever stream that was. */
static bool follow_last_step(struct ld_cuda_sampler *sampler, ld_cuda_stream stream,
                             struct ld_error *error) {
    sampler->device.stream = stream;
    if (sampler->last_event != NULL &&
        !LD_CUDA_CALL(&sampler->device, cuStreamWaitEvent(stream, sampler->last_event, 0),
                      "order the step after the last", error)) {
        return false;
    }
    free_sequences(&sampler->closed, &sampler->device, free_in_order);
    return true;
}

struct ld_cuda_step *ld_cuda_submit(struct ld_cuda_sampler *sampler,
                                    const struct ld_cuda_batch *batch, struct ld_error *error) {
    if (!ld_device_enter(&sampler->device, error)) {
        return NULL;
    }
    struct ld_cuda_step *step = NULL;
    if (check_batch(&sampler->device, batch, error) &&
        follow_last_step(sampler, batch->stream, error) && take_in_rows(sampler, batch, error)) {
        step = reserve(sampler, batch, error);
    }
    bool submitted = step != NULL && enqueue(sampler, batch, step, error);
    ld_device_leave(&sampler->device);
    while (sampler->in_step.count > 0) {
        struct ld_cuda_sequence *sequence = sampler->in_step.items[--sampler->in_step.count];
        sequence->is_in_step = false;
        sequence->history_length = submitted ? sequence->reach : sequence->history_length;
    }
    if (!submitted) {
        return NULL;
    }
    step->is_released = false;
    step->batch = *batch;
    return step;
}
