#include "clients/c/client/encode_open.h"

#include "clients/c/client/encode_constraint.h"
#include "clients/c/client/encode_fields.h"

static Logitd__V1__TokenList *encode_list(struct ld_token_list tokens, struct ld_arena *arena) {
    Logitd__V1__TokenList *list = NEW(arena, TokenList, token_list);
    if (list != NULL) {
        list->tokens = (int32_t *)tokens.ids;
        list->n_tokens = tokens.count;
    }
    return list;
}

/* The case of a one-field oneof is that field's number. */
static uint32_t number_of(const char *field) {
    return protobuf_c_message_descriptor_get_field_by_name(&logitd__v1__parameters__descriptor,
                                                           field)
        ->id;
}

static void encode_numbers(const struct ld_parameters *given, Logitd__V1__Parameters *parameters) {
    const struct ld_parameters unset = ld_parameters_default();
    parameters->seed_option_case = LOGITD__V1__PARAMETERS__SEED_OPTION_SEED;
    parameters->seed = given->seed;
    parameters->preset = (Logitd__V1__Preset)given->preset;
    parameters->order = (Logitd__V1__Stage *)given->order;
    parameters->n_order = given->order_count;
    parameters->logprob_token_ids = (int32_t *)given->logprob_tokens;
    parameters->n_logprob_token_ids = given->logprob_token_count;
#define GIVE(name) parameters->name = given->name;
#define MARK(name)                                                                                 \
    parameters->name##_option_case = given->name == unset.name ? 0 : number_of(#name);
    LD_PLAIN_SETTINGS(GIVE)
    LD_OPTIONAL_SETTINGS(GIVE)
    LD_OPTIONAL_SETTINGS(MARK)
}

static bool encode_breakers(const struct ld_breaker_strings *given,
                            Logitd__V1__Parameters *parameters, struct ld_arena *arena) {
    if (given == NULL) {
        return true;
    }
    Logitd__V1__StringList *list = parameters->dry_sequence_breakers =
        NEW(arena, StringList, string_list);
    return list != NULL &&
           encode_strings(given->items, given->count, &list->strings, &list->n_strings, arena);
}

static bool encode_logprobs(const struct ld_parameters *given, Logitd__V1__Parameters *parameters,
                            struct ld_arena *arena) {
    static const Logitd__V1__LogprobsAt points[] = {
        [LD_LOGPROBS_RAW] = LOGITD__V1__LOGPROBS_AT__LOGPROBS_AT_RAW,
        [LD_LOGPROBS_ADJUSTED] = LOGITD__V1__LOGPROBS_AT__LOGPROBS_AT_ADJUSTED,
        [LD_LOGPROBS_FINAL] = LOGITD__V1__LOGPROBS_AT__LOGPROBS_AT_FINAL,
    };
    if (given->logprobs_at == LD_LOGPROBS_NONE) {
        return true;
    }
    parameters->logprobs = NEW(arena, Logprobs, logprobs);
    if (parameters->logprobs != NULL) {
        parameters->logprobs->top = given->top_logprobs;
        parameters->logprobs->at = points[given->logprobs_at];
    }
    return parameters->logprobs != NULL;
}

static bool encode_biases(const struct ld_parameters *given, Logitd__V1__Parameters *parameters,
                          struct ld_arena *arena) {
    parameters->n_bias_tokens = parameters->n_bias_values = given->bias_count;
    parameters->bias_tokens = LD_ARENA_NEW(arena, int32_t, given->bias_count);
    parameters->bias_values = LD_ARENA_NEW(arena, float, given->bias_count);
    if (parameters->bias_tokens == NULL || parameters->bias_values == NULL) {
        return false;
    }
    for (size_t i = 0; i < given->bias_count; i++) {
        parameters->bias_tokens[i] = (int32_t)given->biases[i].token;
        parameters->bias_values[i] = given->biases[i].value;
    }
    return true;
}

static bool encode_bans(const struct ld_sequence_options *options,
                        Logitd__V1__Parameters *parameters, struct ld_arena *arena) {
    if (options->allowed_tokens != NULL) {
        parameters->allowed_token_ids = encode_list(*options->allowed_tokens, arena);
        if (parameters->allowed_token_ids == NULL) {
            return false;
        }
    }
    parameters->n_bad_words_ids = options->bad_word_count;
    parameters->bad_words_ids =
        LD_ARENA_NEW(arena, Logitd__V1__TokenList *, options->bad_word_count);
    for (size_t i = 0; parameters->bad_words_ids != NULL && i < options->bad_word_count; i++) {
        parameters->bad_words_ids[i] = encode_list(options->bad_words[i], arena);
        if (parameters->bad_words_ids[i] == NULL) {
            return false;
        }
    }
    return parameters->bad_words_ids != NULL &&
           encode_strings(options->banned_strings, options->banned_string_count,
                          &parameters->banned_strings, &parameters->n_banned_strings, arena);
}

static bool encode_stopping(const struct ld_sequence_options *options,
                            Logitd__V1__Parameters *parameters, struct ld_arena *arena) {
    parameters->min_tokens = options->min_tokens;
    if (options->max_tokens != 0) {
        parameters->max_tokens_option_case = LOGITD__V1__PARAMETERS__MAX_TOKENS_OPTION_MAX_TOKENS;
        parameters->max_tokens = options->max_tokens;
    }
    parameters->ignore_eos = options->ignore_eos;
    parameters->must_finish = options->must_finish;
    parameters->stop_token_ids = (int32_t *)options->stop_tokens.ids;
    parameters->n_stop_token_ids = options->stop_tokens.count;
    return encode_strings(options->stop_strings, options->stop_string_count, &parameters->stop,
                          &parameters->n_stop, arena);
}

static bool encode_beams(const struct ld_beam_options *given, Logitd__V1__Open *open,
                         struct ld_arena *arena) {
    static const Logitd__V1__EarlyStopping rules[] = {
        [LD_STOP_UNLIKELY] = LOGITD__V1__EARLY_STOPPING__EARLY_STOPPING_UNLIKELY,
        [LD_STOP_AT_ONCE] = LOGITD__V1__EARLY_STOPPING__EARLY_STOPPING_AT_ONCE,
        [LD_STOP_NEVER] = LOGITD__V1__EARLY_STOPPING__EARLY_STOPPING_NEVER,
    };
    if (given == NULL) {
        return true;
    }
    Logitd__V1__BeamSearch *search = open->beam_search = NEW(arena, BeamSearch, beam_search);
    if (search == NULL) {
        return false;
    }
    search->width = given->settings.width;
    search->length_penalty_option_case =
        LOGITD__V1__BEAM_SEARCH__LENGTH_PENALTY_OPTION_LENGTH_PENALTY;
    search->length_penalty = given->settings.length_penalty;
    search->early_stopping = rules[given->settings.early_stopping];
    if (given->settings.normalise_after_mask) {
        search->normalise = LOGITD__V1__NORMALISE__NORMALISE_AFTER_MASK;
    }
    return true;
}

bool ld_encode_open(const struct ld_sequence_options *options, Logitd__V1__Open *open,
                    struct ld_arena *arena) {
    open->prompt = (int32_t *)options->prompt.ids;
    open->n_prompt = options->prompt.count;
    Logitd__V1__Parameters *parameters = open->parameters = NEW(arena, Parameters, parameters);
    if (parameters == NULL) {
        return false;
    }
    encode_numbers(&options->parameters, parameters);
    return encode_logprobs(&options->parameters, parameters, arena) &&
           encode_biases(&options->parameters, parameters, arena) &&
           encode_breakers(options->dry_breakers, parameters, arena) &&
           encode_bans(options, parameters, arena) && encode_stopping(options, parameters, arena) &&
           encode_beams(options->beams, open, arena) &&
           ld_encode_constraint(options->source, &open->constraint, arena);
}
