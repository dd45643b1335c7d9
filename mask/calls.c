/* A network's elements do not change once it is compiled, so they are read without its lock. */
#include "mask/calls.h"

#include "base/json.h"
#include "mask/arguments/input.h"
#include "mask/arguments/parse.h"
#include "mask/arguments/transducer.h"
#include "mask/compiler.h"
#include "mask/compose/marker.h"
#include "mask/compose/network.h"

static bool is_named(const struct ld_element *element, const char *name) {
    return element->name != NULL && ld_bytes_is(*element->name, name);
}

bool ld_network_has_name(const struct ld_network *network, const char *name) {
    for (size_t i = 0; network != NULL && i < network->elements.count; i++) {
        if (is_named(&network->elements.items[i], name)) {
            return true;
        }
    }
    return false;
}

/* What the child of that name is, inside any sequences that only wrap it; or NULL. */
static const struct ld_element *named_child(const struct ld_network *network,
                                            const struct ld_element *sequence, const char *name) {
    for (uint32_t i = 0; sequence->kind == LD_NODE_SEQUENCE && i < sequence->child_count; i++) {
        const struct ld_element *child = &network->elements.items[sequence->children[i]];
        if (is_named(child, name)) {
            while (child->kind == LD_NODE_SEQUENCE && child->child_count == 1) {
                child = &network->elements.items[child->children[0]];
            }
            return child;
        }
    }
    return NULL;
}

/* The schema of the arguments or the grammar of their input, if the element is a call that the
 * tool's name fits. */
static const struct ld_language *schema_in(const struct ld_network *network,
                                           const struct ld_element *element, struct ld_bytes tool) {
    const struct ld_element *name = named_child(network, element, LD_NAME_OF_TOOL);
    if (name == NULL ||
        (name->kind == LD_NODE_LITERAL && !ld_bytes_equal(name->literal->marker, tool))) {
        return NULL;
    }
    const struct ld_element *arguments = named_child(network, element, LD_NAME_OF_ARGUMENTS);
    bool is_schema = arguments != NULL && arguments->kind == LD_NODE_LANGUAGE &&
                     (arguments->leaf->language.kind == LD_LANGUAGE_JSON_SCHEMA ||
                      arguments->leaf->language.is_input);
    return is_schema ? &arguments->leaf->language : NULL;
}

static struct ld_bytes cut(const struct ld_arguments_text *arguments, size_t start, size_t end) {
    return (struct ld_bytes){arguments->text.data + start, end > start ? end - start : 0};
}

static struct ld_bytes narrowest(const struct ld_arguments_text *arguments) {
    return cut(arguments, arguments->starts[arguments->start_count - 1],
               arguments->ends[arguments->end_count - 1]);
}

static bool copy_json(const struct ld_arguments_text *arguments, ld_buffer *json,
                      struct ld_meter *meter) {
    struct ld_bytes text = narrowest(arguments);
    struct ld_arena arena = {0};
    struct ld_error cause;
    bool is_json = ld_json_parse(text, &arena, &cause) != NULL || cause.code == LD_LIMIT_EXCEEDED;
    ld_meter_allocated(meter, is_json || cause.code != LD_EXHAUSTED);
    ld_arena_free(&arena);
    return is_json && ld_meter_allocated(meter, LD_ARRAY_APPEND(json, text.data, text.size));
}

bool ld_quote_as_input(struct ld_bytes text, ld_buffer *json) {
    static const char start[] = "{\"input\":\"";
    bool ok = LD_ARRAY_APPEND(json, start, sizeof start - 1);
    for (size_t i = 0; ok && i < text.size; i++) {
        char room[8];
        struct ld_bytes spelt = ld_escape_for_json(text.data[i], room);
        ok = LD_ARRAY_APPEND(json, spelt.data, spelt.size);
    }
    return ok && LD_ARRAY_APPEND(json, "\"}", 2);
}

/* The widest reading is tried first. */
static bool translate(const struct ld_language *schema, const struct ld_arguments_text *arguments,
                      ld_buffer *json, struct ld_meter *meter) {
    if (schema->json_style.arguments == LD_ARGUMENTS_JSON) {
        return copy_json(arguments, json, meter);
    }
    if (schema->is_input) {
        struct ld_bytes text;
        return ld_input_text(schema->json_style.arguments, narrowest(arguments), &text) &&
               ld_meter_allocated(meter, ld_quote_as_input(text, json));
    }
    for (size_t i = 0; i < arguments->start_count; i++) {
        for (size_t j = 0; j < arguments->end_count && ld_meter_ok(meter); j++) {
            meter->memory = 0;
            if (ld_arguments_parse(schema, cut(arguments, arguments->starts[i], arguments->ends[j]),
                                   json, meter)) {
                return true;
            }
        }
    }
    return false;
}

/* vLLM builds these styles out of plainer formats, for the tools that it does not hold to a schema.
 */
static bool guess_style(const struct ld_arguments_text *arguments, ld_buffer *json,
                        struct ld_meter *meter) {
    static const enum ld_argument_style styles[] = {LD_ARGUMENTS_JSON, LD_ARGUMENTS_GLM_XML,
                                                    LD_ARGUMENTS_KIMI_K3_XML};
    struct ld_language any = {LD_LANGUAGE_JSON_SCHEMA,
                              .text = ld_bytes_of("{\"propertyNames\":{\"minLength\":1}}")};
    for (size_t i = 0; i < LD_COUNT_OF(styles) && ld_meter_ok(meter); i++) {
        any.json_style.arguments = styles[i];
        if (translate(&any, arguments, json, meter)) {
            return true;
        }
    }
    return false;
}

static bool has_at(struct ld_bytes text, size_t offset, struct ld_bytes part) {
    return part.size <= text.size - offset && memcmp(text.data + offset, part.data, part.size) == 0;
}

/* HY's markers are GLM's with a checkpoint's own ending, as in <arg_key:6124c78e>. This is the
 * first marker from its colon on, or else nothing. */
static struct ld_bytes marker_ending(const struct ld_arguments_text *arguments) {
    struct ld_bytes text = arguments->text;
    struct ld_bytes opening = ld_bytes_of("<arg_key:");
    for (size_t i = 0; i < arguments->start_count; i++) {
        if (has_at(text, arguments->starts[i], opening)) {
            size_t colon = arguments->starts[i] + opening.size - 1;
            const uint8_t *last = memchr(text.data + colon, '>', text.size - colon);
            return cut(arguments, colon, last == NULL ? 0 : (size_t)(last - text.data) + 1);
        }
    }
    return (struct ld_bytes){0};
}

static void guess_without_endings(const struct ld_arguments_text *arguments, ld_buffer *json,
                                  struct ld_meter *meter) {
    struct ld_bytes ending = marker_ending(arguments);
    struct ld_arguments_text plain = *arguments;
    ld_buffer text = {0};
    if (ending.size == 0 ||
        !ld_meter_allocated(meter, LD_ARRAY_RESERVE(&text, arguments->text.size))) {
        return;
    }
    for (size_t i = 0; i < arguments->text.size; i++) {
        if (has_at(arguments->text, i, ending)) {
            size_t dropped = ending.size - 1;
            i += dropped;
            for (size_t j = 0; j <= LD_MOST_DOUBTFUL_TOKENS; j++) {
                plain.starts[j] -= arguments->starts[j] > i ? dropped : 0;
                plain.ends[j] -= arguments->ends[j] > i ? dropped : 0;
            }
        }
        text.items[text.count++] = arguments->text.data[i];
    }
    plain.text = (struct ld_bytes){text.items, text.count};
    guess_style(&plain, json, meter);
    free(text.items);
}

bool ld_call_arguments(const struct ld_network *network, struct ld_bytes tool,
                       const struct ld_arguments_text *arguments, ld_buffer *json,
                       struct ld_error *error) {
    struct ld_meter meter = {"reading a call's arguments", .work_limit = UINT64_MAX,
                             .memory_limit = ld_constraint_limits_default().constraint_memory};
    bool is_read = false;
    for (size_t i = 0; i < network->elements.count && !is_read && ld_meter_ok(&meter); i++) {
        const struct ld_language *schema = schema_in(network, &network->elements.items[i], tool);
        is_read = schema != NULL && translate(schema, arguments, json, &meter);
    }
    if (!is_read && !guess_style(arguments, json, &meter)) {
        guess_without_endings(arguments, json, &meter);
    }
    if (!ld_meter_ok(&meter)) {
        *error = meter.error;
    }
    return ld_meter_ok(&meter);
}

/* The child of that name among nodes that have not been checked; or NULL. */
static const struct ld_node *child_named(const struct ld_node *nodes, size_t parent,
                                         const char *name) {
    for (size_t i = 0; i < nodes[parent].child_count; i++) {
        uint32_t index = nodes[parent].children[i];
        if (index < parent && ld_bytes_is(nodes[index].name, name)) {
            const struct ld_node *child = &nodes[index];
            bool wraps = child->kind == LD_NODE_SEQUENCE && child->child_count == 1 &&
                         child->children[0] < index;
            return wraps ? &nodes[child->children[0]] : child;
        }
    }
    return NULL;
}

struct ld_bytes ld_tool_of_node(const struct ld_language *composition, size_t index) {
    const struct ld_node *nodes = composition->nodes;
    for (size_t parent = index + 1; parent < composition->node_count; parent++) {
        const struct ld_node *name = child_named(nodes, parent, LD_NAME_OF_TOOL);
        if (name != NULL && child_named(nodes, parent, LD_NAME_OF_ARGUMENTS) == &nodes[index]) {
            return name->text;
        }
    }
    return (struct ld_bytes){0};
}
