#include "sequence/rules.h"

#include <stdlib.h>

#include "base/utf8.h"
#include "sequence/limits.h"

/* About what a sequence takes outside its rules and its output, with its place in a service. */
#define SEQUENCE_OVERHEAD 1536

typedef bool build_part(struct ld_rule_part *part, const struct ld_rules *rules,
                        const struct ld_sequence_options *options, struct ld_error *error);

/* Finds a part in the account, or builds it. `content` must stand for all that `build` reads,
 * except the vocabulary. */
static bool take_part(struct ld_rules *rules, enum ld_rule_part_kind kind, struct ld_key content,
                      build_part *build, const struct ld_sequence_options *options,
                      struct ld_error *error) {
    struct ld_key key =
        ld_key_with_bytes(ld_key_with(content, kind), ld_vocabulary_hash(options->vocabulary),
                          LD_VOCABULARY_HASH_SIZE);
    rules->parts[kind] = ld_rule_part_find(rules->account, key);
    if (rules->parts[kind] != NULL) {
        return true;
    }
    struct ld_rule_part *part = ld_rule_part_new();
    if (part == NULL) {
        return ld_out_of_memory(error);
    }
    if (!build(part, rules, options, error)) {
        ld_rule_part_release(part);
        return false;
    }
    rules->parts[kind] = ld_rule_part_share(rules->account, key, part);
    return rules->parts[kind] != NULL || ld_out_of_memory(error);
}

static struct ld_key with_tokens(struct ld_key key, struct ld_token_list tokens) {
    return ld_key_with_bytes(key, tokens.ids, tokens.count * sizeof *tokens.ids);
}

static const struct ld_key no_content;

static bool hold_vocabulary(struct ld_rule_part *part, const struct ld_rules *rules,
                            const struct ld_sequence_options *options, struct ld_error *error) {
    (void)rules;
    (void)error;
    part->vocabulary = ld_vocabulary_retain(options->vocabulary);
    part->other_memory = ld_vocabulary_memory(options->vocabulary);
    return true;
}

/* A bare size comes with the open, and takes a byte for each id. */
static bool take_vocabulary(struct ld_rules *rules, const struct ld_sequence_options *options,
                            struct ld_error *error) {
    bool bare = !ld_vocabulary_has_text(options->vocabulary);
    if (bare &&
        !take_part(rules, LD_RULE_VOCABULARY, no_content, hold_vocabulary, options, error)) {
        return false;
    }
    rules->vocabulary = ld_vocabulary_retain(bare ? rules->parts[LD_RULE_VOCABULARY]->vocabulary
                                                  : options->vocabulary);
    return true;
}

static bool sort_biases(struct ld_rule_part *part, const struct ld_rules *rules,
                        const struct ld_sequence_options *options, struct ld_error *error) {
    (void)rules;
    const struct ld_parameters *given = &options->parameters;
    struct ld_bias *biases =
        ld_arena_copy(&part->arena, given->biases, given->bias_count, sizeof *biases);
    if (biases == NULL) {
        return ld_out_of_memory(error);
    }
    qsort(biases, given->bias_count, sizeof *biases, ld_tokens_compare);
    part->biases = biases;
    return true;
}

static bool take_biases(struct ld_rules *rules, const struct ld_sequence_options *options,
                        struct ld_error *error) {
    const struct ld_parameters *given = &options->parameters;
    uint32_t size = ld_vocabulary_size(rules->vocabulary);
    if (given->bias_count > size) {
        return LD_FAIL(error, LD_INVALID_ARGUMENT,
                       "logit_bias has %u entries for %u tokens; give each token at most once",
                       given->bias_count, size);
    }
    if (given->bias_count == 0) {
        static const struct ld_bias none[1];
        rules->parameters.biases = none;
        return true;
    }
    struct ld_key content = ld_key_of(given->biases, given->bias_count * sizeof *given->biases);
    if (!take_part(rules, LD_RULE_BIASES, content, sort_biases, options, error)) {
        return false;
    }
    rules->parameters.biases = rules->parts[LD_RULE_BIASES]->biases;
    return true;
}

static bool take_parameters(struct ld_rules *rules, const struct ld_sequence_options *options,
                            struct ld_error *error) {
    struct ld_parameters *parameters = &rules->parameters;
    *parameters = options->parameters;
    parameters->order = ld_arena_copy(&rules->arena, parameters->order, parameters->order_count,
                                      sizeof *parameters->order);
    char message[LD_MESSAGE_SIZE];
    return (parameters->order != NULL || ld_out_of_memory(error)) &&
           take_biases(rules, options, error) &&
           (ld_parameters_check(parameters, ld_vocabulary_size(rules->vocabulary), message,
                                sizeof message) ||
            LD_FAIL(error, LD_INVALID_ARGUMENT, "%s", message));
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

static bool build_breakers(struct ld_rule_part *part, const struct ld_rules *rules,
                           const struct ld_sequence_options *options, struct ld_error *error) {
    return ld_breakers_compile(&part->search, options->dry_breakers, rules->vocabulary,
                               &part->arena, error);
}

static bool take_breakers(struct ld_rules *rules, const struct ld_sequence_options *options,
                          struct ld_error *error) {
    if (rules->parameters.dry_multiplier == 0) {
        return true;
    }
    const struct ld_breaker_strings *strings = options->dry_breakers;
    struct ld_key content = strings == NULL
                                ? no_content
                                : ld_key_with_strings(no_content, strings->items, strings->count);
    if (!take_part(rules, LD_RULE_BREAKERS, content, build_breakers, options, error)) {
        return false;
    }
    rules->dry_breakers =
        (struct ld_breaker_set){rules->vocabulary, rules->parts[LD_RULE_BREAKERS]->search};
    return true;
}

static bool take_lengths(struct ld_rules *rules, const struct ld_sequence_options *options,
                         struct ld_error *error) {
    rules->min_tokens = options->min_tokens;
    rules->max_tokens = options->max_tokens;
    rules->must_finish = options->must_finish;
    if (options->must_finish && options->source == NULL && options->catalog == NULL) {
        return LD_FAIL(error, LD_INVALID_ARGUMENT,
                       "must_finish is set, but there is no constraint to finish; give one");
    }
    if (options->must_finish && options->max_tokens == 0) {
        return LD_FAIL(error, LD_INVALID_ARGUMENT,
                       "must_finish is set, but there is no max_tokens to finish within; give it");
    }
    return options->max_tokens == 0 || options->min_tokens <= options->max_tokens ||
           LD_FAIL(error, LD_INVALID_ARGUMENT,
                   "min_tokens is %u; it must be at most max_tokens, which is %u",
                   options->min_tokens, options->max_tokens);
}

static bool build_allow_list(struct ld_rule_part *part, const struct ld_rules *rules,
                             const struct ld_sequence_options *options, struct ld_error *error) {
    struct ld_token_list tokens = *options->allowed_tokens;
    if (!ld_tokens_check(tokens, LD_MAX_VOCABULARY_SIZE, "allowed_token_ids", rules->vocabulary,
                         error)) {
        return false;
    }
    if (!ld_tokens_union(tokens, (struct ld_token_list){0}, rules->vocabulary, &part->arena,
                         &part->tokens)) {
        return ld_out_of_memory(error);
    }
    return part->tokens.count > 0 ||
           LD_FAIL(error, LD_INVALID_ARGUMENT,
                   "allowed_token_ids is empty or all padding; name a token, or leave it unset");
}

static bool take_allow_list(struct ld_rules *rules, const struct ld_sequence_options *options,
                            struct ld_error *error) {
    if (options->allowed_tokens == NULL) {
        return true;
    }
    if (!take_part(rules, LD_RULE_ALLOW_LIST, with_tokens(no_content, *options->allowed_tokens),
                   build_allow_list, options, error)) {
        return false;
    }
    rules->allow_list = rules->parts[LD_RULE_ALLOW_LIST]->tokens;
    return true;
}

static bool build_end_tokens(struct ld_rule_part *part, const struct ld_rules *rules,
                             const struct ld_sequence_options *options, struct ld_error *error) {
    const struct ld_vocabulary *vocabulary = rules->vocabulary;
    struct ld_token_list stops = options->stop_tokens;
    return ld_tokens_check(stops, LD_MAX_STOP_TOKENS, "stop_token_ids", vocabulary, error) &&
           ((ld_tokens_union(stops, ld_vocabulary_end_tokens(vocabulary), vocabulary, &part->arena,
                             &part->tokens) &&
             ld_tokens_union(stops, (struct ld_token_list){0}, vocabulary, &part->arena,
                             &part->stop_tokens)) ||
            ld_out_of_memory(error));
}

static bool take_end_tokens(struct ld_rules *rules, const struct ld_sequence_options *options,
                            struct ld_error *error) {
    struct ld_token_list stops = {0};
    rules->end_tokens = ld_vocabulary_end_tokens(rules->vocabulary);
    if (options->stop_tokens.count > 0) {
        if (!take_part(rules, LD_RULE_END_TOKENS, with_tokens(no_content, options->stop_tokens),
                       build_end_tokens, options, error)) {
            return false;
        }
        rules->end_tokens = rules->parts[LD_RULE_END_TOKENS]->tokens;
        stops = rules->parts[LD_RULE_END_TOKENS]->stop_tokens;
    }
    bool disarmed = options->ignore_eos && options->source == NULL && options->catalog == NULL;
    rules->stopping_tokens = disarmed ? stops : rules->end_tokens;
    return true;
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

static bool build_stop_strings(struct ld_rule_part *part, const struct ld_rules *rules,
                               const struct ld_sequence_options *options, struct ld_error *error) {
    const struct ld_bytes *strings = options->stop_strings;
    size_t count = options->stop_string_count;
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
    part->search = ld_search_new(strings, count);
    return part->search != NULL || ld_out_of_memory(error);
}

static bool take_stop_strings(struct ld_rules *rules, const struct ld_sequence_options *options,
                              struct ld_error *error) {
    if (options->stop_string_count == 0) {
        return true;
    }
    struct ld_key content =
        ld_key_with_strings(no_content, options->stop_strings, options->stop_string_count);
    if (!take_part(rules, LD_RULE_STOP_STRINGS, content, build_stop_strings, options, error)) {
        return false;
    }
    rules->stop_strings = rules->parts[LD_RULE_STOP_STRINGS]->search;
    return true;
}

static bool build_bad_words(struct ld_rule_part *part, const struct ld_rules *rules,
                            const struct ld_sequence_options *options, struct ld_error *error) {
    return ld_bad_words_build(&part->bad_words, options->bad_words, options->bad_word_count,
                              rules->vocabulary, &part->arena, error);
}

static bool take_bad_words(struct ld_rules *rules, const struct ld_sequence_options *options,
                           struct ld_error *error) {
    if (options->bad_word_count == 0) {
        return true;
    }
    struct ld_key content = no_content;
    for (size_t i = 0; i < options->bad_word_count; i++) {
        content = with_tokens(content, options->bad_words[i]);
    }
    if (!take_part(rules, LD_RULE_BAD_WORDS, content, build_bad_words, options, error)) {
        return false;
    }
    rules->bad_words = rules->parts[LD_RULE_BAD_WORDS]->bad_words;
    return true;
}

static bool take_max_wanted(struct ld_rules *rules, uint32_t max_wanted, struct ld_error *error) {
    rules->max_wanted = max_wanted;
    return max_wanted <= LD_MAX_WANTED_TOKENS ||
           LD_FAIL(error, LD_LIMIT_EXCEEDED, "max_wanted_tokens is %u; the limit is %u", max_wanted,
                   LD_MAX_WANTED_TOKENS);
}

static bool build_selection(struct ld_rule_part *part, const struct ld_rules *rules,
                            const struct ld_sequence_options *options, struct ld_error *error) {
    (void)rules;
    struct ld_selection *selection = &part->selection;
    bool built = ld_selection_init(selection, options->catalog, &options->item_filter, error);
    part->other_memory = ld_selection_memory(selection) +
                         (options->owns_catalog ? ld_catalog_facts(options->catalog)->memory : 0);
    return built;
}

static struct ld_key with_items(struct ld_key key, struct ld_item_list items) {
    key = ld_key_with_bytes(key, items.integers, items.integer_count * sizeof *items.integers);
    return ld_key_with_strings(key, items.strings, items.string_count);
}

static bool take_catalog(struct ld_rules *rules, const struct ld_sequence_options *options,
                         struct ld_error *error) {
    if (options->catalog == NULL) {
        return true;
    }
    const struct ld_item_filter *filter = &options->item_filter;
    struct ld_key content =
        ld_key_of(ld_catalog_facts(options->catalog)->hash, LD_CATALOG_HASH_SIZE);
    content = ld_key_with(content, options->owns_catalog);
    content = with_items(with_items(content, filter->excluded), filter->included);
    content = ld_key_with(content, filter->has_included);
    if (!ld_catalog_check_vocabulary(options->catalog, rules->vocabulary, rules->end_tokens,
                                     error) ||
        !take_part(rules, LD_RULE_SELECTION, content, build_selection, options, error)) {
        return false;
    }
    rules->selection = rules->parts[LD_RULE_SELECTION]->selection;
    return true;
}

/* The compiler shares constraints itself, so this part holds nothing but the charge. */
static bool charge_constraint(struct ld_rules *rules, enum ld_rule_part_kind kind,
                              const struct ld_constraint *constraint, struct ld_error *error) {
    if (constraint == NULL) {
        return true;
    }
    struct ld_rule_part *part = ld_rule_part_new();
    if (part != NULL) {
        part->other_memory = ld_constraint_memory(constraint);
        rules->parts[kind] = ld_rule_part_share(
            rules->account, ld_key_with(no_content, (uintptr_t)constraint), part);
    }
    return rules->parts[kind] != NULL || ld_out_of_memory(error);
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
    rules->account = options->account;
    if (take_vocabulary(rules, options, error) &&
        ld_tokens_check(options->prompt, LD_MAX_HISTORY, "prompt", rules->vocabulary, error) &&
        take_parameters(rules, options, error) && take_logprob_tokens(rules, error) &&
        take_breakers(rules, options, error) && take_lengths(rules, options, error) &&
        take_max_wanted(rules, options->max_wanted, error) &&
        take_allow_list(rules, options, error) && take_end_tokens(rules, options, error) &&
        take_catalog(rules, options, error) && take_stop_strings(rules, options, error) &&
        take_bad_words(rules, options, error) &&
        compile(rules, options, compiler, cancelled, error) &&
        charge_constraint(rules, LD_RULE_BANNED_STRINGS, rules->banned_strings, error) &&
        charge_constraint(rules, LD_RULE_CONSTRAINT, rules->constraint, error)) {
        /* A fork pays for rules of its own, since it has them once it is rebuilt. Beams never do.
         */
        rules->overhead =
            options->beams != NULL ? 0 : SEQUENCE_OVERHEAD + sizeof *rules + rules->arena.size;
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
    for (size_t kind = 0; kind < LD_RULE_PART_KINDS; kind++) {
        ld_rule_part_release(rules->parts[kind]);
    }
    ld_constraint_release(rules->constraint);
    ld_constraint_release(rules->banned_strings);
    ld_vocabulary_release(rules->vocabulary);
    ld_arena_free(&rules->arena);
    free(rules);
}
