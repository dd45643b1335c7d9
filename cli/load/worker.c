#include "cli/load/worker.h"

#include "cli/load/clock.h"
#include "cli/load/random.h"

enum {
    PING_NANOSECONDS = 200 * 1000 * 1000,
    MAX_PINGS = 2000,
};

static bool out_of_memory(logitd_error *error) {
    *error = (logitd_error){LOGITD_EXHAUSTED, "out of memory"};
    return false;
}

static bool is_lost(const logitd_error *error) {
    return error->code == LOGITD_UNAVAILABLE || error->code == LOGITD_TIMEOUT ||
           error->code == LOGITD_UNAUTHENTICATED;
}

static bool give_up(struct ld_worker *worker, const logitd_error *error) {
    LD_TOTALS_FAULT(&worker->totals, lost_streams, "stream %zu: %s", worker->index, error->message);
    return false;
}

/* Which of the plan's rows is the worker's row `index`. */
static uint32_t row_at(const struct ld_worker *worker, size_t index) {
    const struct ld_workload *plan = worker->plan;
    return (uint32_t)((worker->index * plan->stream_rows + index) % plan->rows.count);
}

static uint64_t draw_seed(struct ld_worker *worker) {
    return ld_load_random(&worker->random) >> 1; /* never LOGITD_ANY_SEED */
}

static bool open_sequence(struct ld_worker *worker, size_t slot, logitd_error *error) {
    logitd_options options = ld_mix_options(&worker->plan->mix, worker->transcripts[slot].seed);
    worker->sequences[slot] =
        logitd_open(worker->client, worker->plan->vocabulary, &options, error);
    return worker->sequences[slot] != NULL;
}

static bool fill_buffer(struct ld_worker *worker, logitd_error *error) {
    const struct ld_rows *rows = &worker->plan->rows;
    size_t count = worker->plan->stream_rows;
    size_t size = ld_rows_row_size(rows);
    worker->logits = logitd_buffer_new(worker->client, count * size, error);
    for (size_t i = 0; worker->logits != NULL && i < count; i++) {
        memcpy(worker->logits + i * size, ld_rows_at(rows, row_at(worker, i)), size);
    }
    return worker->logits != NULL;
}

static bool connect_worker(struct ld_worker *worker, logitd_error *error) {
    const struct ld_workload *plan = worker->plan;
    worker->client = logitd_connect_any(plan->targets, plan->target_count, &plan->client, error);
    bool ready = worker->client != NULL && fill_buffer(worker, error);
    for (size_t slot = 0; ready && slot < plan->sequences; slot++) {
        ready = open_sequence(worker, slot, error);
    }
    return ready && logitd_ping(worker->client, error);
}

bool ld_worker_start(struct ld_worker *worker) {
    const struct ld_workload *plan = worker->plan;
    uint64_t identity = (uint64_t)plan->seed << 32 | worker->index;
    worker->random = ld_load_random(&identity);
    worker->archive.limit = ((size_t)plan->checked + plan->streams - 1) / plan->streams;
    worker->sequences = calloc(plan->sequences, sizeof(logitd_sequence *));
    worker->transcripts = calloc(plan->sequences, sizeof *worker->transcripts);
    worker->batch = calloc(plan->batch, sizeof(logitd_sequence *));
    logitd_error error;
    if (worker->sequences == NULL || worker->transcripts == NULL || worker->batch == NULL) {
        out_of_memory(&error);
        return give_up(worker, &error);
    }
    for (size_t slot = 0; slot < plan->sequences; slot++) {
        worker->transcripts[slot].seed = draw_seed(worker);
    }
    if (!connect_worker(worker, &error)) {
        return give_up(worker, &error);
    }
    worker->counted = *logitd_client_statistics(worker->client);
    return true;
}

void ld_worker_time_empty_round_trips(struct ld_worker *worker) {
    uint64_t start = ld_now();
    uint64_t deadline = start + PING_NANOSECONDS;
    for (int i = 0; i < MAX_PINGS && start < deadline && logitd_ping(worker->client, NULL); i++) {
        uint64_t end = ld_now();
        ld_histogram_add(&worker->totals.empty_round_trip, end - start);
        start = end;
    }
    worker->counted = *logitd_client_statistics(worker->client);
}

/* Steps go round the sequences, and round the rows. */
static size_t slot_of(const struct ld_worker *worker, size_t row) {
    return (worker->rows_sent + row) % worker->plan->sequences;
}

static size_t first_row(const struct ld_worker *worker) {
    return worker->rows_sent % worker->plan->stream_rows;
}

/* Returns NULL unless the service answered every row, if only with an error. */
static logitd_results send_step(struct ld_worker *worker, logitd_error *error) {
    const struct ld_workload *plan = worker->plan;
    for (size_t i = 0; i < plan->batch; i++) {
        worker->batch[i] = worker->sequences[slot_of(worker, i)];
    }
    const void *logits = worker->logits + first_row(worker) * ld_rows_row_size(&plan->rows);
    logitd_batch batch =
        logitd_batch_of(worker->batch, plan->batch, logits, plan->rows.format, plan->rows.width);
    logitd_results results = logitd_step(worker->client, &batch, error);
    for (size_t i = 0; results != NULL && i < plan->batch; i++) {
        if (results[i]->error != NULL && is_lost(results[i]->error)) {
            *error = *results[i]->error;
            return NULL;
        }
    }
    return results;
}

static bool replace_sequence(struct ld_worker *worker, size_t slot, logitd_error *error) {
    if (!ld_archive_add(&worker->archive, &worker->transcripts[slot])) {
        return out_of_memory(error);
    }
    logitd_close(worker->sequences[slot]);
    worker->transcripts[slot].seed = draw_seed(worker);
    return open_sequence(worker, slot, error);
}

static bool take_result(struct ld_worker *worker, size_t row, const logitd_result *result,
                        bool measured, logitd_error *error) {
    struct ld_totals *totals = &worker->totals;
    size_t slot = slot_of(worker, row);
    if (result->error != NULL) {
        LD_TOTALS_FAULT(totals, failed_rows, "a row failed: %s", result->error->message);
        return replace_sequence(worker, slot, error);
    }
    if (!ld_transcript_add(&worker->transcripts[slot], row_at(worker, first_row(worker) + row),
                           result)) {
        return out_of_memory(error);
    }
    bool finished = result->finish != LOGITD_FINISH_NONE;
    totals->answered_tokens++;
    totals->tokens += measured;
    totals->finished_sequences += measured && finished;
    return !finished || replace_sequence(worker, slot, error);
}

bool ld_worker_step(struct ld_worker *worker, uint64_t due, uint64_t measured_from) {
    logitd_error error;
    logitd_results results = send_step(worker, &error);
    worker->answered_at = ld_now();
    if (results == NULL) {
        return give_up(worker, &error);
    }
    const logitd_statistics *traffic = logitd_client_statistics(worker->client);
    bool measured = worker->answered_at >= measured_from;
    if (measured) {
        worker->totals.steps++;
        ld_histogram_add(&worker->totals.latency, worker->answered_at - due);
        ld_totals_traffic(&worker->totals, traffic, &worker->counted);
    }
    worker->counted = *traffic;
    for (size_t row = 0; row < worker->plan->batch; row++) {
        if (!take_result(worker, row, results[row], measured, &error)) {
            return give_up(worker, &error);
        }
    }
    worker->rows_sent += worker->plan->batch;
    return true;
}

void ld_worker_finish(struct ld_worker *worker) {
    if (worker->client != NULL) {
        worker->totals.moves = logitd_client_statistics(worker->client)->moves;
    }
    logitd_sampler_free(worker->client);
    for (size_t slot = 0; worker->transcripts != NULL && slot < worker->plan->sequences; slot++) {
        /* What cannot be kept shows in the report as unchecked. */
        ld_archive_add(&worker->archive, &worker->transcripts[slot]);
    }
    ld_archive_check(&worker->archive, worker->plan, &worker->totals);
    ld_archive_free(&worker->archive);
    free(worker->transcripts);
    free(worker->sequences);
    free(worker->batch);
}
