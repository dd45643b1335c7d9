#include "tests/mask/json/samples.h"

struct json_text json_text(const char *text) {
    struct json_text result = {0};
    assert_true(strlen(text) < sizeof result.data);
    for (size_t i = 0; text[i] != '\0'; i++) {
        result.data[i] = (char)(text[i] == '\'' ? '"' : text[i]);
    }
    return result;
}

struct ld_constraint_source json_source(const struct json_text *schema,
                                        struct ld_json_style style) {
    struct ld_constraint_source source = source_of(LD_LANGUAGE_JSON_SCHEMA, schema->data);
    source.language.json_style = style;
    return source;
}

struct ld_matcher *json_matcher_after(const struct fixture *fixture, const char *schema,
                                      struct ld_json_style style, const char *text) {
    struct json_text schema_text = json_text(schema);
    struct ld_constraint_source source = json_source(&schema_text, style);
    struct ld_matcher *matcher = fixture_matcher(fixture, &source);
    if (!fixture_feed(fixture, matcher, ld_bytes_of(json_text(text).data))) {
        fail_msg("%s rejects %s", schema, text);
    }
    return matcher;
}

static void check_text(const struct fixture *fixture, struct ld_matcher *matcher,
                       const char *text) {
    size_t size = strcspn(text, "^~");
    const uint8_t *bytes = (const uint8_t *)text;
    for (size_t i = 0; i < size; i++) {
        assert_mask_is_exact(fixture, matcher);
        if (!mask_has(mask_of(matcher), bytes[i])) {
            fail_msg("%s is rejected at byte %zu", text, i);
        }
        assert_true(fixture_feed(fixture, matcher, (struct ld_bytes){bytes + i, 1}));
    }
    assert_mask_is_exact(fixture, matcher);
    if (text[size] == '^' && mask_has(mask_of(matcher), bytes[size + 1])) {
        fail_msg("%s is allowed past the mark", text);
    }
    if (text[size] != '^' && ld_matcher_is_match(matcher) != (text[size] == '\0')) {
        fail_msg("%s is wrongly %s", text, text[size] == '~' ? "a match" : "unfinished");
    }
}

void assert_json_texts(const struct fixture *fixture, const char *schema,
                       struct ld_json_style style, const char *const *texts) {
    for (; *texts != NULL; texts++) {
        struct ld_matcher *matcher = json_matcher_after(fixture, schema, style, "");
        check_text(fixture, matcher, json_text(*texts).data);
        ld_matcher_free(matcher);
    }
}
