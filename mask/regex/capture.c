#include "mask/regex/capture.h"

static struct ld_term_hash hash_of(struct ld_pool *pool, enum ld_term_kind kind,
                                   struct ld_capture capture) {
    struct ld_term_hash text = ld_pool_hash(pool, capture.text, capture.size);
    text.low += (uintptr_t)capture.type;
    return ld_recipe_hash(
        pool,
        (struct ld_recipe){.kind = kind, .parts = {text, ld_node_of(pool, capture.regular)->hash}});
}

/* Adds a node of either kind, with a copy of its text. */
static ld_term add(struct ld_pool *pool, struct ld_term_node node) {
    node.hash = hash_of(pool, node.kind, node.capture);
    ld_term known = ld_pool_find(pool, node.hash);
    if (known != LD_TERM_EMPTY) {
        return known;
    }
    node.capture.text = ld_pool_keep(pool, node.capture.text, node.capture.size, 1);
    return ld_pool_add(pool, &node);
}

ld_term ld_capture_regular_part(struct ld_pool *pool, const struct ld_term_node *node) {
    return ld_term_concat(pool, ld_term_character(pool, node->capture.type->opening),
                          node->capture.regular);
}

ld_term ld_term_capture(struct ld_pool *pool, const struct ld_capture_type *type, ld_term regular) {
    return ld_term_capture_after(pool, type, regular, ld_bytes_of(""));
}

ld_term ld_term_capture_after(struct ld_pool *pool, const struct ld_capture_type *type,
                              ld_term regular, struct ld_bytes context) {
    const struct ld_term_node *rest = ld_node_of(pool, regular);
    struct ld_term_node node = {
        .kind = LD_KIND_CAPTURE,
        .capture = {type, context.data, (uint32_t)context.size, regular},
        .first = ld_ascii_of(type->opening),
        .alphabet = ld_ascii_of(type->opening) | rest->alphabet,
        .has_wide = rest->has_wide,
        .shortest = rest->shortest + 1,
        .longest = ld_lesser(rest->longest + 1, LD_INFINITE_LENGTH),
        .farthest = ld_greater(rest->farthest, rest->shortest + 1),
        .stride = rest->stride,
        .largest_count = (uint32_t)ld_greater(rest->largest_count, type->longest),
        .depth = (uint16_t)(rest->depth + 1),
        .plain = true,
        .has_capture = true,
    };
    return add(pool, node);
}

static ld_ascii characters_of(const struct ld_capture_type *type) {
    ld_ascii set = 0;
    for (const char *character = type->characters; *character != '\0'; character++) {
        set |= ld_ascii_of((uint8_t)*character);
    }
    return set;
}

ld_term ld_capture_character(struct ld_pool *pool, const struct ld_capture_type *type) {
    for (ld_ascii set = characters_of(type); set != 0; set &= set - 1) {
        ld_set_gather(pool, (struct ld_range){ld_ascii_lowest(set), ld_ascii_lowest(set)});
    }
    return ld_set_gathered(pool);
}

/* The ways in which a text can go on by at least a character. */
static ld_term captured(struct ld_pool *pool, const struct ld_capture_type *type,
                        struct ld_bytes text) {
    if (text.size >= type->longest) {
        return LD_TERM_EMPTY;
    }
    return add(pool, (struct ld_term_node){
                         .kind = LD_KIND_CAPTURED,
                         .capture = {type, text.data, .size = (uint32_t)text.size},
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
        return ld_term_or(
            pool, capture.regular,
            captured(pool, capture.type, (struct ld_bytes){capture.text, capture.size}));
    }
    uint8_t longer[LD_LONGEST_CAPTURE];
    memcpy(longer, capture.text, capture.size);
    longer[capture.size] = character;
    struct ld_bytes text = {longer, capture.size + 1};
    return ld_term_or(pool, capture.type->follow(pool, text), captured(pool, capture.type, text));
}

/* ---- Terms without the text ---- */

ld_term ld_capture_widest(struct ld_pool *pool, const struct ld_term_node *node) {
    const struct ld_capture_type *type = node->capture.type;
    ld_term texts =
        ld_term_repeat(pool, ld_capture_character(pool, type), 1,
                       type->longest - (uint32_t)ld_lesser(node->capture.size, type->longest));
    ld_term rest = ld_term_concat(pool, texts, type->may_follow);
    return node->kind == LD_KIND_CAPTURED
               ? rest
               : ld_term_concat(pool, ld_term_character(pool, type->opening), rest);
}

struct replacement {
    ld_captured_replacer *replace;
    void *context;
};

/* A text is only ever at the start of a term, so no chain, repeat or loop has one further in. */
static ld_term replace_in(struct ld_pool *pool, ld_term term, bool is_negated, void *replacement) {
    const struct ld_term_node *node = ld_node_of(pool, term);
    if (!node->has_captured || !ld_meter_work(pool->meter, 1)) {
        return node->has_captured ? LD_TERM_EMPTY : term;
    }
    const struct replacement *with = replacement;
    switch (node->kind) {
    case LD_KIND_CAPTURED:
        return with->replace(pool, node, is_negated, with->context);
    case LD_KIND_CONCAT:
        return ld_term_concat(pool, replace_in(pool, node->head, is_negated, replacement),
                              node->tail);
    default:
        return ld_term_rebuild(pool, term, is_negated,
                               (struct ld_rewriter){replace_in, replacement});
    }
}

ld_term ld_replace_captured(struct ld_pool *pool, ld_term term, ld_captured_replacer *replace,
                            void *context) {
    return replace_in(pool, term, false, &(struct replacement){replace, context});
}

static ld_term without_text(struct ld_pool *pool, const struct ld_term_node *node, bool is_negated,
                            void *widens) {
    return is_negated != *(bool *)widens ? ld_capture_widest(pool, node) : LD_TERM_EMPTY;
}

bool ld_term_has_captured(const struct ld_pool *pool, ld_term term) {
    return ld_node_of(pool, term)->has_captured;
}

bool ld_term_may_capture(const struct ld_pool *pool, ld_term term) {
    const struct ld_term_node *node = ld_node_of(pool, term);
    return node->has_captured || node->has_capture || node->has_loop;
}

ld_term ld_term_narrow_captured(struct ld_pool *pool, ld_term term) {
    return ld_replace_captured(pool, term, without_text, &(bool){false});
}

ld_term ld_term_widen_captured(struct ld_pool *pool, ld_term term) {
    return ld_replace_captured(pool, term, without_text, &(bool){true});
}
