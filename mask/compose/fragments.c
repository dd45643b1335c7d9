/* A fragment is a run of elements. They are copied into the cache with all that they point at, and
 * out again into each network, so a network holds no reference and is the same as if it were read.
 */
#include "mask/compose/fragments.h"

#include "mask/compose/marker.h"
#include "mask/compose/network.h"

enum {
    MOST_ELEMENTS = 1024 /* fragments nest, and each level makes a copy */
};

struct kept_fragment {
    struct ld_entry entry;
    struct ld_arena arena;
    struct ld_fragment fragment; /* all indexes count from its first element */
    struct ld_compile_cost cost;
    uint32_t count;
    struct kept_element {
        struct ld_element element;
        struct ld_bytes name;
        /* Of a language that lies in the fragment's text, and so is not copied; or SIZE_MAX. */
        size_t text_offset;
    } elements[];
};

/* Languages are left out: one that the network has already costs nothing. */
static struct ld_compile_cost own_cost(const struct ld_composer *composer) {
    return (struct ld_compile_cost){composer->meter->work - composer->of_languages.work,
                                    composer->meter->memory - composer->of_languages.memory};
}

struct ld_fragment_start ld_fragment_start(const struct ld_composer *composer) {
    return (struct ld_fragment_start){ld_composer_count(composer), own_cost(composer)};
}

static struct ld_key cache_key(const struct ld_index *index, struct ld_key key) {
    return ld_key_of((struct ld_key[]){key, index->entry.key}, 2 * sizeof key);
}

/* These three take an element that is a copy, and make what it points at a copy too. */

static bool detach_children(struct ld_element *element, uint32_t shift, struct ld_arena *arena) {
    if (element->child_count == 0) {
        element->children = NULL;
        return true;
    }
    uint32_t *children =
        ld_arena_copy(arena, element->children, element->child_count, sizeof *children);
    for (uint32_t i = 0; children != NULL && i < element->child_count; i++) {
        children[i] += shift;
    }
    element->children = children;
    return children != NULL;
}

static bool detach_literal(struct ld_element *element, struct ld_meter *meter,
                           struct ld_arena *arena) {
    struct ld_literal literal = ld_literal_of(element->literal->marker, meter);
    literal.marker.data = ld_arena_copy(arena, literal.marker.data, literal.marker.size, 1);
    element->literal = ld_arena_copy(arena, &literal, 1, sizeof literal);
    return literal.marker.data != NULL && element->literal != NULL;
}

static bool detach_language(struct ld_language *language, bool with_text, struct ld_arena *arena) {
    struct ld_constraint_source source = {.language = *language};
    source.language.text.size = with_text ? language->text.size : 0;
    if ((with_text || language->string_count > 0) && !ld_source_detach(&source, arena)) {
        return false;
    }
    language->text.data = with_text ? source.language.text.data : language->text.data;
    language->strings = source.language.strings;
    return true;
}

static bool keep_leaf(struct kept_element *kept, struct ld_bytes text, struct ld_arena *arena) {
    struct ld_leaf *leaf = ld_arena_copy(arena, kept->element.leaf, 1, sizeof *leaf);
    if (leaf == NULL || !ld_leaf_is_light(leaf)) {
        return false;
    }
    size_t offset = (uintptr_t)leaf->language.text.data - (uintptr_t)text.data;
    kept->text_offset = offset < text.size ? offset : SIZE_MAX;
    kept->element.leaf = leaf;
    leaf->recogniser = NULL;
    return detach_language(&leaf->language, kept->text_offset == SIZE_MAX, arena);
}

static bool keep(struct kept_element *kept, uint32_t first, struct ld_bytes text,
                 struct ld_arena *arena) {
    struct ld_element *element = &kept->element;
    kept->name = element->name == NULL ? (struct ld_bytes){0} : *element->name;
    switch (element->kind) {
    case LD_NODE_LITERAL:
        return detach_literal(element, NULL, arena);
    case LD_NODE_LANGUAGE:
        return keep_leaf(kept, text, arena);
    case LD_NODE_SEQUENCE:
    case LD_NODE_ONE_OF:
    case LD_NODE_REPEAT:
        return detach_children(element, -first, arena);
    default:
        return false;
    }
}

static void destroy(void *object) {
    ld_arena_free(&((struct kept_fragment *)object)->arena);
    free(object);
}

void ld_fragment_remember(struct ld_composer *composer, struct ld_key key, struct ld_bytes text,
                          struct ld_fragment_start start, struct ld_fragment fragment) {
    const struct ld_index *index = composer->index;
    uint32_t count = ld_composer_count(composer) - start.first_node;
    size_t size = sizeof(struct kept_fragment) + count * sizeof(struct kept_element);
    struct kept_fragment *kept =
        index == NULL || count > MOST_ELEMENTS || !ld_meter_ok(composer->meter) ? NULL
                                                                                : malloc(size);
    if (kept == NULL) {
        return;
    }
    struct ld_compile_cost cost = own_cost(composer);
    *kept = (struct kept_fragment){
        .fragment = {fragment.node - start.first_node, fragment.note},
        .cost = {cost.work - start.cost.work, cost.memory - start.cost.memory},
        .count = count,
    };
    for (uint32_t i = 0; i < count; i++) {
        kept->elements[i].element = composer->network->elements.items[start.first_node + i];
        if (!keep(&kept->elements[i], start.first_node, text, &kept->arena)) {
            destroy(kept);
            return;
        }
    }
    kept->entry =
        (struct ld_entry){cache_key(index, key), size + kept->arena.size, .destroy = destroy};
    kept = ld_cache_add(index->entry.cache, &kept->entry);
    if (kept != NULL) {
        ld_entry_release(&kept->entry);
    }
}

static bool restore_leaf(struct ld_composer *composer, const struct kept_element *kept,
                         struct ld_bytes text, struct ld_element *element) {
    struct ld_leaf leaf = *element->leaf;
    bool is_in_text = kept->text_offset != SIZE_MAX;
    leaf.language.text.data = is_in_text ? text.data + kept->text_offset : leaf.language.text.data;
    if (!detach_language(&leaf.language, !is_in_text, composer->arena)) {
        return false;
    }
    element->leaf = ld_leaf_adopt(composer, &leaf);
    return element->leaf != NULL;
}

static bool restore(struct ld_composer *composer, const struct kept_element *kept, uint32_t first,
                    struct ld_bytes text) {
    struct ld_network *network = composer->network;
    struct ld_element element = kept->element;
    element.name = kept->name.size == 0 ? NULL : ld_element_name(composer, kept->name);
    network->has_reading |= element.has_names || element.is_thought;
    if (element.kind == LD_NODE_LITERAL) {
        ld_marker_note_specials(composer, element.literal->marker);
    }
    bool is_copied =
        element.kind == LD_NODE_LITERAL ? detach_literal(&element, composer->meter, composer->arena)
        : element.kind == LD_NODE_LANGUAGE ? restore_leaf(composer, kept, text, &element)
                                           : detach_children(&element, first, composer->arena);
    return ld_meter_allocated(composer->meter,
                              is_copied && LD_ARRAY_PUSH(&network->elements, element));
}

bool ld_fragment_recall(struct ld_composer *composer, struct ld_key key, struct ld_bytes text,
                        struct ld_fragment *fragment) {
    const struct ld_index *index = composer->index;
    struct ld_meter *meter = composer->meter;
    struct kept_fragment *kept =
        index == NULL ? NULL : ld_cache_find(index->entry.cache, cache_key(index, key));
    if (kept == NULL) {
        return false;
    }
    uint32_t first = ld_composer_count(composer);
    bool fits = kept->count <= LD_MAX_NODES - first; /* or else reading it gives the refusal */
    if (fits && ld_meter_work(meter, kept->cost.work) &&
        ld_meter_memory(meter, kept->cost.memory)) {
        for (uint32_t i = 0; i < kept->count && ld_meter_ok(meter); i++) {
            restore(composer, &kept->elements[i], first, text);
        }
    }
    *fragment = (struct ld_fragment){first + kept->fragment.node, kept->fragment.note};
    ld_entry_release(&kept->entry);
    return fits;
}
