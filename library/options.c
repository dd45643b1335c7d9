#include "library/options.h"

#include <errno.h>
#include <inttypes.h>
#include <unistd.h>

#include "base/array.h"

static bool take_seed(const logitd_options *options, uint64_t *seed, struct ld_error *error) {
    if (options->exact_seed != NULL) {
        *seed = *options->exact_seed;
        return options->seed == LOGITD_ANY_SEED ||
               LD_FAIL(error, LD_INVALID_ARGUMENT, "give seed or exact_seed, not both");
    }
    *seed = options->seed;
    return *seed != LOGITD_ANY_SEED || getentropy(seed, sizeof *seed) == 0 ||
           LD_FAIL(error, LD_UNSUPPORTED, "cannot pick a seed, so give one: %s", strerror(errno));
}

static bool take_logprobs(const logitd_options *options, struct ld_parameters *parameters,
                          struct ld_error *error) {
    static const enum ld_logprobs_at points[] = {
        [LOGITD_LOGPROBS_AT_RAW] = LD_LOGPROBS_RAW,
        [LOGITD_LOGPROBS_AT_ADJUSTED] = LD_LOGPROBS_ADJUSTED,
        [LOGITD_LOGPROBS_AT_FINAL] = LD_LOGPROBS_FINAL,
    };
    if ((size_t)options->logprobs_at >= LD_COUNT_OF(points)) {
        return LD_FAIL(error, LD_INVALID_ARGUMENT,
                       "logprobs_at is %d; it must be LOGITD_LOGPROBS_AT_RAW, _ADJUSTED or _FINAL",
                       (int)options->logprobs_at);
    }
    if (options->logprobs < -1 || options->logprobs > LD_MAX_TOP_LOGPROBS) {
        return LD_FAIL(error, LD_INVALID_ARGUMENT,
                       "logprobs is %" PRId64 "; it must be from 0 to %d, or -1 for none",
                       options->logprobs, LD_MAX_TOP_LOGPROBS);
    }
    if (options->logprobs >= 0) {
        parameters->logprobs_at = points[options->logprobs_at];
        parameters->top_logprobs = (uint32_t)options->logprobs;
    }
    return true;
}

static bool take_biases(const logitd_options *options, struct ld_parameters *parameters,
                        struct ld_arena *arena, struct ld_error *error) {
    size_t count = options->logit_bias_count;
    if (!ld_check_list(options->logit_bias, count, "logit_bias", error)) {
        return false;
    }
    if (count > LD_MAX_VOCABULARY_SIZE) {
        return LD_FAIL(error, LD_INVALID_ARGUMENT,
                       "logit_bias has %zu entries; give each token at most once", count);
    }
    struct ld_bias *biases = LD_ARENA_NEW(arena, struct ld_bias, count);
    if (biases == NULL) {
        return ld_out_of_memory(error);
    }
    for (size_t i = 0; i < count; i++) {
        biases[i].token = (uint32_t)options->logit_bias[i].token;
        biases[i].value = options->logit_bias[i].value;
    }
    parameters->biases = biases;
    parameters->bias_count = (uint32_t)count;
    return true;
}

static bool take_order(const logitd_options *options, struct ld_parameters *parameters,
                       struct ld_error *error) {
    _Static_assert(sizeof(logitd_stage) == sizeof(uint32_t), "the list is borrowed");
    parameters->preset = (enum ld_preset)options->preset;
    parameters->order = (const uint32_t *)options->order;
    parameters->order_count = (uint32_t)options->order_count;
    return ld_check_list(options->order, options->order_count, "order", error) &&
           (options->order_count <= LD_STAGE_COUNT ||
            LD_FAIL(error, LD_INVALID_ARGUMENT, "order has %zu entries; name each stage once",
                    options->order_count));
}

static bool take_logprob_tokens(logitd_tokens given, struct ld_parameters *parameters,
                                struct ld_error *error) {
    struct ld_token_list tokens;
    if (!ld_take_tokens(given, "logprob_token_ids", &tokens, error)) {
        return false;
    }
    parameters->logprob_tokens = tokens.ids;
    parameters->logprob_token_count = (uint32_t)tokens.count;
    return tokens.count <= LD_MAX_LOGPROB_TOKENS ||
           LD_FAIL(error, LD_LIMIT_EXCEEDED, "logprob_token_ids has %zu tokens; the limit is %d",
                   tokens.count, LD_MAX_LOGPROB_TOKENS);
}

static bool take_breakers(logitd_texts given, struct ld_sequence_options *taken,
                          struct ld_arena *arena, struct ld_error *error) {
    if (given.items == NULL && given.count == 0) {
        return true;
    }
    struct ld_breaker_strings *strings = LD_ARENA_NEW(arena, struct ld_breaker_strings, 1);
    if (strings == NULL) {
        return ld_out_of_memory(error);
    }
    strings->count = given.count;
    taken->dry_breakers = strings;
    return ld_take_texts(given, "dry_sequence_breakers", &strings->items, arena, error);
}

static bool take_parameters(const logitd_options *options, struct ld_parameters *parameters,
                            struct ld_arena *arena, struct ld_error *error) {
    *parameters = ld_parameters_default();
#define TAKE(name) parameters->name = options->name;
    LD_PLAIN_SETTINGS(TAKE)
    LD_OPTIONAL_SETTINGS(TAKE)
    return take_seed(options, &parameters->seed, error) &&
           take_logprobs(options, parameters, error) && take_order(options, parameters, error) &&
           take_logprob_tokens(options->logprob_token_ids, parameters, error) &&
           take_biases(options, parameters, arena, error);
}

static bool take_lists(const logitd_tokens *lists, size_t count, const char *name,
                       const struct ld_token_list **taken, struct ld_arena *arena,
                       struct ld_error *error) {
    if (!ld_check_list(lists, count, name, error)) {
        return false;
    }
    struct ld_token_list *items = LD_ARENA_NEW(arena, struct ld_token_list, count);
    if (items == NULL) {
        return ld_out_of_memory(error);
    }
    for (size_t i = 0; i < count; i++) {
        if (!ld_take_tokens(lists[i], name, &items[i], error)) {
            return false;
        }
    }
    *taken = items;
    return true;
}

static bool take_bans(const logitd_options *options, struct ld_sequence_options *taken,
                      struct ld_arena *arena, struct ld_error *error) {
    const logitd_tokens *allowed = &options->allowed_token_ids;
    taken->bad_word_count = options->bad_words_count;
    taken->banned_string_count = options->banned_strings.count;
    return take_lists(options->bad_words_ids, options->bad_words_count, "bad_words_ids",
                      &taken->bad_words, arena, error) &&
           ld_take_texts(options->banned_strings, "banned_strings", &taken->banned_strings, arena,
                         error) &&
           ((allowed->items == NULL && allowed->count == 0) ||
            take_lists(allowed, 1, "allowed_token_ids", &taken->allowed_tokens, arena, error));
}

static bool take_stopping(const logitd_options *options, struct ld_sequence_options *taken,
                          struct ld_arena *arena, struct ld_error *error) {
    taken->min_tokens = options->min_tokens;
    taken->max_tokens = options->max_tokens;
    taken->ignore_eos = options->ignore_eos;
    taken->must_finish = options->must_finish != 0;
    taken->stop_string_count = options->stop.count;
    return ld_take_texts(options->stop, "stop", &taken->stop_strings, arena, error) &&
           ld_take_tokens(options->stop_token_ids, "stop_token_ids", &taken->stop_tokens, error);
}

static bool take_source(const logitd_constraint *constraint, struct ld_sequence_options *taken,
                        struct ld_arena *arena, struct ld_error *error) {
    if (constraint == NULL) {
        return true;
    }
    struct ld_constraint_source *source = LD_ARENA_NEW(arena, struct ld_constraint_source, 1);
    taken->source = source;
    return (source != NULL || ld_out_of_memory(error)) &&
           ld_take_constraint(constraint, source, arena, error);
}

bool ld_take_options(const logitd_options *given, struct ld_sequence_options *taken,
                     logitd_catalog **catalog, struct ld_arena *arena, struct ld_error *error) {
    logitd_options options = logitd_options_default();
    *taken = (struct ld_sequence_options){0};
    if (!ld_take_struct(given, &options, "logitd_options", error)) {
        return false;
    }
    *catalog = options.catalog;
    return ld_take_tokens(options.prompt, "prompt", &taken->prompt, error) &&
           take_parameters(&options, &taken->parameters, arena, error) &&
           take_breakers(options.dry_sequence_breakers, taken, arena, error) &&
           take_bans(&options, taken, arena, error) &&
           take_stopping(&options, taken, arena, error) &&
           ld_take_catalog(&options, taken, arena, error) &&
           take_source(options.constraint, taken, arena, error);
}
