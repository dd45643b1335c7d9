#include "mask/language.h"

#include "base/array.h"
#include "base/bitset.h"
#include "base/utf8.h"
#include "mask/arguments/input.h"
#include "mask/arguments/recogniser.h"
#include "mask/grammar/recogniser.h"
#include "mask/lark/lark.h"
#include "mask/regex/recogniser.h"
#include "mask/strings/choice.h"
#include "mask/strings/without.h"

bool ld_language_check_utf8(struct ld_bytes text, struct ld_error *error) {
    size_t valid = ld_utf8_valid_prefix(text);
    return valid == text.size || LD_FAIL(error, LD_INVALID_ARGUMENT, "%s is not UTF-8 at byte %zu",
                                         ld_quote(text).text, valid);
}

static struct ld_recogniser *compile_choice(const struct ld_language *language,
                                            struct ld_meter *meter) {
    if (language->string_count == 0) {
        ld_error_set(&meter->error, LD_INVALID_ARGUMENT, "a choice needs at least one string");
        return NULL;
    }
    for (size_t i = 0; i < language->string_count; i++) {
        if (!ld_language_check_utf8(language->strings[i], &meter->error)) {
            ld_error_prefix(&meter->error, "string %zu of the choice", i);
            return NULL;
        }
    }
    return ld_choice_new(language->strings, language->string_count, meter);
}

static struct ld_recogniser *compile_without(const struct ld_language *language,
                                             struct ld_meter *meter) {
    for (size_t i = 0; i < language->string_count; i++) {
        if (language->strings[i].size == 0) {
            ld_error_set(&meter->error, LD_INVALID_ARGUMENT,
                         "string %zu is empty, so every text would hold it", i);
            return NULL;
        }
    }
    return ld_without_new(language->strings, language->string_count, meter);
}

static struct ld_recogniser *compile_grammar(const struct ld_language *language,
                                             const struct ld_index *index, struct ld_meter *meter) {
    struct ld_recogniser *grammar = ld_grammar_recogniser_new(
        language->is_lark ? ld_lark_parse : ld_gbnf_parse, language->text, index, meter);
    return language->is_input ? ld_input_recogniser_new(grammar, language->json_style.arguments)
                              : grammar;
}

struct ld_recogniser *ld_language_compile(const struct ld_language *language,
                                          const struct ld_index *index, struct ld_meter *meter) {
    switch (language->kind) {
    case LD_LANGUAGE_ANY:
        return ld_without_new(NULL, 0, meter);
    case LD_LANGUAGE_WITHOUT:
        return compile_without(language, meter);
    case LD_LANGUAGE_CHOICE:
        return compile_choice(language, meter);
    case LD_LANGUAGE_REGEX:
        return ld_regex_recogniser_new(language->text, meter);
    case LD_LANGUAGE_GRAMMAR:
        return compile_grammar(language, index, meter);
    case LD_LANGUAGE_JSON_SCHEMA:
        return ld_arguments_recogniser_new(language, index, meter);
    case LD_LANGUAGE_TAGS:
    case LD_LANGUAGE_STRUCTURAL_TAG:
    case LD_LANGUAGE_COMPOSITION:
        break;
    }
    ld_error_set(&meter->error, LD_UNSUPPORTED, "this kind of constraint cannot be used here");
    return NULL;
}

/* How a JSON value starts tells how it can end. */
static struct ld_byte_set last_bytes_of_json(struct ld_recogniser *json) {
    static const struct {
        const char *first;
        const char *last;
    } values[] = {
        {"{", "}"},  {"[", "]"}, {"\"", "\""},
        {"tf", "e"}, {"n", "l"}, {"-0123456789", "0123456789"},
    };
    struct ld_byte_set first = ld_recogniser_next_bytes(json, json->start);
    struct ld_byte_set last = {0};
    for (size_t i = 0; i < LD_COUNT_OF(values); i++) {
        bool possible = false;
        for (const char *byte = values[i].first; *byte != '\0'; byte++) {
            possible = possible || ld_bitset_has(first.bits, (uint8_t)*byte);
        }
        for (const char *byte = values[i].last; possible && *byte != '\0'; byte++) {
            ld_bitset_add(last.bits, (uint8_t)*byte);
        }
    }
    return last;
}

struct ld_byte_set ld_language_last_bytes(const struct ld_language *language,
                                          struct ld_recogniser *recogniser) {
    if (language->kind == LD_LANGUAGE_JSON_SCHEMA &&
        language->json_style.arguments == LD_ARGUMENTS_JSON) {
        return last_bytes_of_json(recogniser);
    }
    struct ld_byte_set last = {0};
    if (language->is_input) {
        ld_bitset_add(last.bits, ld_input_last_byte(language->json_style.arguments));
    } else {
        memset(&last, 0xFF, sizeof last);
    }
    return last;
}
