/* Tags hold languages and nodes hold tags, but no deeper: compiling refuses anything else by its
 * kind, so it is not followed here. */
#include "mask/source.h"

bool ld_check_node_count(size_t count, struct ld_error *error) {
    return count <= LD_MAX_GIVEN_NODES ||
           LD_FAIL(error, LD_LIMIT_EXCEEDED, "the composition has %zu nodes; the limit is %d",
                   count, LD_MAX_GIVEN_NODES);
}

static size_t size_of_strings(const struct ld_bytes *strings, size_t count) {
    size_t size = count;
    for (size_t i = 0; i < count; i++) {
        size += strings[i].size;
    }
    return size;
}

static size_t size_of_leaf(const struct ld_language *language) {
    return language->text.size + size_of_strings(language->strings, language->string_count);
}

static size_t size_of_part(const struct ld_language *language,
                           const struct ld_reasoning *reasoning) {
    const struct ld_tags *tags = &language->tags;
    size_t size = size_of_leaf(language) + reasoning->begin.size + reasoning->end.size +
                  size_of_strings(tags->triggers, tags->trigger_count);
    for (size_t i = 0; i < tags->tag_count; i++) {
        const struct ld_tag *tag = &tags->tags[i];
        size += 1 + tag->begin.size + size_of_leaf(&tag->content) + tag->end.size;
    }
    return size;
}

size_t ld_source_size(const struct ld_constraint_source *source) {
    size_t size = size_of_part(&source->language, &source->reasoning);
    for (size_t i = 0; i < source->language.node_count; i++) {
        const struct ld_node *node = &source->language.nodes[i];
        size += 1 + size_of_part(&node->language, &node->reasoning) + node->text.size +
                node->name.size + size_of_strings(node->strings, node->string_count) +
                (node->id_count + node->child_count) * sizeof(uint32_t);
    }
    return size;
}

static struct ld_key with_text(struct ld_key key, struct ld_bytes text) {
    return ld_key_with_bytes(key, text.data, text.size);
}

static struct ld_key with_leaf(struct ld_key key, const struct ld_language *language) {
    uint8_t settings[] = {(uint8_t)language->kind,
                          language->is_lark,
                          language->is_input,
                          (uint8_t)language->json_style.key_order,
                          language->json_style.closed,
                          language->json_style.narrow,
                          language->json_style.compact,
                          language->tags.at_least_one,
                          language->tags.stop_after_first};
    key = ld_key_with(key, (uint64_t)language->json_style.arguments << 32 |
                               language->json_style.most_whitespace);
    key = with_text(ld_key_with_bytes(key, settings, sizeof settings), language->text);
    key = language->is_xgrammar ? ld_key_with(key, true) : key;
    return ld_key_with_strings(key, language->strings, language->string_count);
}

static struct ld_key with_language(struct ld_key key, const struct ld_language *language) {
    const struct ld_tags *tags = &language->tags;
    key = with_leaf(key, language);
    if (language->kind != LD_LANGUAGE_TAGS) {
        return key;
    }
    key =
        ld_key_with(ld_key_with_strings(key, tags->triggers, tags->trigger_count), tags->tag_count);
    for (size_t i = 0; i < tags->tag_count; i++) {
        const struct ld_tag *tag = &tags->tags[i];
        key = ld_key_with(with_text(key, tag->begin), tag->has_node ? tag->node : UINT64_MAX);
        key = with_text(with_leaf(key, &tag->content), tag->end);
    }
    return key;
}

static struct ld_key with_reasoning(struct ld_key key, const struct ld_reasoning *reasoning) {
    uint32_t settings[] = {reasoning->has_budget, reasoning->budget, reasoning->is_optional};
    key = ld_key_with_bytes(key, settings, sizeof settings);
    return with_text(with_text(key, reasoning->begin), reasoning->end);
}

struct ld_key ld_node_content_key(const struct ld_node *node) {
    uint32_t settings[] = {node->kind,          node->min,         node->max,         node->has_max,
                           node->is_complement, node->any_special, node->is_required, node->loops};
    struct ld_key key = ld_key_of(settings, sizeof settings);
    switch (node->kind) {
    case LD_NODE_LANGUAGE:
        return with_language(key, &node->language);
    case LD_NODE_REASONING:
        return with_reasoning(key, &node->reasoning);
    case LD_NODE_LITERAL:
        return with_text(key, node->text);
    default:
        key = ld_key_with_bytes(key, node->ids, node->id_count * sizeof *node->ids);
        return ld_key_with_strings(key, node->strings, node->string_count);
    }
}

struct ld_key ld_source_key(const struct ld_constraint_source *source) {
    struct ld_key key = with_reasoning((struct ld_key){{0}}, &source->reasoning);
    key = with_language(key, &source->language);
    for (size_t i = 0; i < source->language.node_count; i++) {
        const struct ld_node *node = &source->language.nodes[i];
        struct ld_key content = ld_node_content_key(node);
        uint64_t words[] = {content.words[0], content.words[1], node->is_thought,
                            node->has_budget ? node->budget : UINT64_MAX};
        key = with_text(ld_key_with_bytes(key, words, sizeof words), node->name);
        key = ld_key_with_bytes(key, node->children, node->child_count * sizeof *node->children);
    }
    return key;
}

static bool detach_text(struct ld_bytes *text, struct ld_arena *arena) {
    text->data = ld_arena_copy(arena, text->data, text->size, 1);
    return text->data != NULL;
}

static bool detach_numbers(const uint32_t **numbers, size_t count, struct ld_arena *arena) {
    *numbers = ld_arena_copy(arena, *numbers, count, sizeof **numbers);
    return *numbers != NULL;
}

static bool detach_strings(const struct ld_bytes **strings, size_t count, struct ld_arena *arena) {
    struct ld_bytes *copies = ld_arena_copy(arena, *strings, count, sizeof *copies);
    *strings = copies;
    for (size_t i = 0; copies != NULL && i < count; i++) {
        if (!detach_text(&copies[i], arena)) {
            return false;
        }
    }
    return copies != NULL;
}

static bool detach_leaf(struct ld_language *language, struct ld_arena *arena) {
    return detach_text(&language->text, arena) &&
           detach_strings(&language->strings, language->string_count, arena);
}

static bool detach_tags(struct ld_tags *tags, struct ld_arena *arena) {
    struct ld_tag *copies = ld_arena_copy(arena, tags->tags, tags->tag_count, sizeof *copies);
    tags->tags = copies;
    for (size_t i = 0; copies != NULL && i < tags->tag_count; i++) {
        if (!detach_text(&copies[i].begin, arena) || !detach_text(&copies[i].end, arena) ||
            !detach_leaf(&copies[i].content, arena)) {
            return false;
        }
    }
    return copies != NULL && detach_strings(&tags->triggers, tags->trigger_count, arena);
}

static bool detach_part(struct ld_language *language, struct ld_reasoning *reasoning,
                        struct ld_arena *arena) {
    return detach_text(&reasoning->begin, arena) && detach_text(&reasoning->end, arena) &&
           detach_leaf(language, arena) && detach_tags(&language->tags, arena);
}

static bool detach_node(struct ld_node *node, struct ld_arena *arena) {
    return detach_part(&node->language, &node->reasoning, arena) &&
           detach_text(&node->text, arena) && detach_text(&node->name, arena) &&
           detach_strings(&node->strings, node->string_count, arena) &&
           detach_numbers(&node->ids, node->id_count, arena) &&
           detach_numbers(&node->children, node->child_count, arena);
}

bool ld_source_detach(struct ld_constraint_source *source, struct ld_arena *arena) {
    struct ld_language *language = &source->language;
    struct ld_node *nodes =
        ld_arena_copy(arena, language->nodes, language->node_count, sizeof *nodes);
    language->nodes = nodes;
    for (size_t i = 0; nodes != NULL && i < language->node_count; i++) {
        if (!detach_node(&nodes[i], arena)) {
            return false;
        }
    }
    return nodes != NULL && detach_part(language, &source->reasoning, arena);
}
