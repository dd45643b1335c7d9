/* Checks each node, and works out what the threads need to know of it. No element is empty and no
 * dispatch has a trigger that leads nowhere, so every thread can reach a match. */
#include "mask/compose/free_text.h"
#include "mask/compose/marker.h"
#include "mask/compose/network.h"
#include "mask/language.h"

enum {
    MOST_NAME_SIZE = 256,
    FEWEST_GATED = 5,
    MOST_LEAD_SIZE = 512,
};

const struct ld_bytes *ld_element_name(struct ld_composer *composer, struct ld_bytes name) {
    struct ld_meter *meter = composer->meter;
    struct ld_table *names = &composer->network->names;
    uint64_t hash = ld_hash(name.data, name.size);
    struct ld_probe probe = ld_table_probe(names, hash);
    while (ld_table_next(names, &probe)) {
        if (ld_bytes_equal(*(const struct ld_bytes *)ld_probe_pointer(&probe), name)) {
            return ld_probe_pointer(&probe);
        }
    }
    if (name.size > MOST_NAME_SIZE) {
        ld_error_set(&meter->error, LD_LIMIT_EXCEEDED, "its name has %zu bytes; the limit is %d",
                     name.size, MOST_NAME_SIZE);
    } else if (memchr(name.data, '/', name.size) != NULL ||
               memchr(name.data, 0, name.size) != NULL) {
        ld_error_set(&meter->error, LD_INVALID_ARGUMENT, "a name cannot hold \"/\" or NUL");
    } else if (!ld_language_check_utf8(name, &meter->error)) {
        ld_error_prefix(&meter->error, "its name");
    }
    const struct ld_bytes *kept = ld_arena_copy(composer->arena, &name, 1, sizeof name);
    ld_meter_allocated(meter, kept != NULL && ld_table_insert(names, hash, (uintptr_t)kept));
    return kept;
}

static void make_literal(struct ld_composer *composer, const struct ld_node *node,
                         struct ld_element *element) {
    struct ld_bytes marker;
    if (ld_marker_read(composer, node->text, &marker)) {
        struct ld_literal literal = ld_literal_of(marker, composer->meter);
        element->literal = ld_composer_copy(composer, &literal, 1, sizeof literal);
        element->is_nullable = marker.size == 0;
    }
}

/* Rounds of a nullable child can be empty, so none is owed. */
static void make_repeat(struct ld_composer *composer, const struct ld_node *node,
                        struct ld_element *element) {
    if (node->has_max && node->min > node->max) {
        ld_error_set(&composer->meter->error, LD_INVALID_ARGUMENT,
                     "its min, %u, is above its max, %u", node->min, node->max);
    }
    element->min = ld_composer_is_nullable(composer, node->children[0]) ? 0 : node->min;
    element->max = node->has_max ? node->max : LD_UNBOUNDED;
    element->is_nullable = element->min == 0;
}

static void make_dispatch(struct ld_composer *composer, const struct ld_node *node,
                          struct ld_element *element) {
    const struct ld_node *text = composer->network->elements.items[node->children[0]].node;
    const char *fault =
        node->string_count == 0 ? "a dispatch needs at least one trigger"
        : text == NULL || text->kind != LD_NODE_TEXT || text->has_max
            ? "a dispatch's first child must be free text, with no limit on its characters"
        : node->loops && ld_composer_is_nullable(composer, node->children[1])
            ? "in a loop, what a trigger starts cannot match the empty text"
            : NULL;
    if (fault != NULL) {
        ld_error_set(&composer->meter->error, LD_INVALID_ARGUMENT, "%s", fault);
        return;
    }
    element->triggers = ld_markers_read(composer, "trigger", node->strings, node->string_count);
    element->text = ld_network_own(
        composer->network, ld_free_text_new(composer, text, element->triggers, node->string_count));
    element->is_nullable = !node->is_required;
    if (element->text != NULL && node->is_required && !ld_free_text_can_fire(element->text)) {
        ld_error_set(&composer->meter->error, LD_INVALID_ARGUMENT,
                     "a trigger is required, but each holds something that the text excludes");
    }
}

static void check_triggers(struct ld_composer *composer, const struct ld_node *node) {
    struct ld_network *network = composer->network;
    uint32_t index = (uint32_t)network->elements.count - 1;
    const struct ld_element *element = &network->elements.items[index];
    for (size_t i = 0; i < node->string_count && ld_meter_ok(composer->meter); i++) {
        if (!ld_free_text_repeats(element->text, i) &&
            !ld_dispatch_takes(network, index, element->triggers[i])) {
            (void)LD_METER_FAIL(
                composer->meter, LD_INVALID_ARGUMENT,
                "trigger %zu, %s, starts nothing that may follow, or stops inside a special token",
                i, ld_quote(node->strings[i]).text);
        }
    }
}

static void take_from_children(const struct ld_network *network, struct ld_element *element) {
    uint32_t nullable_count = 0;
    for (uint32_t i = 0; i < element->child_count; i++) {
        const struct ld_element *child = &network->elements.items[element->children[i]];
        nullable_count += child->is_nullable;
        element->has_names |= child->has_names;
        element->depth = child->depth < element->depth ? element->depth : child->depth + 1;
    }
    element->is_nullable = element->kind == LD_NODE_ONE_OF ? nullable_count > 0
                                                           : nullable_count == element->child_count;
}

void ld_element_add(struct ld_composer *composer, const struct ld_node *node) {
    struct ld_network *network = composer->network;
    struct ld_meter *meter = composer->meter;
    struct ld_element element = {
        .kind = node->kind,
        .child_count = (uint32_t)node->child_count,
        .children = node->children,
        .name = node->name.size > 0 ? ld_element_name(composer, node->name) : NULL,
        .budget = node->has_budget ? node->budget : LD_UNBOUNDED,
        .depth = 1,
        .has_names = node->name.size > 0,
        .is_thought = node->is_thought,
        .is_required = node->is_required,
        .loops = node->loops,
    };
    take_from_children(network, &element);
    if (element.depth > LD_MAX_DEPTH) {
        (void)LD_METER_FAIL(meter, LD_LIMIT_EXCEEDED, "parts are nested more than %d deep",
                            LD_MAX_DEPTH);
    }
    if (!ld_meter_memory(meter, 2 * sizeof element)) {
        return;
    }
    if (node->kind == LD_NODE_TEXT || node->kind == LD_NODE_DISPATCH) {
        element.node = ld_composer_copy(composer, node, 1, sizeof *node);
    }
    if (node->kind == LD_NODE_LITERAL) {
        make_literal(composer, node, &element);
    } else if (node->kind == LD_NODE_REPEAT) {
        make_repeat(composer, node, &element);
    } else if (node->kind == LD_NODE_DISPATCH) {
        make_dispatch(composer, node, &element);
    } else if (node->kind != LD_NODE_SEQUENCE && node->kind != LD_NODE_ONE_OF) {
        element.leaf = ld_leaf_get(composer, node);
        element.is_nullable = element.leaf != NULL && element.leaf->is_nullable;
    }
    network->has_reading |= element.has_names || element.is_thought;
    if (ld_meter_allocated(meter, LD_ARRAY_PUSH(&network->elements, element)) &&
        node->kind == LD_NODE_DISPATCH) {
        check_triggers(composer, node);
    }
}

/* Appends the literal text that every match starts with, and says whether that is all of it. A gate
 * counts no tokens for what it stands in for, so a lead stops at a budget. */
static bool append_lead(struct ld_network *network, uint32_t index, ld_buffer *lead) {
    struct ld_meter *meter = network->recogniser.meter;
    const struct ld_element *element = &network->elements.items[index];
    if (!ld_meter_work(meter, 1) || element->budget != LD_UNBOUNDED || element->is_thought) {
        return false;
    }
    if (element->kind == LD_NODE_LITERAL) {
        struct ld_bytes marker = element->literal->marker;
        return lead->count + marker.size <= MOST_LEAD_SIZE &&
               ld_meter_allocated(meter, LD_ARRAY_APPEND(lead, marker.data, marker.size));
    }
    bool is_all = element->kind == LD_NODE_SEQUENCE;
    for (uint32_t i = 0; is_all && i < element->child_count; i++) {
        is_all = append_lead(network, element->children[i], lead);
    }
    return is_all;
}

static struct ld_gate make_gate(struct ld_network *network, const struct ld_element *element) {
    struct ld_meter *meter = network->recogniser.meter;
    struct ld_gate gate = {0};
    gate.leads = ld_network_allocate(network, element->child_count, sizeof *gate.leads);
    gate.entries = ld_network_allocate(network, element->child_count, sizeof *gate.entries);
    LD_ARRAY(struct ld_spelling) spellings = {0};
    ld_buffer lead = {0};
    for (uint32_t i = 0; gate.entries != NULL && i < element->child_count; i++) {
        lead.count = 0;
        append_lead(network, element->children[i], &lead);
        uint8_t *kept = lead.count == 0 ? NULL : ld_network_allocate(network, lead.count, 1);
        if (kept == NULL || spellings.count == 0) {
            gate.entries[gate.entry_count++] = kept == NULL ? i : LD_UNBOUNDED;
        }
        if (kept != NULL) {
            gate.leads[i] = (struct ld_bytes){memcpy(kept, lead.items, lead.count), lead.count};
            struct ld_spelling spelling = {kept, (uint32_t)lead.count, i};
            ld_meter_allocated(meter, LD_ARRAY_PUSH(&spellings, spelling));
        }
    }
    if (spellings.count >= FEWEST_GATED && ld_meter_ok(meter)) {
        gate.trie =
            ld_network_own(network, ld_marker_trie_new(spellings.items, spellings.count, meter));
    }
    free(spellings.items);
    free(lead.items);
    return gate;
}

const struct ld_gate *ld_element_gate(struct ld_network *network, uint32_t index) {
    static const struct ld_gate none;
    struct ld_element *element = &network->elements.items[index];
    if (element->gate == NULL && element->child_count >= FEWEST_GATED) {
        struct ld_gate gate = make_gate(network, element);
        element->gate = ld_network_allocate(network, 1, sizeof gate);
        if (element->gate != NULL) {
            *element->gate = gate;
        }
    }
    return element->gate == NULL ? &none : element->gate;
}
