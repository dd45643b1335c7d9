#include "mask/calls.h"
#include "mask/compose/forms.h"
#include "mask/compose/network.h"
#include "mask/structural/structural.h"

void *ld_composer_allocate(struct ld_composer *composer, size_t count, size_t item_size) {
    return ld_network_allocate(composer->network, count, item_size);
}

void *ld_composer_copy(struct ld_composer *composer, const void *items, size_t count,
                       size_t item_size) {
    void *copy = ld_composer_allocate(composer, count, item_size);
    return copy == NULL || count == 0 ? copy : memcpy(copy, items, count * item_size);
}

uint32_t ld_composer_count(const struct ld_composer *composer) {
    return (uint32_t)composer->network->elements.count;
}

struct ld_node ld_composer_node(const struct ld_composer *composer, uint32_t index) {
    const struct ld_element *element = &composer->network->elements.items[index];
    if (element->node != NULL) {
        return *element->node;
    }
    bool is_repeat = element->kind == LD_NODE_REPEAT;
    return (struct ld_node){
        element->kind,
        .children = element->children,
        .child_count = element->child_count,
        .min = is_repeat ? element->min : 0,
        .max = is_repeat ? element->max : 0,
        .has_max = is_repeat && element->max != LD_UNBOUNDED,
        .name = element->name == NULL ? (struct ld_bytes){0} : *element->name,
        .is_thought = element->is_thought,
        .has_budget = element->budget != LD_UNBOUNDED,
        .budget = element->budget,
    };
}

bool ld_composer_is_nullable(const struct ld_composer *composer, uint32_t node) {
    return ld_meter_ok(composer->meter) && composer->network->elements.items[node].is_nullable;
}

/* Turns indexes in a composition into those that its first `count` nodes have been given. */
static uint32_t renumber(struct ld_composer *composer, const uint32_t *numbers, size_t count,
                         uint32_t index) {
    if (index >= count) {
        (void)LD_METER_FAIL(composer->meter, LD_INVALID_ARGUMENT,
                            "its child, node %u, does not come before it", index);
        return 0;
    }
    return numbers[index];
}

static uint32_t add_member(struct ld_composer *composer, struct ld_node node,
                           const uint32_t *numbers, size_t count) {
    if (node.kind == LD_NODE_LANGUAGE && node.language.kind == LD_LANGUAGE_COMPOSITION) {
        return LD_METER_FAIL(composer->meter, LD_INVALID_ARGUMENT,
                             "it is a composition itself; put its nodes in this list");
    }
    uint32_t *children = ld_composer_allocate(composer, node.child_count, sizeof *children);
    for (size_t i = 0; children != NULL && i < node.child_count; i++) {
        children[i] = renumber(composer, numbers, count, node.children[i]);
    }
    node.children = children;
    struct ld_tags *given = &node.language.tags;
    struct ld_tag *tags = ld_composer_copy(composer, given->tags, given->tag_count, sizeof *tags);
    for (size_t i = 0; tags != NULL && i < given->tag_count; i++) {
        tags[i].node = tags[i].has_node ? renumber(composer, numbers, count, tags[i].node) : 0;
    }
    given->tags = tags;
    return ld_compose(composer, node);
}

static void place_error(const struct ld_language *composition, size_t index,
                        struct ld_error *error) {
    struct ld_bytes tool = ld_tool_of_node(composition, index);
    struct ld_bytes name = composition->nodes[index].name;
    if (tool.size > 0) {
        ld_error_prefix(error, "the tool %s", ld_quote(tool).text);
    } else {
        ld_error_prefix(error, "node %zu%s%s", index, name.size > 0 ? ", " : "",
                        name.size > 0 ? ld_quote(name).text : "");
    }
}

static uint32_t add_composition(struct ld_composer *composer, const struct ld_language *language) {
    if (language->node_count == 0) {
        return LD_METER_FAIL(composer->meter, LD_INVALID_ARGUMENT,
                             "a composition needs at least one node");
    }
    uint32_t *numbers = ld_composer_allocate(composer, language->node_count, sizeof *numbers);
    for (size_t i = 0; numbers != NULL && i < language->node_count; i++) {
        numbers[i] = add_member(composer, language->nodes[i], numbers, i);
        if (!ld_meter_ok(composer->meter)) {
            place_error(language, i, &composer->meter->error);
            return 0;
        }
    }
    return numbers == NULL ? 0 : numbers[language->node_count - 1];
}

/* Whether the node is a form. If so, `lowered` is what stands for it. */
static bool lower(struct ld_composer *composer, const struct ld_node *node, uint32_t *lowered) {
    const struct ld_language *language = &node->language;
    if (node->kind == LD_NODE_REASONING) {
        *lowered = ld_lower_reasoning(composer, &node->reasoning,
                                      node->child_count > 0 ? node->children : NULL);
        return true;
    }
    if (node->kind != LD_NODE_LANGUAGE) {
        return false;
    }
    switch (language->kind) {
    case LD_LANGUAGE_ANY:
    case LD_LANGUAGE_WITHOUT:
        *lowered = ld_compose(composer, (struct ld_node){LD_NODE_TEXT, .strings = language->strings,
                                                         .string_count = language->string_count,
                                                         .any_special = true});
        return true;
    case LD_LANGUAGE_TAGS:
        *lowered = ld_lower_tags(composer, &language->tags);
        return true;
    case LD_LANGUAGE_STRUCTURAL_TAG:
        *lowered = ld_structural_tag_compose(composer, language->text);
        return true;
    case LD_LANGUAGE_COMPOSITION:
        *lowered = add_composition(composer, language);
        return true;
    default:
        return false;
    }
}

static bool check_children(const struct ld_composer *composer, const struct ld_node *node) {
    static const struct {
        const char *rule;
        size_t least;
        size_t most;
    } kinds[] = {
        [LD_NODE_LANGUAGE] = {"this kind takes none", 0, 0},
        [LD_NODE_LITERAL] = {"a literal takes none", 0, 0},
        [LD_NODE_TOKENS] = {"a set of tokens takes none", 0, 0},
        [LD_NODE_TEXT] = {"free text takes none", 0, 0},
        [LD_NODE_SEQUENCE] = {"a sequence takes any number", 0, UINT32_MAX},
        [LD_NODE_ONE_OF] = {"a choice takes at least one", 1, UINT32_MAX},
        [LD_NODE_REPEAT] = {"a repeat takes one", 1, 1},
        [LD_NODE_DISPATCH] = {"a dispatch takes two", 2, 2},
        [LD_NODE_REASONING] = {"reasoning takes at most one", 0, 1},
    };
    size_t count = node->child_count;
    if (count < kinds[node->kind].least || count > kinds[node->kind].most) {
        return LD_METER_FAIL(composer->meter, LD_INVALID_ARGUMENT, "it has %zu children, but %s",
                             count, kinds[node->kind].rule);
    }
    return ld_meter_work(composer->meter, 1 + count);
}

uint32_t ld_compose(struct ld_composer *composer, struct ld_node node) {
    struct ld_meter *meter = composer->meter;
    uint32_t lowered = 0;
    if (!ld_meter_ok(meter) || !check_children(composer, &node)) {
        return 0;
    }
    if (lower(composer, &node, &lowered)) {
        if (node.name.size == 0 && !node.has_budget && !node.is_thought) {
            return lowered;
        }
        node = (struct ld_node){
            LD_NODE_SEQUENCE,     .children = &lowered,          .child_count = 1,
            .name = node.name,    .is_thought = node.is_thought, .has_budget = node.has_budget,
            .budget = node.budget};
    }
    if (ld_composer_count(composer) == LD_MAX_NODES) {
        return LD_METER_FAIL(meter, LD_LIMIT_EXCEEDED, "the constraint has more than %d parts",
                             LD_MAX_NODES);
    }
    node.children = ld_composer_copy(composer, node.children, node.child_count, sizeof(uint32_t));
    node.strings =
        ld_composer_copy(composer, node.strings, node.string_count, sizeof *node.strings);
    if (ld_meter_ok(meter)) {
        ld_element_add(composer, &node);
    }
    return ld_meter_ok(meter) ? ld_composer_count(composer) - 1 : 0;
}
