/* Reads the formats that only combine others, and hands each other one to its reader. */
#include "mask/structural/structural.h"

#include "mask/calls.h"
#include "mask/structural/formats.h"

static uint32_t read_content(struct ld_format_scope scope, const struct ld_tag_field *format) {
    struct ld_tag_field content = ld_tag_field_member(format, "content");
    return ld_read_format(scope, &content);
}

static uint32_t read_group(struct ld_format_scope scope, const struct ld_tag_field *format) {
    struct ld_tag_field elements = ld_tag_field_member(format, "elements");
    struct ld_node_list nodes = {0};
    for (uint32_t i = 0, count = ld_tag_field_length(&elements, false); i < count; i++) {
        struct ld_tag_field element = ld_tag_field_item(&elements, i);
        ld_list_add_id(scope.composer, &nodes, ld_read_format(scope, &element));
    }
    return ld_compose_group(scope.composer,
                            ld_tag_field_has_type(format, "or") ? LD_NODE_ONE_OF : LD_NODE_SEQUENCE,
                            &nodes);
}

static uint32_t read_loop(struct ld_format_scope scope, const struct ld_tag_field *format) {
    return ld_compose_repeat(scope.composer, read_content(scope, format),
                             ld_tag_field_has_type(format, "plus"),
                             ld_tag_field_has_type(format, "optional") ? 1 : LD_UNBOUNDED);
}

static uint32_t read_repeat(struct ld_format_scope scope, const struct ld_tag_field *format) {
    struct ld_tag_field min = ld_tag_field_member(format, "min");
    struct ld_tag_field max = ld_tag_field_member(format, "max");
    bool is_unbounded =
        ld_tag_field_is(&max, LD_JSON_NUMBER) && ld_bytes_is(ld_json_text(max.value), "-1");
    uint32_t least = ld_tag_field_count(&min);
    uint32_t most = is_unbounded ? LD_UNBOUNDED : ld_tag_field_count(&max);
    if (most < least) {
        ld_tag_field_refuse(&max, "at least the min, or -1 for no limit");
    }
    return ld_compose_repeat(scope.composer, read_content(scope, format), least, most);
}

#define SCHEMA_FIELDS "json_schema style any_order max_whitespace_cnt excludes"
#define TAGS_FIELDS "tags at_least_one stop_after_first"

/* A format without a "type" is of the first kind whose `sign` it has as a field. */
static const struct kind {
    const char *type;
    const char *sign;
    const char *fields;
    uint32_t (*read)(struct ld_format_scope scope, const struct ld_tag_field *format);
} kinds[] = {
    {"tag", "begin", LD_TAG_FIELDS, ld_read_tag},
    {"json_schema", "json_schema", SCHEMA_FIELDS, ld_read_json_schema},
    {"const_string", "value", "value", ld_read_const_string},
    {"sequence", "elements", "elements", read_group},
    {"or", NULL, "elements", read_group},
    {"regex", "pattern", "pattern", ld_read_regex},
    {"grammar", "grammar", "grammar syntax", ld_read_grammar},
    {"triggered_tags", "triggers", TAGS_FIELDS " triggers excludes", ld_read_triggered_tags},
    {"token_triggered_tags", "trigger_tokens", TAGS_FIELDS " trigger_tokens exclude_tokens",
     ld_read_token_triggered_tags},
    {"tags_with_separator", "separator", TAGS_FIELDS " separator", ld_read_tags_with_separator},
    {"dispatch", "rules", "rules loop excludes", ld_read_dispatch},
    {"token_dispatch", NULL, "rules loop exclude_tokens", ld_read_token_dispatch},
    {"any_text", "excludes", "excludes max_tokens max_chars", ld_read_any_text},
    {"repeat", "min", "min max content", read_repeat},
    {"optional", "content", "content", read_loop},
    {"plus", NULL, "content", read_loop},
    {"star", NULL, "content", read_loop},
    {"token", "token", "token", ld_read_token},
    {"exclude_token", NULL, "exclude_tokens", ld_read_exclude_token},
    {"any_tokens", NULL, "exclude_tokens max_tokens", ld_read_any_tokens},
    {"qwen_xml_parameter", NULL, SCHEMA_FIELDS, ld_read_json_schema},
};

static const struct kind *kind_of(const struct ld_tag_field *format) {
    struct ld_tag_field type = ld_tag_field_member(format, "type");
    for (const struct kind *kind = kinds; kind < kinds + LD_COUNT_OF(kinds); kind++) {
        if (type.value == NULL
                ? kind->sign != NULL && ld_json_get(format->value, kind->sign) != NULL
                : ld_tag_field_has_type(format, kind->type)) {
            return kind;
        }
    }
    if (ld_tag_field_is(&type, LD_JSON_STRING)) {
        ld_tag_field_fail(&type, LD_UNSUPPORTED, "is %s, which is no format of XGrammar 0.2.9",
                          ld_quote(ld_json_text(type.value)).text);
    } else if (ld_tag_field_is(format, LD_JSON_OBJECT)) {
        ld_tag_field_refuse(&type, "a format's name, such as \"sequence\"");
    } else {
        ld_tag_field_refuse(format, "a format: an object with a \"type\"");
    }
    return NULL;
}

uint32_t ld_read_format(struct ld_format_scope scope, const struct ld_tag_field *format) {
    if (++scope.depth > LD_MAX_FORMAT_DEPTH) {
        return ld_tag_field_fail(format, LD_LIMIT_EXCEEDED,
                                 "nests deeper than the limit of %d formats", LD_MAX_FORMAT_DEPTH);
    }
    const struct kind *kind = ld_meter_ok(scope.composer->meter) ? kind_of(format) : NULL;
    uint32_t node =
        kind != NULL && ld_tag_field_has_only(format, kind->fields) ? kind->read(scope, format) : 0;
    ld_tag_field_locate(format);
    return node;
}

static uint32_t read_document(const struct ld_tag_field *document, const struct ld_lifted *lifted) {
    struct ld_format_scope scope = {document->composer, lifted, .part = LD_NAME_OF_CONTENT};
    struct ld_tag_field type = ld_tag_field_member(document, "type");
    if (type.value != NULL && !ld_tag_field_has_type(document, "structural_tag")) {
        return ld_tag_field_refuse(&type, "\"structural_tag\", with the format in \"format\"");
    }
    if (ld_tag_field_member(document, "structures").value != NULL) {
        return ld_tag_field_has_only(document, "structures triggers")
                   ? ld_read_structures(scope, document)
                   : 0;
    }
    struct ld_tag_field format = ld_tag_field_member(document, "format");
    return ld_tag_field_has_only(document, "format") ? ld_read_format(scope, &format) : 0;
}

uint32_t ld_structural_tag_compose(struct ld_composer *composer, struct ld_bytes text) {
    struct ld_lifted lifted = ld_lift(text, text, composer->meter);
    struct ld_tag_field document = {composer, .value = lifted.rest};
    uint32_t node = document.value == NULL ? 0 : read_document(&document, &lifted);
    ld_lifted_free(&lifted);
    return node;
}
