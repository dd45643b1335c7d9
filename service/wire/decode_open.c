#include "service/wire/decode_open.h"

#include "service/wire/decode_beams.h"
#include "service/wire/decode_catalog.h"
#include "service/wire/decode_constraint.h"
#include "service/wire/unpack.h"

static bool decode_reference(const Logitd__V1__VocabularyReference *reference,
                             struct ld_vocabulary_key *key, struct ld_error *error) {
    switch (reference == NULL ? 0 : reference->reference_case) {
    case LOGITD__V1__VOCABULARY_REFERENCE__REFERENCE_HASH:
        *key = (struct ld_vocabulary_key){LD_BY_HASH, ld_bytes_from_wire(reference->hash), 0};
        return key->text.size == LD_VOCABULARY_HASH_SIZE ||
               LD_FAIL(error, LD_INVALID_ARGUMENT, "the vocabulary's hash has %zu bytes, not %d",
                       key->text.size, LD_VOCABULARY_HASH_SIZE);
    case LOGITD__V1__VOCABULARY_REFERENCE__REFERENCE_NAME:
        *key = (struct ld_vocabulary_key){LD_BY_NAME, ld_bytes_of(reference->name), 0};
        return true;
    case LOGITD__V1__VOCABULARY_REFERENCE__REFERENCE_SIZE:
        *key = (struct ld_vocabulary_key){.by = LD_BY_SIZE, .size = reference->size};
        return true;
    default:
        return LD_FAIL(error, LD_INVALID_ARGUMENT,
                       "the sequence has no vocabulary; give a hash, a name or a size");
    }
}

static void decode_logprobs(const Logitd__V1__Logprobs *logprobs, struct ld_parameters *decoded) {
    if (logprobs == NULL) {
        return;
    }
    decoded->top_logprobs = logprobs->top;
    switch (logprobs->at) {
    case LOGITD__V1__LOGPROBS_AT__LOGPROBS_AT_ADJUSTED:
        decoded->logprobs_at = LD_LOGPROBS_ADJUSTED;
        break;
    case LOGITD__V1__LOGPROBS_AT__LOGPROBS_AT_FINAL:
        decoded->logprobs_at = LD_LOGPROBS_FINAL;
        break;
    default:
        decoded->logprobs_at = LD_LOGPROBS_RAW;
    }
}

static void decode_numbers(const Logitd__V1__Parameters *parameters,
                           struct ld_parameters *decoded) {
    *decoded = ld_parameters_default();
    decoded->preset = (enum ld_preset)parameters->preset;
    decoded->order = (const uint32_t *)parameters->order;
    decoded->order_count = (uint32_t)parameters->n_order;
    decoded->logprob_tokens = (const uint32_t *)parameters->logprob_token_ids;
    decoded->logprob_token_count = (uint32_t)parameters->n_logprob_token_ids;
#define TAKE(name) decoded->name = parameters->name;
#define TAKE_IF_SET(name)                                                                          \
    decoded->name = parameters->name##_option_case != 0 ? parameters->name : decoded->name;
    LD_PLAIN_SETTINGS(TAKE)
    LD_OPTIONAL_SETTINGS(TAKE_IF_SET)
    decode_logprobs(parameters->logprobs, decoded);
}

static bool decode_biases(const Logitd__V1__Parameters *parameters, struct ld_parameters *decoded,
                          struct ld_arena *arena, struct ld_error *error) {
    size_t count = parameters->n_bias_tokens;
    if (parameters->n_bias_values != count) {
        return LD_FAIL(error, LD_INVALID_ARGUMENT,
                       "bias_tokens has %zu entries and bias_values %zu; they must be as long",
                       count, parameters->n_bias_values);
    }
    struct ld_bias *biases = LD_ARENA_NEW(arena, struct ld_bias, count);
    if (biases == NULL) {
        return ld_out_of_memory(error);
    }
    for (size_t i = 0; i < count; i++) {
        biases[i].token = (uint32_t)parameters->bias_tokens[i];
        biases[i].value = parameters->bias_values[i];
    }
    decoded->biases = biases;
    decoded->bias_count = (uint32_t)count;
    return true;
}

static bool decode_lists(Logitd__V1__TokenList *const *lists, size_t count,
                         const struct ld_token_list **result, struct ld_arena *arena,
                         struct ld_error *error) {
    struct ld_token_list *decoded = LD_ARENA_NEW(arena, struct ld_token_list, count);
    if (decoded == NULL) {
        return ld_out_of_memory(error);
    }
    for (size_t i = 0; i < count; i++) {
        decoded[i] = ld_decode_tokens(lists[i]->tokens, lists[i]->n_tokens);
    }
    *result = decoded;
    return true;
}

static bool decode_bans(const Logitd__V1__Parameters *parameters,
                        struct ld_sequence_options *options, struct ld_arena *arena,
                        struct ld_error *error) {
    options->bad_word_count = parameters->n_bad_words_ids;
    options->banned_string_count = parameters->n_banned_strings;
    options->banned_strings =
        ld_decode_strings(parameters->banned_strings, parameters->n_banned_strings, arena, error);
    return options->banned_strings != NULL &&
           decode_lists(parameters->bad_words_ids, parameters->n_bad_words_ids, &options->bad_words,
                        arena, error) &&
           (parameters->allowed_token_ids == NULL ||
            decode_lists(&parameters->allowed_token_ids, 1, &options->allowed_tokens, arena,
                         error));
}

static bool decode_breakers(const Logitd__V1__StringList *list, struct ld_sequence_options *options,
                            struct ld_arena *arena, struct ld_error *error) {
    if (list == NULL) {
        return true;
    }
    struct ld_breaker_strings *strings = LD_ARENA_NEW(arena, struct ld_breaker_strings, 1);
    if (strings == NULL) {
        return ld_out_of_memory(error);
    }
    *strings = (struct ld_breaker_strings){
        ld_decode_strings(list->strings, list->n_strings, arena, error), list->n_strings};
    options->dry_breakers = strings;
    return strings->items != NULL;
}

static bool decode_stopping(const Logitd__V1__Parameters *parameters,
                            struct ld_sequence_options *options, struct ld_arena *arena,
                            struct ld_error *error) {
    if (parameters->max_tokens_option_case != 0 && parameters->max_tokens == 0) {
        return LD_FAIL(error, LD_INVALID_ARGUMENT,
                       "max_tokens is 0; it must be 1 or more, or unset");
    }
    options->min_tokens = parameters->min_tokens;
    options->max_tokens = parameters->max_tokens;
    options->ignore_eos = parameters->ignore_eos;
    options->must_finish = parameters->must_finish;
    options->stop_tokens =
        ld_decode_tokens(parameters->stop_token_ids, parameters->n_stop_token_ids);
    options->stop_string_count = parameters->n_stop;
    options->stop_strings = ld_decode_strings(parameters->stop, parameters->n_stop, arena, error);
    return options->stop_strings != NULL;
}

static bool decode_constraint(const Logitd__V1__Constraint *constraint, struct ld_open *open,
                              struct ld_arena *arena, struct ld_error *error) {
    if (constraint == NULL) {
        return true;
    }
    if (constraint->kind_case == LOGITD__V1__CONSTRAINT__KIND_CATALOG) {
        return ld_decode_catalog(constraint, open, arena, error);
    }
    open->options.source = ld_decode_constraint(constraint, arena, error);
    return open->options.source != NULL;
}

static bool decode_options(const Logitd__V1__Open *open, struct ld_sequence_options *options,
                           struct ld_arena *arena, struct ld_error *error) {
    static const Logitd__V1__Parameters unset = LOGITD__V1__PARAMETERS__INIT;
    const Logitd__V1__Parameters *parameters = open->parameters == NULL ? &unset : open->parameters;
    options->prompt = ld_decode_tokens(open->prompt, open->n_prompt);
    decode_numbers(parameters, &options->parameters);
    if (open->beam_search != NULL) {
        options->beams = ld_decode_beam_search(open->beam_search, arena, error);
        if (options->beams == NULL) {
            return false;
        }
    }
    return decode_biases(parameters, &options->parameters, arena, error) &&
           decode_breakers(parameters->dry_sequence_breakers, options, arena, error) &&
           decode_bans(parameters, options, arena, error) &&
           decode_stopping(parameters, options, arena, error);
}

struct ld_open *ld_decode_open(const Logitd__V1__Open *open, struct ld_arena *arena,
                               struct ld_error *error) {
    struct ld_open *decoded = LD_ARENA_NEW(arena, struct ld_open, 1);
    if (decoded == NULL) {
        ld_out_of_memory(error);
        return NULL;
    }
    decoded->output = ld_decode_tokens(open->output, open->n_output);
    decoded->checkpoint = ld_bytes_from_wire(open->checkpoint);
    bool valid = decode_reference(open->vocabulary, &decoded->vocabulary, error) &&
                 decode_constraint(open->constraint, decoded, arena, error) &&
                 decode_options(open, &decoded->options, arena, error);
    decoded->options.max_wanted = open->max_wanted_tokens;
    return valid ? decoded : NULL;
}

static bool decode_pieces(const Logitd__V1__Pieces *pieces, struct ld_upload *decoded,
                          struct ld_error *error) {
    if (pieces->n_sizes > LD_MAX_VOCABULARY_SIZE) {
        return LD_FAIL(error, LD_LIMIT_EXCEEDED, "the vocabulary has %zu pieces; the limit is %u",
                       pieces->n_sizes, LD_MAX_VOCABULARY_SIZE);
    }
    size_t total = 0;
    for (size_t i = 0; i < pieces->n_sizes; i++) {
        total += pieces->sizes[i];
    }
    decoded->form = LD_UPLOAD_PIECES;
    decoded->data = ld_bytes_from_wire(pieces->data);
    decoded->piece_sizes = pieces->sizes;
    decoded->piece_count = pieces->n_sizes;
    decoded->options.padding = ld_decode_tokens(pieces->padding, pieces->n_padding);
    return total == decoded->data.size ||
           LD_FAIL(error, LD_INVALID_ARGUMENT,
                   "the pieces' sizes add up to %zu, but their data has %zu bytes", total,
                   decoded->data.size);
}

static bool decode_config_files(const Logitd__V1__VocabularyUpload *upload,
                                struct ld_vocabulary_options *options, struct ld_error *error) {
    options->config_files.generation = ld_bytes_from_wire(upload->config_files->generation);
    options->config_files.model = ld_bytes_from_wire(upload->config_files->model);
    options->config_files.tokenizer = ld_bytes_from_wire(upload->config_files->tokenizer);
    return upload->source_case == LOGITD__V1__VOCABULARY_UPLOAD__SOURCE_FILE ||
           LD_FAIL(error, LD_INVALID_ARGUMENT, "config_files go with a tokenizer file alone");
}

const struct ld_upload *ld_decode_upload(const Logitd__V1__VocabularyUpload *upload,
                                         struct ld_arena *arena, struct ld_error *error) {
    struct ld_upload *decoded = LD_ARENA_NEW(arena, struct ld_upload, 1);
    if (decoded == NULL) {
        ld_out_of_memory(error);
        return NULL;
    }
    decoded->options = (struct ld_vocabulary_options){
        .end_tokens = ld_decode_tokens(upload->end_tokens, upload->n_end_tokens),
        .special_tokens = ld_decode_tokens(upload->special_tokens, upload->n_special_tokens),
        .size = upload->size,
        .first_space = (enum ld_first_space)upload->first_space,
    };
    if (upload->config_files != NULL && !decode_config_files(upload, &decoded->options, error)) {
        return NULL;
    }
    switch (upload->source_case) {
    case LOGITD__V1__VOCABULARY_UPLOAD__SOURCE_PIECES:
        return decode_pieces(upload->pieces, decoded, error) ? decoded : NULL;
    case LOGITD__V1__VOCABULARY_UPLOAD__SOURCE_FILE:
        decoded->form = LD_UPLOAD_FILE;
        decoded->data = ld_bytes_from_wire(upload->file);
        return decoded;
    default:
        decoded->form = LD_UPLOAD_BARE;
        return decoded;
    }
}
