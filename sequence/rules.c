#include "sequence/rules.h"

#include <stdlib.h>

#include "base/utf8.h"
#include "sequence/limits.h"

static bool take_parameters(struct ld_rules *rules, const struct ld_parameters *parameters,
                            struct ld_error *error) {
    uint32_t size = ld_vocabulary_size(rules->vocabulary);
    if (parameters->bias_count > size) {
        return LD_FAIL(error, LD_INVALID_ARGUMENT,
                       "logit_bias has %u entries for %u tokens; give each token at most once",
                       parameters->bias_count, size);
    }
    struct ld_bias *biases =
        ld_arena_copy(&rules->arena, parameters->biases, parameters->bias_count, sizeof *biases);
    const uint32_t *order =
        ld_arena_copy(&rules->arena, parameters->order, parameters->order_count, sizeof *order);
    if (biases == NULL || order == NULL) {
        return ld_out_of_memory(error);
    }
    qsort(biases, parameters->bias_count, sizeof *biases, ld_tokens_compare);
    rules->parameters = *parameters;
    rules->parameters.biases = biases;
    rules->parameters.order = order;
    char message[LD_MESSAGE_SIZE];
    return ld_parameters_check(&rules->parameters, size, message, sizeof message) ||
           LD_FAIL(error, LD_INVALID_ARGUMENT, "%s", message);
}

static bool take_logprob_tokens(struct ld_rules *rules, struct ld_error *error) {
    struct ld_parameters *parameters = &rules->parameters;
    struct ld_token_list tokens = {parameters->logprob_tokens, parameters->logprob_token_count};
    if (!ld_tokens_check(tokens, LD_MAX_LOGPROB_TOKENS, "logprob_token_ids", rules->vocabulary,
                         error)) {
        return false;
    }
    parameters->logprob_tokens =
        ld_arena_copy(&rules->arena, tokens.ids, tokens.count, sizeof *tokens.ids);
    return parameters->logprob_tokens != NULL || ld_out_of_memory(error);
}

static bool take_breakers(struct ld_rules *rules, const struct ld_strings *strings,
                          struct ld_error *error) {
    return rules->parameters.dry_multiplier == 0 ||
           ld_breaker_set_init(&rules->dry_breakers, strings, rules->vocabulary, &rules->arena,
                               error);
}

static bool take_lengths(struct ld_rules *rules, const struct ld_sequence_options *options,
                         struct ld_error *error) {
    rules->min_tokens = options->min_tokens;
    rules->max_tokens = options->max_tokens;
    return options->max_tokens == 0 || options->min_tokens <= options->max_tokens ||
           LD_FAIL(error, LD_INVALID_ARGUMENT,
                   "min_tokens is %u; it must be at most max_tokens, which is %u",
                   options->min_tokens, options->max_tokens);
}

static bool take_allow_list(struct ld_rules *rules, const struct ld_token_list *tokens,
                            struct ld_error *error) {
    if (tokens == NULL) {
        return true;
    }
    if (!ld_tokens_check(*tokens, LD_MAX_VOCABULARY_SIZE, "allowed_token_ids", rules->vocabulary,
                         error)) {
        return false;
    }
    if (!ld_tokens_union(*tokens, (struct ld_token_list){0}, rules->vocabulary, &rules->arena,
                         &rules->allow_list)) {
        return ld_out_of_memory(error);
    }
    return rules->allow_list.count > 0 ||
           LD_FAIL(error, LD_INVALID_ARGUMENT,
                   "allowed_token_ids is empty or all padding; name a token, or leave it unset");
}

static bool take_end_tokens(struct ld_rules *rules, const struct ld_sequence_options *options,
                            struct ld_error *error) {
    const struct ld_vocabulary *vocabulary = rules->vocabulary;
    struct ld_token_list stops = options->stop_tokens;
    if (!ld_tokens_check(stops, LD_MAX_STOP_TOKENS, "stop_token_ids", vocabulary, error)) {
        return false;
    }
    struct ld_token_list own = ld_vocabulary_end_tokens(vocabulary);
    bool disarmed = options->ignore_eos && options->source == NULL && options->catalog == NULL;
    rules->end_tokens = own;
    if (stops.count > 0 &&
        !ld_tokens_union(stops, own, vocabulary, &rules->arena, &rules->end_tokens)) {
        return ld_out_of_memory(error);
    }
    rules->stopping_tokens = rules->end_tokens;
    return !disarmed ||
           ld_tokens_union(stops, (struct ld_token_list){0}, vocabulary, &rules->arena,
                           &rules->stopping_tokens) ||
           ld_out_of_memory(error);
}

static bool check_stop_string(struct ld_bytes string, size_t index, struct ld_error *error) {
    if (string.size > LD_MAX_STOP_STRING_SIZE) {
        return LD_FAIL(error, LD_LIMIT_EXCEEDED, "stop[%zu] has %zu bytes; the limit is %u", index,
                       string.size, LD_MAX_STOP_STRING_SIZE);
    }
    return (string.size > 0 && ld_utf8_valid_prefix(string) == string.size) ||
           LD_FAIL(error, LD_INVALID_ARGUMENT,
                   "stop[%zu] is %s; a stop string is UTF-8 and not empty", index,
                   ld_quote(string).text);
}

static bool take_stop_strings(struct ld_rules *rules, const struct ld_bytes *strings, size_t count,
                              struct ld_error *error) {
    if (count == 0) {
        return true;
    }
    if (!ld_vocabulary_has_text(rules->vocabulary)) {
        return LD_FAIL(error, LD_INVALID_ARGUMENT,
                       "stop needs a vocabulary with text; use stop_token_ids with this one");
    }
    if (count > LD_MAX_STOP_STRINGS) {
        return LD_FAIL(error, LD_LIMIT_EXCEEDED, "stop has %zu strings; the limit is %u", count,
                       LD_MAX_STOP_STRINGS);
    }
    for (size_t i = 0; i < count; i++) {
        if (!check_stop_string(strings[i], i, error)) {
            return false;
        }
    }
    rules->stop_strings = ld_search_new(strings, count);
    return rules->stop_strings != NULL || ld_out_of_memory(error);
}

static bool take_max_wanted(struct ld_rules *rules, uint32_t max_wanted, struct ld_error *error) {
    rules->max_wanted = max_wanted;
    return max_wanted <= LD_MAX_WANTED_TOKENS ||
           LD_FAIL(error, LD_LIMIT_EXCEEDED, "max_wanted_tokens is %u; the limit is %u", max_wanted,
                   LD_MAX_WANTED_TOKENS);
}

static bool take_catalog(struct ld_rules *rules, const struct ld_sequence_options *options,
                         struct ld_error *error) {
    return options->catalog == NULL ||
           (ld_catalog_check_vocabulary(options->catalog, rules->vocabulary, rules->end_tokens,
                                        error) &&
            ld_selection_init(&rules->selection, options->catalog, &options->item_filter, error));
}

static bool compile(struct ld_rules *rules, const struct ld_sequence_options *options,
                    struct ld_compiler *compiler, const atomic_bool *cancelled,
                    struct ld_error *error) {
    if (options->banned_string_count > 0) {
        struct ld_constraint_source source = {.language = {
                                                  .kind = LD_LANGUAGE_WITHOUT,
                                                  .strings = options->banned_strings,
                                                  .string_count = options->banned_string_count,
                                              }};
        rules->banned_strings = ld_compile(compiler, rules->vocabulary, &source, cancelled, error);
        if (rules->banned_strings == NULL) {
            ld_error_prefix(error, "banned_strings");
            return false;
        }
    }
    if (options->source != NULL) {
        rules->constraint =
            ld_compile(compiler, rules->vocabulary, options->source, cancelled, error);
        return rules->constraint != NULL;
    }
    return true;
}

struct ld_rules *ld_rules_new(const struct ld_sequence_options *options,
                              struct ld_compiler *compiler, const atomic_bool *cancelled,
                              struct ld_error *error) {
    struct ld_rules *rules = calloc(1, sizeof *rules);
    if (rules == NULL) {
        ld_out_of_memory(error);
        return NULL;
    }
    atomic_init(&rules->references, 1);
    rules->vocabulary = ld_vocabulary_retain(options->vocabulary);
    if (ld_tokens_check(options->prompt, LD_MAX_HISTORY, "prompt", rules->vocabulary, error) &&
        take_parameters(rules, &options->parameters, error) && take_logprob_tokens(rules, error) &&
        take_breakers(rules, options->dry_breakers, error) && take_lengths(rules, options, error) &&
        take_max_wanted(rules, options->max_wanted, error) &&
        take_allow_list(rules, options->allowed_tokens, error) &&
        take_end_tokens(rules, options, error) && take_catalog(rules, options, error) &&
        take_stop_strings(rules, options->stop_strings, options->stop_string_count, error) &&
        ld_bad_words_build(&rules->bad_words, options->bad_words, options->bad_word_count,
                           rules->vocabulary, &rules->arena, error) &&
        compile(rules, options, compiler, cancelled, error)) {
        return rules;
    }
    ld_rules_release(rules);
    return NULL;
}

struct ld_rules *ld_rules_retain(struct ld_rules *rules) {
    atomic_fetch_add(&rules->references, 1);
    return rules;
}

void ld_rules_release(struct ld_rules *rules) {
    if (atomic_fetch_sub(&rules->references, 1) > 1) {
        return;
    }
    ld_selection_free(&rules->selection);
    ld_constraint_release(rules->constraint);
    ld_constraint_release(rules->banned_strings);
    if (rules->stop_strings != NULL) {
        ld_search_free(rules->stop_strings);
    }
    ld_breaker_set_free(&rules->dry_breakers);
    ld_vocabulary_release(rules->vocabulary);
    ld_arena_free(&rules->arena);
    free(rules);
}
