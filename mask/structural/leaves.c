/* The formats that hold no other. */
#include <ctype.h>
#include <stdio.h>

#include "mask/arguments/styles.h"
#include "mask/calls.h"
#include "mask/structural/formats.h"

static struct ld_node named(struct ld_format_scope scope, struct ld_node node) {
    if (scope.part != NULL) {
        node.name = ld_bytes_of(scope.part);
        node.is_thought = ld_bytes_is(node.name, LD_NAME_OF_REASONING);
    }
    return node;
}

static uint32_t compose_leaf(struct ld_format_scope scope, struct ld_language language) {
    return ld_compose(scope.composer,
                      named(scope, (struct ld_node){LD_NODE_LANGUAGE, .language = language}));
}

uint32_t ld_read_const_string(struct ld_format_scope scope, const struct ld_tag_field *format) {
    return ld_compose_literal(scope.composer, ld_member_text(format, "value"));
}

static uint32_t compose_regex(struct ld_format_scope scope, struct ld_bytes pattern) {
    static const char dot_matches_all[] = "(?s)";
    size_t flag_size = sizeof dot_matches_all - 1;
    uint8_t *text = ld_composer_allocate(scope.composer, flag_size + pattern.size, 1);
    if (text == NULL) {
        return 0;
    }
    memcpy(text, dot_matches_all, flag_size);
    memcpy(text + flag_size, pattern.data, pattern.size);
    return compose_leaf(
        scope, (struct ld_language){LD_LANGUAGE_REGEX, .text = {text, flag_size + pattern.size}});
}

/* Where a pattern ends with a marker such as <\|sep\|>, and nothing before can change its meaning:
 * the word in it. Otherwise nothing. */
static struct ld_bytes word_of_last_marker(struct ld_bytes pattern) {
    size_t bar = 0;
    while (bar < pattern.size && !ld_byte_is_among(pattern.data[bar], "|($")) {
        bar++;
    }
    size_t end = bar + 1;
    while (end < pattern.size && (isalnum(pattern.data[end]) || pattern.data[end] == '_')) {
        end++;
    }
    bool is_marker = bar >= 2 && end + 3 == pattern.size &&
                     (bar == 2 || pattern.data[bar - 3] != '\\') &&
                     memcmp(pattern.data + bar - 2, "<\\|", 3) == 0 &&
                     memcmp(pattern.data + end, "\\|>", 3) == 0;
    return is_marker ? (struct ld_bytes){pattern.data + bar + 1, end - bar - 1}
                     : (struct ld_bytes){0};
}

/* A regex takes no special token, so a marker at its end, as in vLLM's tag for Kimi K3, becomes a
 * literal. */
uint32_t ld_read_regex(struct ld_format_scope scope, const struct ld_tag_field *format) {
    struct ld_bytes pattern = ld_member_text(format, "pattern");
    struct ld_bytes word = word_of_last_marker(pattern);
    size_t size = word.size + strlen("<||>");
    char *marker = word.size == 0 ? NULL : ld_composer_allocate(scope.composer, size + 1, 1);
    if (marker == NULL) {
        return compose_regex(scope, pattern);
    }
    snprintf(marker, size + 1, "<|%.*s|>", (int)word.size, (const char *)word.data);
    pattern.size -= word.size + strlen("<\\|\\|>");
    struct ld_node literal = {LD_NODE_LITERAL, .text = ld_bytes_of(marker)};
    struct ld_node_list nodes = {0};
    ld_list_add_id(scope.composer, &nodes, compose_regex(scope, pattern));
    ld_list_add_id(scope.composer, &nodes, ld_compose(scope.composer, named(scope, literal)));
    return ld_compose_group(scope.composer, LD_NODE_SEQUENCE, &nodes);
}

uint32_t ld_read_grammar(struct ld_format_scope scope, const struct ld_tag_field *format) {
    struct ld_language language = {LD_LANGUAGE_GRAMMAR, .text = ld_member_text(format, "grammar")};
    struct ld_tag_field syntax = ld_tag_field_member(format, "syntax");
    struct ld_bytes name = syntax.value == NULL ? ld_bytes_of("ebnf") : ld_tag_field_text(&syntax);
    if (ld_bytes_is(name, "lark")) {
        language.is_lark = true;
    } else if (!ld_bytes_is(name, "ebnf")) {
        ld_tag_field_refuse(&syntax, "\"ebnf\" or \"lark\"");
    }
    return compose_leaf(scope, language);
}

static struct ld_language schema_language(struct ld_format_scope scope,
                                          const struct ld_tag_field *schema) {
    struct ld_language language = {LD_LANGUAGE_JSON_SCHEMA, ld_bytes_of("true"),
                                   .is_xgrammar = true};
    struct ld_bytes lifted = ld_lifted_object(scope.lifted, schema);
    if (lifted.size > 0) {
        language.text = lifted;
    } else if (ld_tag_field_is(schema, LD_JSON_STRING)) {
        language.text = ld_tag_field_text(schema);
    } else if (!ld_tag_field_is(schema, LD_JSON_TRUE)) {
        ld_tag_field_refuse(schema, ld_tag_field_is(schema, LD_JSON_OBJECT)
                                        ? "under a key that is spelt without escapes"
                                        : "a schema: an object, or true");
    }
    return language;
}

uint32_t ld_read_json_schema(struct ld_format_scope scope, const struct ld_tag_field *format) {
    struct ld_tag_field schema = ld_tag_field_member(format, "json_schema");
    struct ld_language language = schema_language(scope, &schema);
    struct ld_json_style *style = &language.json_style;
    style->key_order =
        ld_member_flag(format, "any_order", false) ? LD_KEY_ORDER_ANY : LD_KEY_ORDER_SCHEMA;
    style->compact = ld_member_count(format, "max_whitespace_cnt", &style->most_whitespace) &&
                     style->most_whitespace == 0;
    struct ld_tag_field name = ld_tag_field_member(format, "style");
    struct ld_error error;
    if (ld_tag_field_has_type(format, "qwen_xml_parameter")) {
        style->arguments = LD_ARGUMENTS_QWEN_XML;
    } else if (name.value != NULL &&
               !ld_style_named(ld_tag_field_text(&name), &style->arguments, &error)) {
        ld_tag_field_fail(&name, error.code, "is not known: %s", error.message);
    }
    struct ld_node_list excludes = {0};
    ld_list_add_each(&excludes, format, "excludes", ld_list_add_string);
    size_t count = excludes.strings.count;
    struct ld_bytes *kept =
        count == 0 ? NULL : ld_composer_allocate(scope.composer, count, sizeof *kept);
    if (kept != NULL) {
        language.strings = memcpy(kept, excludes.strings.items, count * sizeof *kept);
        language.string_count = count;
    }
    free(excludes.strings.items);
    return compose_leaf(scope, language);
}

uint32_t ld_compose_free_text(struct ld_format_scope scope, struct ld_node node,
                              struct ld_node_list *excludes) {
    node.kind = LD_NODE_TEXT;
    node.any_special = true;
    return ld_compose_with(scope.composer, named(scope, node), excludes);
}

uint32_t ld_read_any_text(struct ld_format_scope scope, const struct ld_tag_field *format) {
    struct ld_node node = {0};
    node.has_max = ld_member_count(format, "max_chars", &node.max);
    node.has_budget = ld_member_count(format, "max_tokens", &node.budget);
    struct ld_node_list excludes = {0};
    ld_list_add_each(&excludes, format, "excludes", ld_list_add_string);
    ld_list_add_text_ends(&excludes, scope.end);
    return ld_compose_free_text(scope, node, &excludes);
}

uint32_t ld_read_token(struct ld_format_scope scope, const struct ld_tag_field *format) {
    struct ld_node_list token = {0};
    ld_list_add_token(&token, format);
    return ld_compose_with(scope.composer, (struct ld_node){.kind = LD_NODE_TOKENS}, &token);
}

uint32_t ld_compose_other_token(struct ld_format_scope scope, const struct ld_tag_field *format,
                                struct ld_node_list *tokens) {
    ld_list_add_each(tokens, format, "exclude_tokens", ld_list_add_token);
    ld_list_add_token_end(tokens, scope.end);
    struct ld_node node = {LD_NODE_TOKENS, .is_complement = true, .any_special = true};
    return ld_compose_with(scope.composer, named(scope, node), tokens);
}

uint32_t ld_read_exclude_token(struct ld_format_scope scope, const struct ld_tag_field *format) {
    return ld_compose_other_token(scope, format, &(struct ld_node_list){0});
}

uint32_t ld_read_any_tokens(struct ld_format_scope scope, const struct ld_tag_field *format) {
    struct ld_format_scope inside = scope;
    inside.part = NULL;
    uint32_t token = ld_read_exclude_token(inside, format);
    struct ld_node node = {LD_NODE_REPEAT, .children = &token, .child_count = 1};
    node.has_budget = ld_member_count(format, "max_tokens", &node.budget);
    return ld_compose(scope.composer, named(scope, node));
}

uint32_t ld_read_older_schema(struct ld_format_scope scope, const struct ld_tag_field *schema) {
    struct ld_language language = schema_language(scope, schema);
    uint32_t node = compose_leaf(scope, language);
    ld_tag_field_locate(schema);
    return node;
}
