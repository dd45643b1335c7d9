/* The public functions that take many rows: steps and masks. */
#include "library/steps.h"

#include <math.h>

#include "base/bitset.h"
#include "library/gpu/commit.h"

enum {
    MAX_ROWS = 1 << 20
};

static const enum ld_format formats[] = {
    [LOGITD_F32] = LD_F32,
    [LOGITD_F16] = LD_F16,
    [LOGITD_BF16] = LD_BF16,
};

static logitd_pending *new_pending(logitd_sampler *sampler, size_t rows, struct ld_error *error) {
    logitd_pending *pending = calloc(1, sizeof *pending);
    if (pending != NULL) {
        pending->sampler = sampler;
        pending->rows = LD_ARENA_NEW(&pending->arena, struct ld_pending_row, rows);
        pending->results = LD_ARENA_NEW(&pending->arena, const logitd_result *, rows);
    }
    if (pending == NULL || pending->rows == NULL || pending->results == NULL) {
        ld_pending_free(pending);
        ld_out_of_memory(error);
        return NULL;
    }
    LIST_INSERT_HEAD(&sampler->pending, pending, link);
    return pending;
}

static struct ld_pending_row *add_row(logitd_pending *pending, logitd_sequence *sequence) {
    struct ld_pending_row *row = &pending->rows[pending->count];
    row->pending = pending;
    row->sequence = sequence;
    row->position = sequence->next_position;
    row->run = sequence->run;
    row->result = ld_empty_result();
    sequence->references++;
    pending->results[pending->count++] = &row->result;
    pending->unanswered++;
    return row;
}

static void end_search_step(const struct ld_pending_row *row) {
    if (row->sequence->beams != NULL && row->height > 0) {
        row->sequence->beams->stepping = false;
    }
}

void ld_pending_withdraw(logitd_pending *pending) {
    for (size_t i = pending->count; i-- > 0;) {
        pending->rows[i].sequence->next_position = pending->rows[i].position;
        pending->rows[i].sequence->references--;
        end_search_step(&pending->rows[i]);
    }
    LIST_REMOVE(pending, link);
    ld_pending_free(pending);
}

static bool ends_run(const struct ld_pending_row *row) {
    return row->result.error != NULL && row->run == row->sequence->run &&
           (!row->uncommitted || row->position > row->sequence->length);
}

static void collect_rows(const logitd_pending *pending) {
    for (size_t i = 0; i < pending->count; i++) {
        if (ends_run(&pending->rows[i])) {
            ld_start_run(pending->rows[i].sequence);
        }
        end_search_step(&pending->rows[i]);
        ld_handle_release(pending->rows[i].sequence);
    }
}

static logitd_results collect(logitd_pending *pending) {
    collect_rows(pending);
    if (pending->travelling != NULL) {
        collect_rows(pending->travelling);
    }
    LIST_REMOVE(pending, link);
    ld_pending_free(pending->sampler->returned);
    pending->sampler->returned = pending;
    return pending->results;
}

static bool check_row_count(size_t count, struct ld_error *error) {
    return count <= MAX_ROWS ||
           LD_FAIL(error, LD_LIMIT_EXCEEDED, "there are %zu rows; the limit for one call is %d",
                   count, MAX_ROWS);
}

static bool check_sequences(const logitd_sampler *sampler, logitd_sequence *const *sequences,
                            size_t count, struct ld_error *error) {
    if (!ld_check_given(sampler, "the sampler", error) ||
        !ld_check_list(sequences, count, "sequences", error) || !check_row_count(count, error)) {
        return false;
    }
    for (size_t i = 0; i < count; i++) {
        if (sequences[i] == NULL || sequences[i]->sampler != sampler) {
            return LD_FAIL(error, LD_INVALID_ARGUMENT, "sequences[%zu] is %s", i,
                           sequences[i] == NULL ? "NULL" : "another sampler's");
        }
    }
    return true;
}

static bool check_layout(const logitd_batch *batch, struct ld_error *error) {
    if ((size_t)batch->format >= LD_COUNT_OF(formats)) {
        return LD_FAIL(error, LD_INVALID_ARGUMENT,
                       "the format is %d; it must be LOGITD_F32, LOGITD_F16 or LOGITD_BF16",
                       (int)batch->format);
    }
    if (batch->width == 0 || batch->width > LD_MAX_WIDTH) {
        return LD_FAIL(error, batch->width == 0 ? LD_INVALID_ARGUMENT : LD_LIMIT_EXCEEDED,
                       "the rows' width is %zu; it must be from 1 to %u", batch->width,
                       LD_MAX_WIDTH);
    }
    if (batch->stride != 0 && (batch->stride < batch->width || batch->stride > UINT32_MAX)) {
        return LD_FAIL(error, LD_INVALID_ARGUMENT,
                       "the rows' stride is %zu; it must be from their width, %zu, to %u, or 0",
                       batch->stride, batch->width, UINT32_MAX);
    }
    return batch->count == 0 || ld_check_given(batch->logits, "logits", error);
}

/* What a batch says of one of its sequences. */
struct batch_entry {
    logitd_sequence *sequence;
    logitd_tokens draft;
    logitd_tokens given;
    logitd_token assumed;
    bool uncommitted;
};

static struct batch_entry entry_of(const logitd_batch *batch, size_t index) {
    const logitd_tokens none = {0};
    return (struct batch_entry){
        .sequence = batch->sequences[index],
        .draft = batch->drafts == NULL ? none : batch->drafts[index],
        .given = batch->given_tokens == NULL ? none : batch->given_tokens[index],
        .assumed = batch->assumed_tokens == NULL ? LOGITD_NO_TOKEN : batch->assumed_tokens[index],
        .uncommitted = batch->uncommitted != NULL && batch->uncommitted[index],
    };
}

static size_t rows_of(struct batch_entry entry) {
    return entry.given.count > 0 ? entry.given.count : entry.draft.count + 1;
}

static bool check_tokens(logitd_tokens tokens, const char *name, size_t index,
                         struct ld_error *error) {
    bool valid = ld_check_list(tokens.items, tokens.count, "the list", error) &&
                 check_row_count(tokens.count, error);
    for (size_t i = 0; valid && i < tokens.count; i++) {
        valid = tokens.items[i] >= 0 ||
                LD_FAIL(error, LD_INVALID_ARGUMENT, "token %d is negative", tokens.items[i]);
    }
    if (!valid) {
        ld_error_prefix(error, "%s[%zu]", name, index);
    }
    return valid;
}

static bool check_entry(struct batch_entry entry, size_t index, struct ld_error *error) {
    if (!check_tokens(entry.draft, "drafts", index, error) ||
        !check_tokens(entry.given, "given_tokens", index, error)) {
        return false;
    }
    if (entry.draft.count > 0 && entry.given.count > 0) {
        return LD_FAIL(error, LD_INVALID_ARGUMENT,
                       "sequences[%zu] has both a draft and given tokens; list it twice", index);
    }
    if (rows_of(entry) > 1 && (entry.uncommitted || entry.sequence->beams != NULL)) {
        return LD_FAIL(error, LD_INVALID_ARGUMENT,
                       "sequences[%zu] is %s, so it cannot have a draft or several given tokens",
                       index, entry.uncommitted ? "uncommitted" : "a beam search");
    }
    return true;
}

static bool count_rows(const logitd_batch *batch, size_t *rows, struct ld_error *error) {
    *rows = 0;
    for (size_t i = 0; i < batch->count; i++) {
        struct batch_entry entry = entry_of(batch, i);
        *rows += rows_of(entry);
        if (!check_entry(entry, i, error) || !check_row_count(*rows, error)) {
            return false;
        }
    }
    return true;
}

/* Neither fault can fail the search alone, as the rows after it could not then be found. */
static bool check_search(const struct ld_beam_history *beams, size_t index,
                         struct ld_error *error) {
    if (beams->stepping) {
        return LD_FAIL(error, LD_INVALID_ARGUMENT,
                       "sequences[%zu] is a beam search whose last step is not collected", index);
    }
    return beams->running.count > 0 ||
           LD_FAIL(error, LD_FINISHED, "sequences[%zu] is a beam search that has ended", index);
}

/* Returns the logits that follow the entry's. */
static const uint8_t *add_entry(logitd_pending *pending, struct batch_entry entry,
                                const uint8_t *logits) {
    struct ld_beam_history *beams = entry.sequence->beams;
    for (size_t i = 0; i < rows_of(entry); i++) {
        struct ld_pending_row *row = add_row(pending, entry.sequence);
        const logitd_token *before = entry.given.count > 0 ? entry.given.items : entry.draft.items;
        row->logits = logits;
        row->height = beams == NULL ? 1 : (uint32_t)beams->running.count;
        row->assumed_token = (uint32_t)(i == 0 ? entry.assumed : before[i - 1]);
        row->given_token = entry.given.count > 0 ? (uint32_t)entry.given.items[i] : LD_NO_TOKEN;
        row->uncommitted = entry.uncommitted;
        row->sequence->next_position += !row->uncommitted;
        logits += (size_t)row->height * pending->stride * ld_format_size(pending->format);
    }
    if (beams != NULL) {
        beams->stepping = true;
    }
    return logits;
}

static bool add_rows(logitd_pending *pending, const logitd_batch *batch, struct ld_error *error) {
    pending->format = formats[batch->format];
    pending->width = (uint32_t)batch->width;
    pending->stride = (uint32_t)(batch->stride == 0 ? batch->width : batch->stride);
    const uint8_t *logits = batch->logits;
    for (size_t i = 0; i < batch->count; i++) {
        struct batch_entry entry = entry_of(batch, i);
        if (entry.sequence->beams != NULL && !check_search(entry.sequence->beams, i, error)) {
            return false;
        }
        logits = add_entry(pending, entry, logits);
    }
    return true;
}

logitd_pending *ld_pending_of(logitd_sampler *sampler, const logitd_batch *batch,
                              struct ld_error *error) {
    logitd_batch taken = logitd_batch_of(NULL, 0, NULL, LOGITD_F32, 0);
    size_t rows;
    bool valid = ld_check_given(batch, "the batch", error) &&
                 ld_take_struct(batch, &taken, "logitd_batch", error) &&
                 check_sequences(sampler, taken.sequences, taken.count, error) &&
                 check_layout(&taken, error) && count_rows(&taken, &rows, error);
    logitd_pending *pending = valid ? new_pending(sampler, rows, error) : NULL;
    if (pending != NULL && !add_rows(pending, &taken, error)) {
        ld_pending_withdraw(pending);
        return NULL;
    }
    return pending;
}

static logitd_pending *submit(logitd_sampler *sampler, const logitd_batch *batch, bool borrowed,
                              logitd_error *error) {
    struct ld_error cause;
    logitd_pending *pending = ld_pending_of(sampler, batch, &cause);
    if (pending == NULL) {
        return ld_report(&cause, error);
    }
    pending->borrowed = borrowed;
    ld_gpu_commit_all(sampler);
    for (size_t i = 0; i < pending->count; i++) {
        ld_gpu_sequence_bypass(&pending->rows[i].sequence->gpu, pending->rows[i].sequence->length);
    }
    if (pending->count > 0 && !sampler->backend->submit(pending, &cause)) {
        ld_pending_withdraw(pending);
        return ld_report(&cause, error);
    }
    return pending;
}

logitd_pending *logitd_submit(logitd_sampler *sampler, const logitd_batch *batch,
                              logitd_error *error) {
    return submit(sampler, batch, false, error);
}

logitd_pending *logitd_submit_borrowed(logitd_sampler *sampler, const logitd_batch *batch,
                                       logitd_error *error) {
    return submit(sampler, batch, true, error);
}

bool logitd_ready(logitd_pending *pending, double seconds) {
    if (pending != NULL && !ld_pending_is_answered(pending)) {
        ld_pending_await(pending, seconds > 0 ? seconds : 0);
    }
    return pending == NULL || ld_pending_is_answered(pending);
}

logitd_results logitd_wait(logitd_pending *pending) {
    logitd_ready(pending, INFINITY);
    return pending == NULL ? NULL : collect(pending);
}

logitd_results logitd_step(logitd_sampler *sampler, const logitd_batch *batch,
                           logitd_error *error) {
    return logitd_wait(logitd_submit_borrowed(sampler, batch, error));
}

const logitd_result *logitd_sample(logitd_sequence *sequence, const void *logits,
                                   logitd_format format, size_t width, logitd_error *error) {
    struct ld_error cause;
    if (!ld_check_given(sequence, "the sequence", &cause)) {
        return ld_report(&cause, error);
    }
    logitd_batch batch = logitd_batch_of(&sequence, 1, logits, format, width);
    logitd_results results = logitd_step(sequence->sampler, &batch, error);
    if (results == NULL || results[0]->error == NULL) {
        return results == NULL ? NULL : results[0];
    }
    if (error != NULL) {
        *error = *results[0]->error;
    }
    return NULL;
}

static bool check_mask_room(logitd_sequence *const *sequences, size_t count, const uint32_t *bits,
                            size_t stride, struct ld_error *error) {
    for (size_t i = 0; i < count; i++) {
        size_t words = ld_bitset_words(sequences[i]->vocabulary->size);
        if (stride < words) {
            return LD_FAIL(error, LD_INVALID_ARGUMENT,
                           "the stride is %zu words; the mask of sequences[%zu] has %zu", stride, i,
                           words);
        }
    }
    return count == 0 || ld_check_given(bits, "bits", error);
}

static logitd_results ask_for_masks(logitd_sampler *sampler, logitd_sequence *const *sequences,
                                    size_t count, uint32_t *bits, size_t stride,
                                    logitd_error *error) {
    struct ld_error cause;
    ld_gpu_commit_all(sampler);
    logitd_pending *pending = new_pending(sampler, count, &cause);
    if (pending == NULL) {
        return ld_report(&cause, error);
    }
    for (size_t i = 0; i < count; i++) {
        /* A mask is no part of a run. */
        add_row(pending, sequences[i])->run = 0;
    }
    if (!sampler->backend->masks(pending, bits, stride, &cause)) {
        ld_pending_withdraw(pending);
        return ld_report(&cause, error);
    }
    return collect(pending);
}

logitd_results logitd_masks(logitd_sampler *sampler, logitd_sequence *const *sequences,
                            size_t count, uint32_t *bits, size_t stride, logitd_error *error) {
    struct ld_error cause;
    if (!check_sequences(sampler, sequences, count, &cause) ||
        !check_mask_room(sequences, count, bits, stride, &cause)) {
        return ld_report(&cause, error);
    }
    for (size_t i = 0; i < count; i++) {
        memset(bits + i * stride, 0, stride * sizeof *bits);
    }
    return ask_for_masks(sampler, sequences, count, bits, stride, error);
}

logitd_results logitd_allowed_tokens(logitd_sampler *sampler, logitd_sequence *const *sequences,
                                     size_t count, logitd_error *error) {
    struct ld_error cause;
    return check_sequences(sampler, sequences, count, &cause)
               ? ask_for_masks(sampler, sequences, count, NULL, 0, error)
               : ld_report(&cause, error);
}
