#include "service/wire/decode.h"

#include <errno.h>
#include <inttypes.h>
#include <sys/random.h>

#include "service/wire/columns.h"
#include "service/wire/decode_catalog.h"
#include "service/wire/decode_open.h"
#include "service/wire/decode_rows.h"

static bool check_count(size_t count, bool cut_short, const char *things, struct ld_error *error) {
    return (count <= LD_MAX_ROWS && !cut_short) ||
           LD_FAIL(error, LD_LIMIT_EXCEEDED, "the request has more than %d %s; split it",
                   LD_MAX_ROWS, things);
}

static bool reserve(struct ld_request *request, size_t count, struct ld_error *error) {
    request->operations = LD_ARENA_NEW(&request->arena, struct ld_operation, count);
    return request->operations != NULL || ld_out_of_memory(error);
}

static struct ld_operation *add(struct ld_request *request, enum ld_action action, size_t index,
                                uint64_t sequence_id) {
    struct ld_operation *operation = &request->operations[request->operation_count++];
    operation->action = action;
    operation->index = (uint32_t)index;
    operation->sequence_id = sequence_id;
    return operation;
}

static struct ld_step *add_row(struct ld_request *request, struct ld_row_reader *rows, size_t index,
                               uint64_t sequence_id) {
    struct ld_step *step = &add(request, LD_ACTION_ROW, index, sequence_id)->step;
    *step = ld_rows_take(rows);
    return step;
}

/* Of 63 bits, so that it fits any language's integers. */
static void pick_seed(struct ld_operation *operation, uint64_t *seed) {
    if (getentropy(seed, sizeof *seed) != 0) {
        ld_error_set(&operation->error, LD_UNSUPPORTED, "cannot pick a seed, so give one: %s",
                     strerror(errno));
    }
    *seed >>= 1;
    operation->picked_seed = true;
}

static void take_open(struct ld_operation *operation, const Logitd__V1__Open *message,
                      bool on_stream, struct ld_arena *arena) {
    struct ld_open *open = ld_decode_open(message, arena, &operation->error);
    operation->open = open;
    if (open == NULL) {
        return;
    }
    const Logitd__V1__Parameters *given = message->parameters;
    bool picks = given == NULL;
    if (given != NULL && given->seed_option_case == LOGITD__V1__PARAMETERS__SEED_OPTION_SEED) {
        open->options.parameters.seed = given->seed;
    } else if (given != NULL) {
        picks = given->seed_option_case == 0 ? !on_stream : given->pick_seed;
    }
    if (picks) {
        pick_seed(operation, &open->options.parameters.seed);
    }
}

static void take_fork(struct ld_operation *operation, const Logitd__V1__Fork *fork) {
    operation->fork.sequence_id = fork->sequence;
    operation->fork.seed = fork->seed;
    if (fork->pick_seed && fork->seed != 0) {
        ld_error_set(&operation->error, LD_INVALID_ARGUMENT,
                     "the fork has both seed and pick_seed; set one of them");
    } else if (fork->pick_seed) {
        pick_seed(operation, &operation->fork.seed);
    }
}

static void add_command(struct ld_request *request, const Logitd__V1__Command *command,
                        size_t index) {
    struct ld_operation *operation = add(request, LD_ACTION_NONE, index, command->sequence);
    struct ld_error *error = &operation->error;
    switch (command->action_case) {
    case LOGITD__V1__COMMAND__ACTION_OPEN:
        operation->action = LD_ACTION_OPEN;
        take_open(operation, command->open, true, &request->arena);
        break;
    case LOGITD__V1__COMMAND__ACTION_CLOSE:
        operation->action = LD_ACTION_CLOSE;
        break;
    case LOGITD__V1__COMMAND__ACTION_APPEND:
        operation->action = LD_ACTION_APPEND;
        operation->tokens = ld_decode_tokens(command->append->tokens, command->append->n_tokens);
        operation->checkpoint = ld_bytes_from_wire(command->append->checkpoint);
        break;
    case LOGITD__V1__COMMAND__ACTION_GET_OUTPUT:
        operation->action = LD_ACTION_OUTPUT;
        break;
    case LOGITD__V1__COMMAND__ACTION_REWIND:
        operation->action = LD_ACTION_REWIND;
        operation->rewind_count = command->rewind->count;
        break;
    case LOGITD__V1__COMMAND__ACTION_FORK:
        operation->action = LD_ACTION_FORK;
        take_fork(operation, command->fork);
        break;
    case LOGITD__V1__COMMAND__ACTION_GET_MASK:
        operation->action = LD_ACTION_MASK;
        operation->mask_as_list = command->get_mask->as_list;
        break;
    case LOGITD__V1__COMMAND__ACTION_GET_MESSAGE:
        operation->action = LD_ACTION_MESSAGE;
        break;
    case LOGITD__V1__COMMAND__ACTION_GET_PLAN:
        operation->action = LD_ACTION_PLAN;
        operation->plan.draft =
            ld_decode_tokens(command->get_plan->draft, command->get_plan->n_draft);
        operation->plan.masks_only = command->get_plan->masks_only;
        break;
    case LOGITD__V1__COMMAND__ACTION_UPLOAD_VOCABULARY:
        operation->action = LD_ACTION_UPLOAD;
        operation->upload = ld_decode_upload(command->upload_vocabulary, &request->arena, error);
        break;
    case LOGITD__V1__COMMAND__ACTION_UPLOAD_CATALOG:
        operation->action = LD_ACTION_UPLOAD_CATALOG;
        operation->catalog_items =
            ld_decode_catalog_items(command->upload_catalog, &request->arena, error);
        break;
    case LOGITD__V1__COMMAND__ACTION_CREATE_REGION:
        operation->action = LD_ACTION_CREATE_REGION;
        operation->region.size = command->create_region->size;
        break;
    case LOGITD__V1__COMMAND__ACTION_RELEASE_REGION:
        operation->action = LD_ACTION_RELEASE_REGION;
        operation->region.id = command->release_region->id;
        break;
    default:
        ld_error_set(error, LD_INVALID_ARGUMENT, "the command has no action");
    }
    /* Last, since an unknown field is the likelier cause of any other fault. */
    ld_check_all_fields(command, error);
}

static bool check_step(const Logitd__V1__Step *step, struct ld_span logits,
                       struct ld_request *request, struct ld_row_reader *rows) {
    struct ld_error *error = &request->error;
    size_t count = step->n_sequences;
    return ld_check_all_fields(step, error) && check_count(count, false, "rows", error) &&
           ld_check_column("positions", step->n_positions, count, true, error) &&
           ld_check_column("assumed_tokens", step->n_assumed_tokens, count, false, error) &&
           ld_check_column("uncommitted", step->n_uncommitted, count, false, error) &&
           ld_check_column("given_tokens", step->n_given_tokens, count, false, error) &&
           ld_check_column("row_counts", step->n_row_counts, count, false, error) &&
           ld_decode_rows(step, logits, request, rows, error);
}

bool ld_decode_stream_request(struct ld_request *request, struct ld_error *error) {
    static const Logitd__V1__Step no_step = LOGITD__V1__STEP__INIT;
    struct ld_unpacked unpacked;
    if (!ld_unpack(&logitd__v1__stream_request__descriptor, request->message, &request->arena,
                   &unpacked, error)) {
        return false;
    }
    const Logitd__V1__StreamRequest *message = unpacked.message;
    request->id = message->id;
    if (!ld_check_own_fields(message, &request->error) ||
        !check_count(message->n_commands, unpacked.cut_short, "commands", &request->error)) {
        return true;
    }
    const Logitd__V1__Step *step = message->step == NULL ? &no_step : message->step;
    struct ld_row_reader rows = {0};
    size_t count = check_step(step, unpacked.logits, request, &rows) ? step->n_sequences : 0;
    if (!reserve(request, message->n_commands + count, error)) {
        return false;
    }
    for (size_t i = 0; i < message->n_commands; i++) {
        add_command(request, message->commands[i], i);
    }
    for (size_t i = 0; i < count; i++) {
        struct ld_step *row = add_row(request, &rows, i, step->sequences[i]);
        row->position = step->positions[i];
        row->uncommitted = step->n_uncommitted > 0 && step->uncommitted[i];
        if (step->n_assumed_tokens > 0) {
            row->assumed_token = (uint32_t)step->assumed_tokens[i];
        }
        if (step->n_given_tokens > 0 && step->given_tokens[i] != -1) {
            row->has_given_token = true;
            row->given_token = (uint32_t)step->given_tokens[i];
        }
    }
    return true;
}

static bool check_alternatives(const Logitd__V1__SampleRequest *message, struct ld_error *error) {
    uint64_t total = 0;
    for (size_t i = 0; i < message->n_sequences; i++) {
        const Logitd__V1__Parameters *parameters = message->sequences[i]->parameters;
        uint32_t top = parameters && parameters->logprobs ? parameters->logprobs->top : 0;
        total += top <= LD_MAX_TOP_LOGPROBS ? top : 0; /* a row that asks for more fails alone */
        if (parameters != NULL && parameters->max_kept <= LD_MAX_KEPT_TOKENS) {
            total += parameters->max_kept + parameters->n_logprob_token_ids;
        }
    }
    return total <= LD_MAX_SAMPLE_ALTERNATIVES ||
           LD_FAIL(error, LD_LIMIT_EXCEEDED,
                   "the rows ask for %" PRIu64 " alternatives; the limit for one call is %u", total,
                   LD_MAX_SAMPLE_ALTERNATIVES);
}

bool ld_decode_sample_request(struct ld_request *request, struct ld_error *error) {
    struct ld_unpacked unpacked;
    if (!ld_unpack(&logitd__v1__sample_request__descriptor, request->message, &request->arena,
                   &unpacked, error)) {
        return false;
    }
    const Logitd__V1__SampleRequest *message = unpacked.message;
    size_t count = message->n_sequences;
    struct ld_row_reader rows = {0};
    if (!ld_check_own_fields(message, error) || !ld_check_all_fields(message->layout, error) ||
        !check_count(count, unpacked.cut_short, "sequences", error) ||
        !check_alternatives(message, error) ||
        !ld_decode_inline_rows(message->layout, count, unpacked.logits, &rows, error) ||
        !reserve(request, 2 * count, error)) {
        return false;
    }
    request->one_reply = true;
    for (size_t i = 0; i < count; i++) {
        const Logitd__V1__Open *sequence = message->sequences[i];
        struct ld_operation *open = add(request, LD_ACTION_OPEN, i, i);
        take_open(open, sequence, false, &request->arena);
        if (sequence->beam_search != NULL) {
            ld_error_set(&open->error, LD_UNSUPPORTED, "a beam search needs a stream");
        }
        ld_check_all_fields(sequence, &open->error);
        add_row(request, &rows, i, i)->position = (uint32_t)sequence->n_output;
    }
    return true;
}

bool ld_decode_upload_request(struct ld_request *request, struct ld_error *error) {
    struct ld_unpacked unpacked;
    if (!ld_unpack(&logitd__v1__upload_vocabulary_request__descriptor, request->message,
                   &request->arena, &unpacked, error)) {
        return false;
    }
    const Logitd__V1__UploadVocabularyRequest *message = unpacked.message;
    if (!ld_check_all_fields(message, error) ||
        !check_count(0, unpacked.cut_short, "fields", error) || !reserve(request, 1, error)) {
        return false;
    }
    if (message->vocabulary == NULL) {
        return LD_FAIL(error, LD_INVALID_ARGUMENT, "the request has no vocabulary");
    }
    struct ld_operation *operation = add(request, LD_ACTION_UPLOAD, 0, 0);
    operation->upload = ld_decode_upload(message->vocabulary, &request->arena, error);
    return operation->upload != NULL;
}
