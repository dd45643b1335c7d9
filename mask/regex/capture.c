#include "mask/regex/capture.h"

static struct ld_term_hash hash_of(struct ld_pool *pool, enum ld_term_kind kind,
                                   const struct ld_capture_type *type, struct ld_term_hash rest) {
    struct ld_term_hash of_type = {.low = (uintptr_t)type};
    return ld_recipe_hash(pool, (struct ld_recipe){.kind = kind, .parts = {of_type, rest}});
}

ld_term ld_capture_regular_part(struct ld_pool *pool, const struct ld_term_node *node) {
    return ld_term_concat(pool, ld_term_character(pool, node->capture.type->opening),
                          node->capture.regular);
}

ld_term ld_term_capture(struct ld_pool *pool, const struct ld_capture_type *type, ld_term regular) {
    const struct ld_term_node *rest = ld_node_of(pool, regular);
    struct ld_term_node node = {
        .hash = hash_of(pool, LD_KIND_CAPTURE, type, rest->hash),
        .kind = LD_KIND_CAPTURE,
        .capture = {type, .regular = regular},
        .first = ld_ascii_of(type->opening),
        .alphabet = ld_ascii_of(type->opening) | rest->alphabet,
        .has_wide = rest->has_wide,
        .shortest = rest->shortest + 1,
        .longest = ld_lesser(rest->longest + 1, LD_INFINITE_LENGTH),
        .farthest = ld_greater(rest->farthest, rest->shortest + 1),
        .stride = rest->stride,
        .largest_count = rest->largest_count,
        .depth = (uint16_t)(rest->depth + 1),
        .plain = true,
        .has_capture = true,
    };
    ld_term known = ld_pool_find(pool, node.hash);
    return known != LD_TERM_EMPTY ? known : ld_pool_add(pool, &node);
}

static ld_ascii characters_of(const struct ld_capture_type *type) {
    ld_ascii set = 0;
    for (const char *character = type->characters; *character != '\0'; character++) {
        set |= ld_ascii_of((uint8_t)*character);
    }
    return set;
}

/* The ways in which a text can go on by at least a character. */
static ld_term captured(struct ld_pool *pool, const struct ld_capture_type *type,
                        struct ld_bytes text) {
    if (text.size == type->longest) {
        return LD_TERM_EMPTY;
    }
    struct ld_term_hash hash =
        hash_of(pool, LD_KIND_CAPTURED, type, ld_pool_hash(pool, text.data, text.size));
    ld_term known = ld_pool_find(pool, hash);
    if (known != LD_TERM_EMPTY) {
        return known;
    }
    const uint8_t *kept = ld_pool_keep(pool, text.data, text.size, 1);
    return ld_pool_add(pool, &(struct ld_term_node){
                                 .hash = hash,
                                 .kind = LD_KIND_CAPTURED,
                                 .capture = {type, kept, .size = (uint32_t)text.size},
                                 .first = characters_of(type),
                                 .alphabet = LD_ALL_ASCII,
                                 .has_wide = true,
                                 .shortest = 1,
                                 .longest = LD_INFINITE_LENGTH,
                                 .has_captured = true,
                             });
}

ld_term ld_capture_derive(struct ld_pool *pool, const struct ld_term_node *node,
                          uint8_t character) {
    struct ld_capture capture = node->capture;
    if (node->kind == LD_KIND_CAPTURE) {
        return ld_term_or(pool, capture.regular, captured(pool, capture.type, ld_bytes_of("")));
    }
    uint8_t longer[LD_LONGEST_CAPTURE];
    memcpy(longer, capture.text, capture.size);
    longer[capture.size] = character;
    struct ld_bytes text = {longer, capture.size + 1};
    return ld_term_or(pool, capture.type->follow(pool, text), captured(pool, capture.type, text));
}

/* ---- Forgetting ---- */

/* All that the capture might go on to match. */
static ld_term widest_of(struct ld_pool *pool, const struct ld_capture_type *type) {
    for (const char *character = type->characters; *character != '\0'; character++) {
        ld_set_gather(pool, (struct ld_range){(uint8_t)*character, (uint8_t)*character});
    }
    ld_term texts = ld_term_repeat(pool, ld_set_gathered(pool), 1, LD_UNBOUNDED);
    return ld_term_concat(pool, texts, type->may_follow);
}

/* The result matches less than the term; or more, if `widens`, as it must under a complement. A
 * text is only ever at the start of a term, so no chain, repeat or loop has one further in. */
static ld_term forget(struct ld_pool *pool, ld_term term, bool widens) {
    const struct ld_term_node *node = ld_node_of(pool, term);
    if (!node->has_captured || !ld_meter_work(pool->meter, 1)) {
        return node->has_captured ? LD_TERM_EMPTY : term;
    }
    size_t mark = ld_stack_mark(pool);
    ld_term all = LD_TERM_ANYTHING;
    switch (node->kind) {
    case LD_KIND_CONCAT:
        return ld_term_concat(pool, forget(pool, node->head, widens), node->tail);
    case LD_KIND_OR:
        for (uint32_t i = 0; i < node->list.count; i++) {
            ld_stack_push(pool, forget(pool, node->list.items[i], widens));
        }
        return ld_or_stacked(pool, mark);
    case LD_KIND_AND:
        for (uint32_t i = 0; i < node->list.count; i++) {
            all = ld_term_and(pool, all, forget(pool, node->list.items[i], widens));
        }
        return all;
    case LD_KIND_NOT:
        return ld_term_not(pool, forget(pool, node->inner, !widens));
    default:
        return widens ? widest_of(pool, node->capture.type) : LD_TERM_EMPTY;
    }
}

ld_term ld_term_forget_captured(struct ld_pool *pool, ld_term term) {
    return forget(pool, term, false);
}
