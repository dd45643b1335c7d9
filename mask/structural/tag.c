/* A tag is its begin, its content and one of its ends. One that names a tool is a call:
 *
 *     <function=weather>{"city": "Oslo"}</function>
 *               name    arguments
 *
 * The name may also be in the text that the content starts with, as it is after a call's number. */
#include "mask/calls.h"
#include "mask/compose/marker.h"
#include "mask/structural/formats.h"
#include "mask/structural/roles.h"

static bool is_schema(const struct ld_tag_field *format) {
    return ld_tag_field_member(format, "json_schema").value != NULL;
}

static uint32_t compose_marker(struct ld_format_scope scope, const struct ld_tag_field *marker) {
    return ld_tag_field_is(marker, LD_JSON_OBJECT)
               ? ld_read_token(scope, marker)
               : ld_compose_literal(scope.composer, ld_tag_field_text(marker));
}

static uint32_t compose_ends(struct ld_format_scope scope, const struct ld_tag_field *end) {
    if (!ld_tag_field_is(end, LD_JSON_ARRAY)) {
        return compose_marker(scope, end);
    }
    struct ld_node_list nodes = {0};
    for (uint32_t i = 0, count = ld_tag_field_length(end, false); i < count; i++) {
        struct ld_tag_field one = ld_tag_field_item(end, i);
        ld_list_add_id(scope.composer, &nodes,
                       ld_compose_literal(scope.composer, ld_tag_field_text(&one)));
    }
    return ld_compose_group(scope.composer, LD_NODE_ONE_OF, &nodes);
}

/* The marker's own text, which is not copied: a string, or the piece of a token. */
static struct ld_bytes text_of(const struct ld_tag_field *marker) {
    struct ld_tag_field token = ld_tag_field_member(marker, "token");
    const struct ld_tag_field *text = token.value != NULL ? &token : marker;
    return ld_tag_field_is(text, LD_JSON_STRING) ? ld_json_text(text->value) : ld_bytes_of("");
}

static void add_literal(struct ld_composer *composer, struct ld_node_list *nodes,
                        struct ld_bytes text, const char *name) {
    if (text.size > 0) {
        struct ld_node node = {LD_NODE_LITERAL, .text = text, .name = ld_bytes_of(name)};
        ld_list_add_id(composer, nodes, ld_compose(composer, node));
    }
}

/* `name` lies in the text of `field`. */
static void add_marker_with_name(const struct ld_tag_field *field, struct ld_bytes name,
                                 struct ld_node_list *nodes) {
    size_t start = (size_t)(name.data - field->value->text);
    size_t end = start + name.size;
    struct ld_bytes marker = ld_tag_field_text(field);
    if (ld_meter_ok(field->composer->meter)) {
        add_literal(field->composer, nodes, (struct ld_bytes){marker.data, start}, "");
        add_literal(field->composer, nodes, (struct ld_bytes){marker.data + start, name.size},
                    LD_NAME_OF_TOOL);
        add_literal(field->composer, nodes, (struct ld_bytes){marker.data + end, marker.size - end},
                    "");
    }
}

static uint32_t element_count(const struct ld_tag_field *content,
                              const struct ld_tag_field *elements) {
    return ld_tag_field_has_type(content, "sequence") && ld_tag_field_is(elements, LD_JSON_ARRAY)
               ? elements->value->count
               : 0;
}

/* After a begin that is a token, the content's first text may be the name alone. */
static struct ld_bytes name_in_element(const struct ld_tag_field *element) {
    struct ld_tag_field value = ld_tag_field_member(element, "value");
    struct ld_bytes text =
        ld_tag_field_is(&value, LD_JSON_STRING) ? text_of(&value) : ld_bytes_of("");
    const struct ld_tag_field *content = element->parent->parent;
    struct ld_tag_field begin = ld_tag_field_member(content->parent, "begin");
    struct ld_bytes name = ld_marker_tool_name(text);
    return name.size == 0 && element->index == 0 && ld_tag_field_is(&begin, LD_JSON_OBJECT)
               ? ld_marker_bare_name(text)
               : name;
}

/* The element of the content that names a tool before a schema does, or else `count`. */
static uint32_t find_naming_element(const struct ld_tag_field *elements, uint32_t count) {
    for (uint32_t i = 0; i + 1 < count; i++) {
        struct ld_tag_field element = ld_tag_field_item(elements, i);
        struct ld_tag_field next = ld_tag_field_item(elements, i + 1);
        if (is_schema(&next)) {
            return name_in_element(&element).size > 0 ? i : count;
        }
    }
    return count;
}

static uint32_t read_content(struct ld_format_scope scope, const struct ld_tag_field *content) {
    return strcmp(content->key, "schema") == 0 ? ld_read_older_schema(scope, content)
                                               : ld_read_format(scope, content);
}

/* The arguments are the schema, if the content is one or lists one, and otherwise all that follows
 * the call's number. */
static void add_call_content(struct ld_format_scope scope, const struct ld_tag_field *content,
                             uint32_t naming, struct ld_node_list *nodes) {
    struct ld_composer *composer = scope.composer;
    struct ld_tag_field elements = ld_tag_field_member(content, "elements");
    uint32_t count = element_count(content, &elements);
    struct ld_tag_field first = count == 0 ? elements : ld_tag_field_item(&elements, 0);
    uint32_t arguments = ld_tag_field_has_type(&first, "regex") && count == 3 ? 2 : count;
    for (uint32_t i = 0; i < count; i++) {
        struct ld_tag_field element = ld_tag_field_item(&elements, i);
        arguments = is_schema(&element) ? i : arguments;
    }
    scope.part = NULL;
    if (arguments == count || !ld_tag_field_has_only(content, "elements")) {
        ld_list_add_id(composer, nodes,
                       ld_compose_named(composer, read_content(scope, content),
                                        ld_bytes_of(LD_NAME_OF_ARGUMENTS)));
        return;
    }
    for (uint32_t i = 0; i < count; i++) {
        struct ld_tag_field element = ld_tag_field_item(&elements, i);
        struct ld_tag_field value = ld_tag_field_member(&element, "value");
        if (i == naming && ld_tag_field_has_only(&element, "value")) {
            add_marker_with_name(&value, name_in_element(&element), nodes);
        } else {
            uint32_t node = ld_read_format(scope, &element);
            ld_list_add_id(composer, nodes,
                           i == arguments
                               ? ld_compose_named(composer, node, ld_bytes_of(LD_NAME_OF_ARGUMENTS))
                               : node);
        }
    }
}

static struct ld_bytes name_in_begin(const struct ld_tag_field *begin,
                                     const struct ld_tag_field *content, size_t trigger_size) {
    struct ld_bytes marker =
        ld_tag_field_is(begin, LD_JSON_STRING) ? text_of(begin) : ld_bytes_of("");
    struct ld_bytes name = ld_marker_tool_name(marker);
    bool holds_schema = is_schema(content) || strcmp(content->key, "schema") == 0;
    return name.size == 0 && trigger_size > 0 && holds_schema ? ld_marker_word(marker, trigger_size)
                                                              : name;
}

uint32_t ld_compose_tag(struct ld_format_scope scope, const struct ld_tag_field *tag,
                        size_t trigger_size) {
    struct ld_composer *composer = scope.composer;
    bool is_older = scope.depth == 0;
    if (!ld_tag_field_has_only(tag, is_older ? "begin schema end" : LD_TAG_FIELDS)) {
        return 0;
    }
    struct ld_tag_field type = ld_tag_field_member(tag, "type");
    if (type.value != NULL && !ld_tag_field_has_type(tag, "tag")) {
        return ld_tag_field_refuse(&type, "\"tag\"");
    }
    struct ld_tag_field begin = ld_tag_field_member(tag, "begin");
    struct ld_tag_field content = ld_tag_field_member(tag, is_older ? "schema" : "content");
    struct ld_tag_field end = ld_tag_field_member(tag, "end");
    struct ld_tag_field elements = ld_tag_field_member(&content, "elements");
    uint32_t count = element_count(&content, &elements);
    bool may_call = scope.part != NULL && strcmp(scope.part, LD_NAME_OF_CONTENT) == 0;
    struct ld_bytes name =
        may_call ? name_in_begin(&begin, &content, trigger_size) : ld_bytes_of("");
    /* A part of its own for such a name would cut the token into letters. */
    if (name.size > 0 && ld_marker_overlaps_special(composer, text_of(&begin), name)) {
        name.size = 0;
    }
    uint32_t naming = may_call && name.size == 0 ? find_naming_element(&elements, count) : count;

    struct ld_node_list nodes = {0};
    if (name.size > 0) {
        add_marker_with_name(&begin, name, &nodes);
    } else {
        ld_list_add_id(composer, &nodes, compose_marker(scope, &begin));
    }
    scope.end = &end;
    bool is_call = name.size > 0 || naming < count;
    if (is_call) {
        add_call_content(scope, &content, naming, &nodes);
    } else {
        bool is_thought = may_call && (ld_marker_is_of_thought(text_of(&begin)) ||
                                       ld_marker_is_of_thought(text_of(&end)));
        scope.part = is_thought ? LD_NAME_OF_REASONING : scope.part;
        ld_list_add_id(composer, &nodes, read_content(scope, &content));
    }
    ld_list_add_id(composer, &nodes, compose_ends(scope, &end));
    uint32_t node = ld_compose_group(composer, LD_NODE_SEQUENCE, &nodes);
    return is_call ? ld_compose_named(composer, node, ld_bytes_of(LD_NAME_OF_CALL)) : node;
}

uint32_t ld_read_tag(struct ld_format_scope scope, const struct ld_tag_field *format) {
    return ld_compose_tag(scope, format, 0);
}
