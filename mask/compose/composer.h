/* Builds a list of nodes, for the front ends that lower to the algebra:
 *
 *     uint32_t parts[] = {ld_compose_literal(composer, begin), content};
 *     uint32_t tag = ld_compose_named(composer, ld_compose_sequence(composer, parts, 2), name);
 *
 * Each call returns a node's index. A failure goes to the meter, and later calls then do nothing,
 * so a front end looks at the meter once. A node's `children`, `ids` and list of `strings` are
 * copied; all text is borrowed, and may be kept in the composer's arena. */
#pragma once

#include "mask/recogniser.h"
#include "mask/source.h"
#include "mask/tokens/index.h"

#define LD_MAX_NODES (1 << 19)

struct ld_network;

struct ld_compile_cost {
    uint64_t work;
    size_t memory;
};

struct ld_composer {
    struct ld_network *network;
    struct ld_arena *arena;       /* lasts as long as the compiled constraint */
    const struct ld_index *index; /* NULL when there is no vocabulary */
    struct ld_meter *meter;
    struct ld_compile_cost of_languages; /* their share of what is on the meter */
};

/* Checks the node and compiles its language, so a refusal comes from this call. Forms, which are
 * tags, reasoning and the front ends that are text, are lowered to other nodes. */
uint32_t ld_compose(struct ld_composer *composer, struct ld_node node);

/* Zeroed memory in the arena, charged to the meter; or NULL. */
void *ld_composer_allocate(struct ld_composer *composer, size_t count, size_t item_size);
void *ld_composer_copy(struct ld_composer *composer, const void *items, size_t count,
                       size_t item_size);

/* Of the nodes so far. */
uint32_t ld_composer_count(const struct ld_composer *composer);
/* A node that means what that one does, if it is free text or has children. Of any other, only the
 * kind is given. */
struct ld_node ld_composer_node(const struct ld_composer *composer, uint32_t index);

/* Whether the node matches the empty text. */
bool ld_composer_is_nullable(const struct ld_composer *composer, uint32_t node);

static inline uint32_t ld_compose_language(struct ld_composer *composer,
                                           struct ld_language language) {
    return ld_compose(composer, (struct ld_node){LD_NODE_LANGUAGE, .language = language});
}

static inline uint32_t ld_compose_literal(struct ld_composer *composer, struct ld_bytes marker) {
    return ld_compose(composer, (struct ld_node){LD_NODE_LITERAL, .text = marker});
}

static inline uint32_t ld_compose_sequence(struct ld_composer *composer, const uint32_t *children,
                                           size_t count) {
    return ld_compose(
        composer, (struct ld_node){LD_NODE_SEQUENCE, .children = children, .child_count = count});
}

static inline uint32_t ld_compose_one_of(struct ld_composer *composer, const uint32_t *children,
                                         size_t count) {
    return ld_compose(composer,
                      (struct ld_node){LD_NODE_ONE_OF, .children = children, .child_count = count});
}

#define LD_UNBOUNDED UINT32_MAX

static inline uint32_t ld_compose_repeat(struct ld_composer *composer, uint32_t child, uint32_t min,
                                         uint32_t max) {
    return ld_compose(composer,
                      (struct ld_node){LD_NODE_REPEAT, .children = &child, .child_count = 1,
                                       .min = min, .max = max, .has_max = max != LD_UNBOUNDED});
}

static inline uint32_t ld_compose_named(struct ld_composer *composer, uint32_t child,
                                        struct ld_bytes name) {
    return ld_compose(composer, (struct ld_node){LD_NODE_SEQUENCE, .children = &child,
                                                 .child_count = 1, .name = name});
}
