#include "cli/load/mix.h"

#include <fcntl.h>

#include "base/file.h"
#include "cli/load/random.h"
#include "cli/values.h"

enum {
    MAX_COUNT = 1 << 20, /* of any whole number in a case */
    MAX_FILE_SIZE = 64 << 20,
    LARGEST_BIAS = 5,
};

static const char record_schema[] =
    "{\"type\":\"object\",\"additionalProperties\":false,\"required\":[\"name\",\"age\",\"tags\"],"
    "\"properties\":{\"name\":{\"type\":\"string\",\"maxLength\":60},"
    "\"age\":{\"type\":\"integer\",\"minimum\":0,\"maximum\":130},"
    "\"role\":{\"enum\":[\"owner\",\"member\",\"guest\"]},"
    "\"tags\":{\"type\":\"array\",\"maxItems\":8,"
    "\"items\":{\"type\":\"string\",\"maxLength\":24}}}}";

static const char sum_grammar[] = "root ::= term ((\" + \" | \" * \") term)* \";\"\n"
                                  "term ::= [a-z]+ | [0-9]+ | \"(\" term \" + \" term \")\"\n";

#define NUCLEUS "temperature=0.8,top_k=40,top_p=0.9"

static const struct preset {
    const char *name;
    const char *settings;
    const char *schema;
    const char *grammar;
} presets[] = {
    {"chat", .settings =
                 NUCLEUS ",repetition_penalty=1.1,frequency_penalty=0.2,presence_penalty=0.2,"
                         "logprobs=5,prompt=1000,biases=10"},
    {"greedy", .settings = "temperature=0"},
    {"plain", .settings = "temperature=1"},
    {"top_k", .settings = "top_k=50,top_p=0.9"},
    {"top_p", .settings = "top_p=0.95"},
    {"min_p", .settings = "min_p=0.05"},
    {"json", NUCLEUS, .schema = record_schema},
    {"grammar", NUCLEUS, .grammar = sum_grammar},
    {"regex", .settings = NUCLEUS ",regex=[a-z]{3,20}@[a-z]{3,20}\\.(com|org)"},
};

/* Those before WEIGHT are real numbers, and those from SCHEMA on are constraints. */
enum key {
    TEMPERATURE,
    TOP_P,
    MIN_P,
    REPETITION,
    FREQUENCY,
    PRESENCE,
    WEIGHT,
    TOP_K,
    LOGPROBS,
    PROMPT,
    BIASES,
    SCHEMA,
    GRAMMAR,
    REGEX
};

static const char *const key_names[] = {"temperature",
                                        "top_p",
                                        "min_p",
                                        "repetition_penalty",
                                        "frequency_penalty",
                                        "presence_penalty",
                                        "weight",
                                        "top_k",
                                        "logprobs",
                                        "prompt",
                                        "biases",
                                        "schema",
                                        "grammar",
                                        "regex"};

static bool set_real(logitd_options *options, enum key key, const char *value,
                     struct ld_error *error) {
    double *fields[] = {&options->temperature,
                        &options->top_p,
                        &options->min_p,
                        &options->repetition_penalty,
                        &options->frequency_penalty,
                        &options->presence_penalty};
    return ld_parse_real(value, -MAX_COUNT, MAX_COUNT, fields[key], error);
}

static bool set_count(struct ld_case *kind, enum key key, const char *value,
                      struct ld_error *error) {
    bool off = (key == TOP_K || key == LOGPROBS) && strcmp(value, "-1") == 0;
    uint64_t number = 0;
    if (!off && !ld_parse_number(value, key == WEIGHT, MAX_COUNT, &number, error)) {
        return false;
    }
    int32_t count = off ? -1 : (int32_t)number;
    if (key == WEIGHT) {
        kind->weight = (uint32_t)count;
    } else if (key == TOP_K) {
        kind->options.top_k = count;
    } else if (key == LOGPROBS) {
        kind->options.logprobs = count;
    } else if (key == PROMPT) {
        kind->prompt_length = (uint32_t)count;
    } else {
        kind->bias_count = (uint32_t)count;
    }
    return true;
}

/* Replaces any constraint that the case has. The text must last. */
static void constrain(struct ld_case *kind, enum key key, logitd_text text) {
    logitd_constraint *constraint = kind->constraint;
    logitd_text *fields[] = {&constraint->json_schema, &constraint->grammar, &constraint->regex};
    *constraint = logitd_constraint_default();
    *fields[key - SCHEMA] = text;
    kind->options.constraint = constraint;
}

static bool constrain_by_file(struct ld_case *kind, enum key key, const char *path,
                              struct ld_arena *arena, struct ld_error *error) {
    ld_buffer file = {0};
    bool read = ld_file_read(AT_FDCWD, path, MAX_FILE_SIZE, &file, error);
    logitd_text text = {read ? ld_arena_copy(arena, file.items, file.count, 1) : NULL, file.count};
    free(file.items);
    constrain(kind, key, text);
    return read && (text.data != NULL || ld_out_of_memory(error));
}

/* Takes one KEY=VALUE off `*rest`. A pattern may hold commas, so it takes all that is left. */
static bool take_setting(struct ld_case *kind, char **rest, struct ld_arena *arena,
                         struct ld_error *error) {
    const char *name = strsep(rest, "=");
    size_t key;
    bool taken = ld_parse_word(name, key_names, LD_COUNT_OF(key_names), &key, error) &&
                 (*rest != NULL || LD_FAIL(error, LD_INVALID_ARGUMENT, "expected KEY=VALUE"));
    if (taken && key == REGEX) {
        constrain(kind, REGEX, logitd_text_of(strsep(rest, "")));
    } else if (taken) {
        const char *value = strsep(rest, ",");
        taken = key < WEIGHT   ? set_real(&kind->options, key, value, error)
                : key < SCHEMA ? set_count(kind, key, value, error)
                               : constrain_by_file(kind, key, value, arena, error);
    }
    if (!taken) {
        ld_error_prefix(error, "%s", ld_quote(ld_bytes_of(name)).text);
    }
    return taken;
}

static bool take_settings(struct ld_case *kind, const char *text, struct ld_arena *arena,
                          struct ld_error *error) {
    char *rest = ld_arena_copy(arena, text, strlen(text) + 1, 1);
    bool taken = rest != NULL || ld_out_of_memory(error);
    while (taken && rest != NULL) {
        taken = take_setting(kind, &rest, arena, error);
    }
    return taken;
}

static bool take_preset(struct ld_case *kind, const char *name, struct ld_arena *arena,
                        struct ld_error *error) {
    const char *names[LD_COUNT_OF(presets)];
    for (size_t i = 0; i < LD_COUNT_OF(presets); i++) {
        names[i] = presets[i].name;
    }
    size_t index;
    if (!ld_parse_word(name, names, LD_COUNT_OF(names), &index, error)) {
        return false;
    }
    const struct preset *preset = &presets[index];
    if (preset->schema != NULL) {
        constrain(kind, SCHEMA, logitd_text_of(preset->schema));
    } else if (preset->grammar != NULL) {
        constrain(kind, GRAMMAR, logitd_text_of(preset->grammar));
    }
    return take_settings(kind, preset->settings, arena, error);
}

bool ld_mix_add(struct ld_mix *mix, const char *text, struct ld_error *error) {
    if (mix->count == LD_MAX_CASES) {
        return LD_FAIL(error, LD_LIMIT_EXCEEDED, "the limit is %d cases", LD_MAX_CASES);
    }
    struct ld_case *kind = &mix->cases[mix->count++];
    *kind = (struct ld_case){.text = text,
                             .weight = 1,
                             .options = logitd_options_default(),
                             .constraint = LD_ARENA_NEW(&mix->arena, logitd_constraint, 1)};
    char *rest = ld_arena_copy(&mix->arena, text, strlen(text) + 1, 1);
    if (rest == NULL || kind->constraint == NULL) {
        return ld_out_of_memory(error);
    }
    const char *name = strsep(&rest, ",");
    bool added = take_preset(kind, name, &mix->arena, error) &&
                 (rest == NULL || take_settings(kind, rest, &mix->arena, error));
    mix->total_weight += kind->weight;
    return added;
}

static bool draw_tokens(struct ld_case *kind, uint32_t size, uint64_t *random,
                        struct ld_arena *arena, struct ld_error *error) {
    uint32_t bias_count = kind->bias_count < size ? kind->bias_count : size;
    logitd_token *prompt = LD_ARENA_NEW(arena, logitd_token, kind->prompt_length);
    logitd_bias *biases = LD_ARENA_NEW(arena, logitd_bias, bias_count);
    if (prompt == NULL || biases == NULL) {
        return ld_out_of_memory(error);
    }
    for (uint32_t i = 0; i < kind->prompt_length; i++) {
        prompt[i] = (logitd_token)ld_load_random_below(random, size);
    }
    /* One in each stretch of the vocabulary, so that none repeats. */
    for (uint32_t i = 0; i < bias_count; i++) {
        uint32_t stretch = size / bias_count;
        biases[i].token = (logitd_token)(i * stretch + ld_load_random_below(random, stretch));
        biases[i].value = LARGEST_BIAS * ld_load_random_signed(random);
    }
    kind->options.prompt = (logitd_tokens){prompt, kind->prompt_length};
    kind->options.logit_bias = biases;
    kind->options.logit_bias_count = bias_count;
    return true;
}

static bool try_case(const struct ld_case *kind, logitd_vocabulary *vocabulary,
                     struct ld_error *error) {
    logitd_error cause;
    logitd_sampler *sampler = logitd_sampler_new(&cause);
    bool opened =
        sampler != NULL && logitd_open(sampler, vocabulary, &kind->options, &cause) != NULL;
    logitd_sampler_free(sampler);
    return opened || LD_FAIL(error, LD_INVALID_ARGUMENT, "--mix %s: %s",
                             ld_quote(ld_bytes_of(kind->text)).text, cause.message);
}

bool ld_mix_finish(struct ld_mix *mix, logitd_vocabulary *vocabulary, uint64_t seed,
                   struct ld_error *error) {
    uint32_t size = (uint32_t)logitd_vocabulary_size(vocabulary);
    for (size_t i = 0; i < mix->count; i++) {
        if (!draw_tokens(&mix->cases[i], size, &seed, &mix->arena, error) ||
            !try_case(&mix->cases[i], vocabulary, error)) {
            return false;
        }
    }
    return true;
}

const struct ld_case *ld_mix_case(const struct ld_mix *mix, uint64_t seed) {
    const struct ld_case *kind = mix->cases;
    for (uint32_t lot = ld_load_random_below(&seed, mix->total_weight); lot >= kind->weight;) {
        lot -= kind++->weight;
    }
    return kind;
}

logitd_options ld_mix_options(const struct ld_mix *mix, uint64_t seed) {
    logitd_options options = ld_mix_case(mix, seed)->options;
    uint64_t random = ~seed;
    options.seed = seed;
    options.max_tokens = 1 + ld_load_random_below(&random, 2 * mix->mean_length - 1);
    return options;
}
