#include "service/batch/operation.h"

enum {
    /* Replaying this many tokens through a matcher takes about as long as a batch of rows. */
    LONG_APPEND = 256,
    /* Tokens of history that are counted or copied in about a millisecond. */
    LONG_HISTORY = 65536,
};

bool ld_operation_is_slow(const struct ld_operation *operation) {
    switch (operation->action) {
    case LD_ACTION_UPLOAD:
        return true;
    case LD_ACTION_OPEN: {
        const struct ld_open *open = operation->open;
        return ld_options_need_compiling(&open->options) ||
               open->options.prompt.count + open->output.count > LONG_HISTORY;
    }
    case LD_ACTION_APPEND:
        return operation->tokens.count >
               (ld_sequence_is_constrained(operation->sequence) ? LONG_APPEND : LONG_HISTORY);
    default:
        return false;
    }
}

bool ld_operation_is_quick(const struct ld_operation *operation) {
    return operation->action == LD_ACTION_ROW &&
           !ld_sequence_needs_preparing(operation->sequence);
}

static void run_open(struct ld_operation *operation, struct ld_compiler *compiler) {
    struct ld_sequence_options options = operation->open->options;
    options.vocabulary = operation->vocabulary;
    struct ld_sequence *sequence =
        ld_sequence_open(&options, compiler, operation->cancelled, &operation->error);
    if (sequence == NULL ||
        !ld_sequence_append(sequence, operation->open->output, operation->cancelled,
                            &operation->answer, &operation->error)) {
        ld_sequence_free(sequence);
        return;
    }
    /* The first mask is often the dearest, and its result is to say that the sequence is ready. */
    if (ld_sequence_needs_preparing(sequence)) {
        ld_sequence_prepare(sequence);
    }
    operation->opened = sequence;
}

static struct ld_vocabulary *join_pieces(const struct ld_upload *upload, struct ld_error *error) {
    struct ld_bytes *pieces = calloc(upload->piece_count + 1, sizeof *pieces);
    if (pieces == NULL) {
        ld_out_of_memory(error);
        return NULL;
    }
    size_t offset = 0;
    for (size_t i = 0; i < upload->piece_count; i++) {
        if (upload->piece_sizes[i] > 0) {
            pieces[i] = (struct ld_bytes){upload->data.data + offset, upload->piece_sizes[i]};
            offset += upload->piece_sizes[i];
        }
    }
    struct ld_vocabulary *vocabulary =
        ld_vocabulary_from_pieces(pieces, upload->piece_count, &upload->options, error);
    free(pieces);
    return vocabulary;
}

static struct ld_vocabulary *read_upload(const struct ld_upload *upload, struct ld_error *error) {
    switch (upload->form) {
    case LD_UPLOAD_PIECES:
        return join_pieces(upload, error);
    case LD_UPLOAD_FILE:
        return ld_vocabulary_parse(upload->data, &upload->options, error);
    default:
        return ld_vocabulary_bare(&upload->options, error);
    }
}

void ld_operation_run(struct ld_operation *operation, struct ld_compiler *compiler,
                      struct ld_workspace *workspace) {
    struct ld_sequence *sequence = operation->sequence;
    struct ld_answer *answer = &operation->answer;
    struct ld_error *error = &operation->error;
    if (atomic_load(operation->cancelled)) {
        ld_error_set(error, LD_CANCELLED, "the sequence was closed");
        return;
    }
    switch (operation->action) {
    case LD_ACTION_OPEN:
        run_open(operation, compiler);
        break;
    case LD_ACTION_APPEND:
        ld_sequence_append(sequence, operation->tokens, operation->cancelled, answer, error);
        break;
    case LD_ACTION_REWIND:
        ld_sequence_rewind(sequence, operation->rewind_count, answer, error);
        break;
    case LD_ACTION_FORK:
        operation->opened = ld_sequence_fork(sequence, operation->fork.seed, answer, error);
        break;
    case LD_ACTION_MASK:
        ld_sequence_mask(sequence, workspace, answer, error);
        break;
    case LD_ACTION_UPLOAD:
        operation->vocabulary = read_upload(operation->upload, error);
        break;
    case LD_ACTION_ROW:
        ld_sequence_step(sequence, &operation->step, workspace, answer, error);
        break;
    case LD_ACTION_PREPARE:
        ld_sequence_prepare(sequence);
        break;
    case LD_ACTION_CLOSE:
    case LD_ACTION_NONE:
        break;
    }
}

size_t ld_operation_reply_size(const struct ld_operation *operation) {
    enum { NUMBERS = 64, NUMBERS_OF_ALTERNATIVE = 10 };
    const struct ld_answer *answer = &operation->answer;
    if (ld_operation_failed(operation)) {
        return NUMBERS + strlen(operation->error.message);
    }
    size_t size = NUMBERS + answer->text.count + answer->forced_text.count +
                  answer->mask.count * sizeof *answer->mask.items;
    for (size_t i = 0; i < answer->top.count; i++) {
        size += NUMBERS_OF_ALTERNATIVE +
                ld_vocabulary_piece(operation->vocabulary, answer->top.items[i].token).size;
    }
    return size;
}

void ld_operation_clear(struct ld_operation *operation) {
    ld_answer_free(&operation->answer);
    ld_vocabulary_release(operation->vocabulary);
    operation->vocabulary = NULL;
}
