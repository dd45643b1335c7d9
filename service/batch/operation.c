#include "service/batch/operation.h"

#include "sequence/advance.h"

enum {
    /* Tokens that are counted, copied or sorted in a few milliseconds. */
    LONG_LIST = 65536,
    /* Looking an item up, or sorting it in, takes as long as this many tokens. */
    ITEM_WEIGHT = 16,
    /* The bytes that numbers take in a reply, at most: for an answer, and an alternative. */
    REPLY_NUMBERS = 64,
    ALTERNATIVE_NUMBERS = 10,
};

void ld_open_resolve(struct ld_operation *operation, struct ld_registry *registry) {
    const struct ld_open *open = operation->open;
    operation->vocabulary = ld_registry_find(registry, &open->vocabulary, &operation->error);
    if (operation->vocabulary != NULL && open->catalog.text.data != NULL) {
        operation->catalog =
            ld_catalogs_find(&registry->catalogs, &open->catalog, &operation->error);
    }
}

static enum ld_lane lane_of_open(const struct ld_open *open) {
    const struct ld_sequence_options *options = &open->options;
    size_t size = options->prompt.count + open->output.count + options->parameters.bias_count +
                  options->stop_tokens.count + options->bad_word_count +
                  (options->allowed_tokens == NULL ? 0 : options->allowed_tokens->count);
    size += ITEM_WEIGHT * (ld_item_filter_size(&options->item_filter) +
                           (open->catalog_items == NULL ? 0 : open->catalog_items->tokens.count));
    for (size_t i = 0; i < options->stop_string_count; i++) {
        size += options->stop_strings[i].size;
    }
    for (size_t i = 0; options->beams != NULL && i < options->beams->saved_count; i++) {
        size += options->prompt.count + options->beams->saved[i].tokens.count;
    }
    return ld_options_need_compiling(options) || size > LONG_LIST ? LD_LANE_COMPILE
                                                                  : LD_LANE_SAMPLE;
}

static enum ld_lane lane_of_append(const struct ld_sequence *sequence, size_t count) {
    if (ld_sequence_is_constrained(sequence)) {
        return count > LD_LONG_APPEND ? LD_LANE_COMPILE : LD_LANE_MASK;
    }
    return count > LONG_LIST ? LD_LANE_COMPILE : LD_LANE_SAMPLE;
}

static enum ld_lane lane_of_plan(const struct ld_sequence *sequence) {
    return ld_sequence_is_constrained(sequence) ? LD_LANE_MASK : LD_LANE_SAMPLE;
}

static enum ld_lane lane_of_draw(const struct ld_sequence *sequence) {
    return ld_sequence_needs_preparing(sequence) || ld_sequence_wants_by_mask(sequence)
               ? LD_LANE_MASK
               : LD_LANE_SAMPLE;
}

enum ld_lane ld_operation_lane(const struct ld_operation *operation) {
    switch (operation->action) {
    case LD_ACTION_UPLOAD:
    case LD_ACTION_UPLOAD_CATALOG:
        return LD_LANE_COMPILE;
    case LD_ACTION_OPEN:
        return lane_of_open(operation->open);
    case LD_ACTION_APPEND:
        return lane_of_append(operation->sequence, operation->tokens.count);
    case LD_ACTION_OUTPUT:
        return LD_LANE_MASK;
    case LD_ACTION_REWIND:
    case LD_ACTION_FORK:
        return ld_sequence_wants_by_mask(operation->sequence) ? LD_LANE_MASK : LD_LANE_SAMPLE;
    case LD_ACTION_MESSAGE:
        return LD_LANE_MASK;
    case LD_ACTION_PLAN:
        return lane_of_plan(operation->sequence);
    case LD_ACTION_ROW:
        return operation->step.drawn != NULL || operation->step.appended
                   ? lane_of_plan(operation->sequence)
                   : lane_of_draw(operation->sequence);
    case LD_ACTION_MASK:
    case LD_ACTION_PREPARE:
        return lane_of_draw(operation->sequence);
    default:
        return LD_LANE_SAMPLE;
    }
}

bool ld_operation_is_quick(const struct ld_operation *operation) {
    return operation->action == LD_ACTION_ROW && operation->step.further_rows == 0 &&
           !ld_sequence_is_constrained(operation->sequence);
}

static bool make_catalog(struct ld_operation *operation, const struct ld_catalog_columns *items) {
    operation->catalog = ld_catalog_from_columns(items, &operation->error);
    if (operation->catalog == NULL) {
        ld_error_prefix(&operation->error, "the catalog");
    }
    return operation->catalog != NULL;
}

static bool is_within_share(struct ld_operation *operation) {
    return ld_account_check(operation->account, operation->share, &operation->error);
}

static void run_open(struct ld_operation *operation, struct ld_compiler *compiler) {
    struct ld_sequence_options options = operation->open->options;
    if (operation->open->catalog_items != NULL &&
        !make_catalog(operation, operation->open->catalog_items)) {
        return;
    }
    options.vocabulary = operation->vocabulary;
    options.catalog = operation->catalog;
    options.owns_catalog = operation->open->catalog_items != NULL;
    options.account = operation->account;
    struct ld_sequence *sequence =
        ld_sequence_open(&options, compiler, operation->cancelled, &operation->error);
    if (sequence == NULL ||
        !ld_sequence_append(sequence, operation->open->output, operation->open->checkpoint,
                            operation->cancelled, &operation->answer, &operation->error) ||
        !is_within_share(operation)) {
        ld_sequence_free(sequence);
        return;
    }
    /* The first mask is often the dearest, and its result is to say that the sequence is ready. */
    if (ld_sequence_needs_preparing(sequence)) {
        ld_sequence_prepare(sequence);
    }
    operation->opened = sequence;
}

static void run_fork(struct ld_operation *operation) {
    struct ld_sequence *copy = ld_sequence_fork(operation->sequence, operation->fork.seed,
                                                &operation->answer, &operation->error);
    if (copy != NULL && is_within_share(operation)) {
        operation->opened = copy;
    } else {
        ld_sequence_free(copy);
    }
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

static void act(struct ld_operation *operation, struct ld_compiler *compiler,
                struct ld_workspace *workspace) {
    struct ld_sequence *sequence = operation->sequence;
    struct ld_answer *answer = &operation->answer;
    struct ld_error *error = &operation->error;
    switch (operation->action) {
    case LD_ACTION_OPEN:
        run_open(operation, compiler);
        break;
    case LD_ACTION_APPEND:
        ld_sequence_append(sequence, operation->tokens, operation->checkpoint, operation->cancelled,
                           answer, error);
        break;
    case LD_ACTION_OUTPUT:
        ld_sequence_text(sequence, answer, error);
        break;
    case LD_ACTION_REWIND:
        ld_sequence_rewind(sequence, operation->rewind_count, answer, error);
        break;
    case LD_ACTION_FORK:
        run_fork(operation);
        break;
    case LD_ACTION_MASK:
        ld_sequence_mask(sequence, operation->mask_as_list, workspace, answer, error);
        break;
    case LD_ACTION_PLAN:
        ld_sequence_plan(sequence, operation->plan, workspace, answer, error);
        break;
    case LD_ACTION_MESSAGE:
        ld_sequence_message(sequence, answer, error);
        break;
    case LD_ACTION_UPLOAD:
        operation->vocabulary = read_upload(operation->upload, error);
        break;
    case LD_ACTION_UPLOAD_CATALOG:
        make_catalog(operation, operation->catalog_items);
        break;
    case LD_ACTION_ROW:
        (operation->step.appended ? ld_sequence_advance : ld_sequence_step)(
            sequence, &operation->step, workspace, answer, error);
        break;
    case LD_ACTION_PREPARE:
        ld_sequence_prepare(sequence);
        break;
    default:
        break;
    }
}

/* Whether its answer is to say what a sparse row should list next. */
static bool leads_to_logits(const struct ld_operation *operation) {
    enum ld_action action = operation->action;
    return action == LD_ACTION_ROW ? operation->step.drawn == NULL
                                   : action != LD_ACTION_MASK && action != LD_ACTION_PLAN &&
                                         action != LD_ACTION_OUTPUT &&
                                         action != LD_ACTION_MESSAGE && action != LD_ACTION_PREPARE;
}

void ld_operation_run(struct ld_operation *operation, struct ld_compiler *compiler,
                      struct ld_workspace *workspace) {
    if (atomic_load(operation->cancelled)) {
        ld_error_set(&operation->error, LD_CANCELLED, "the sequence was closed");
        return;
    }
    if (ld_operation_is_new_work(operation) && !ld_operation_is_upload(operation) &&
        !is_within_share(operation)) {
        return;
    }
    act(operation, compiler, workspace);
    struct ld_sequence *moved = operation->opened != NULL ? operation->opened : operation->sequence;
    if (moved != NULL && !ld_operation_failed(operation) && leads_to_logits(operation)) {
        ld_sequence_want(moved, workspace, &operation->answer);
    }
}

static size_t size_of_plan(const struct ld_answer *answer) {
    const struct ld_sequence_plan *plan = answer->plan;
    size_t words = plan == NULL ? 0
                                : plan->prompt.count + 2 * plan->biases.count +
                                      plan->logprob_tokens.count + plan->real_tokens.word_count +
                                      plan->early_mask.word_count + plan->mask.word_count;
    for (size_t i = 0; i < answer->plan_masks.count; i++) {
        words += answer->plan_masks.items[i].word_count;
    }
    return words * sizeof(uint32_t);
}

static size_t size_of(const struct ld_answer *answer, const struct ld_vocabulary *vocabulary) {
    size_t size =
        REPLY_NUMBERS + answer->text.count + answer->forced_text.count +
        (answer->mask.count + answer->allowed.count + answer->wanted.count) * sizeof(uint32_t) +
        ld_item_ids_size(&answer->items) + size_of_plan(answer) + ld_message_size(&answer->message);
    const struct ld_details *details = &answer->details;
    if (details->present) {
        size +=
            REPLY_NUMBERS + (details->token_logprobs.count + details->kept.count) * sizeof(float);
    }
    for (size_t i = 0; i < answer->top.count; i++) {
        size +=
            ALTERNATIVE_NUMBERS + ld_vocabulary_piece(vocabulary, answer->top.items[i].token).size;
    }
    return size;
}

size_t ld_operation_reply_size(const struct ld_operation *operation) {
    if (ld_operation_failed(operation)) {
        return REPLY_NUMBERS + strlen(operation->error.message);
    }
    size_t size = size_of(&operation->answer, operation->vocabulary);
    for (size_t i = 0; i < operation->answer.beams.count; i++) {
        size += size_of(&operation->answer.beams.items[i], operation->vocabulary);
    }
    return size;
}

void ld_operation_clear(struct ld_operation *operation) {
    ld_answer_free(&operation->answer);
    ld_vocabulary_release(operation->vocabulary);
    ld_catalog_release(operation->catalog);
    operation->vocabulary = NULL;
    operation->catalog = NULL;
}
