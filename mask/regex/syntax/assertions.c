/* Turns a tree with anchors, word boundaries and look-around into a term without them.
 *
 * It works from the end of the pattern to the start, carrying the language of all the text that may
 * follow. A look-ahead is then an intersection with that language. To look behind, it carries one
 * language for each context: each kind of character that can come just before. */
#include "mask/regex/syntax/syntax.h"

/* Up to this many optional turns of a repeat are nested directly, which keeps a term plain. */
#define NESTED_TURNS 4

/* What may follow a place, by context. A turn of a repeat must read something, so `stayed` is for
 * when nothing has been read since the innermost turn began, and `moved` for when something has. */
struct rest {
    ld_term stayed[LD_MAX_CONTEXTS];
    ld_term moved[LD_MAX_CONTEXTS];
};

struct resolver {
    struct ld_pool *pool;
    const struct ld_contexts *contexts;
    struct ld_recipe next_loop; /* the pattern, and a count of its loops */
};

static void prepend(struct resolver *resolver, const struct ld_syntax *node, struct rest *rest);

static struct rest everywhere(ld_term term) {
    struct rest rest;
    for (size_t i = 0; i < LD_MAX_CONTEXTS; i++) {
        rest.stayed[i] = rest.moved[i] = term;
    }
    return rest;
}

static void unite(struct resolver *resolver, struct rest *rest, const struct rest *other) {
    for (size_t i = 0; i < resolver->contexts->count; i++) {
        rest->stayed[i] = ld_term_or(resolver->pool, rest->stayed[i], other->stayed[i]);
        rest->moved[i] = ld_term_or(resolver->pool, rest->moved[i], other->moved[i]);
    }
}

static bool are_all(const ld_term *terms, size_t count, ld_term term) {
    for (size_t i = 0; i < count; i++) {
        if (terms[i] != term) {
            return false;
        }
    }
    return true;
}

/* The term's matches that end with a character of the set. */
static ld_term ending_in(struct ld_pool *pool, ld_term term, ld_term set) {
    const struct ld_term_node *node = ld_node_of(pool, term);
    if (node->kind == LD_KIND_SET) {
        return ld_set_intersection(pool, term, set);
    }
    if (node->kind == LD_KIND_REPEAT && !ld_term_is_nullable(pool, node->repeat.term)) {
        return ld_term_concat(pool, ld_repeat_less_one(pool, node->repeat),
                              ending_in(pool, node->repeat.term, set));
    }
    if (set == LD_TERM_ANY_CHARACTER && !node->nullable) {
        return term;
    }
    return ld_term_and(pool, term, ld_term_concat(pool, LD_TERM_ANYTHING, set));
}

/* The term's matches but the empty one, each with what may follow its last character. */
static ld_term read_some(struct resolver *resolver, ld_term term, const ld_term *moved) {
    struct ld_pool *pool = resolver->pool;
    const struct ld_contexts *contexts = resolver->contexts;
    if (are_all(moved + 1, contexts->count - 1, moved[1])) {
        return ld_term_concat(pool, ending_in(pool, term, LD_TERM_ANY_CHARACTER), moved[1]);
    }
    size_t mark = ld_stack_mark(pool);
    for (size_t i = 1; i < contexts->count; i++) {
        ld_stack_push(pool,
                      ld_term_concat(pool, ending_in(pool, term, contexts->sets[i]), moved[i]));
    }
    return ld_or_stacked(pool, mark);
}

static void prepend_term(struct resolver *resolver, ld_term term, struct rest *rest) {
    size_t count = resolver->contexts->count;
    ld_term after = rest->moved[0];
    if (are_all(rest->moved, count, after) && are_all(rest->stayed, count, after)) {
        *rest = everywhere(ld_term_concat(resolver->pool, term, after));
        return;
    }
    struct rest reading = everywhere(read_some(resolver, term, rest->moved));
    if (ld_term_is_nullable(resolver->pool, term)) {
        unite(resolver, &reading, rest);
    }
    *rest = reading;
}

static void prepend_choice(struct resolver *resolver, const struct ld_syntax *node,
                           struct rest *rest) {
    struct ld_pool *pool = resolver->pool;
    size_t width = 2 * resolver->contexts->count;
    size_t count = node->count;
    /* NOLINTNEXTLINE(clang-analyzer-optin.portability.UnixAPI): there is always a context */
    ld_term *columns = calloc(width * count, sizeof *columns);
    if (columns == NULL) {
        ld_meter_allocated(pool->meter, false);
        return;
    }
    for (size_t part = 0; part < count; part++) {
        struct rest alternative = *rest;
        prepend(resolver, &node->parts[part], &alternative);
        for (size_t i = 0; i < resolver->contexts->count; i++) {
            columns[2 * i * count + part] = alternative.stayed[i];
            columns[(2 * i + 1) * count + part] = alternative.moved[i];
        }
    }
    for (size_t i = 0; i < resolver->contexts->count; i++) {
        rest->stayed[i] = ld_term_or_all(pool, columns + 2 * i * count, count);
        rest->moved[i] = ld_term_or_all(pool, columns + (2 * i + 1) * count, count);
    }
    free(columns);
}

/* Prepends a turn that may be left out for `exit`. If `endless`, more turns may follow it. The turn
 * is a loop node, so it can refer to itself and adds no depth. */
static void prepend_turn(struct resolver *resolver, const struct ld_syntax *body, bool endless,
                         const struct rest *exit, struct rest *rest) {
    struct ld_pool *pool = resolver->pool;
    size_t count = resolver->contexts->count;
    struct rest loops = {0};
    for (size_t i = 0; i < count; i++) {
        resolver->next_loop.numbers[1]++;
        loops.stayed[i] = loops.moved[i] =
            ld_term_loop(pool, ld_recipe_hash(pool, resolver->next_loop));
    }
    struct rest start = *exit;
    unite(resolver, &start, &loops);

    struct rest turn = endless ? start : *rest;
    memset(turn.stayed, 0, sizeof turn.stayed);
    prepend(resolver, body, &turn);
    for (size_t i = 0; i < count && ld_meter_ok(pool->meter); i++) {
        ld_node_of(pool, loops.moved[i])->inner = ld_term_narrow_limits(pool, turn.stayed[i]);
    }
    *rest = start;
}

static void prepend_repeat(struct resolver *resolver, const struct ld_syntax *node,
                           struct rest *rest) {
    const struct rest exit = *rest;
    struct ld_meter *meter = resolver->pool->meter;
    bool endless = node->max == LD_UNBOUNDED;
    uint32_t optional = endless ? 1 : node->max - node->min;
    for (uint32_t i = 0; i < optional && ld_meter_ok(meter); i++) {
        if (endless || optional > NESTED_TURNS) {
            prepend_turn(resolver, node->parts, endless, &exit, rest);
        } else {
            prepend(resolver, node->parts, rest);
            unite(resolver, rest, &exit);
        }
    }
    for (uint32_t i = 0; i < node->min && ld_meter_ok(meter); i++) {
        prepend(resolver, node->parts, rest);
    }
}

/* The texts that a look-ahead lets follow. */
static struct rest allowed_ahead(struct resolver *resolver, const struct ld_syntax *node) {
    struct ld_pool *pool = resolver->pool;
    const struct ld_syntax *part = node->parts;
    if (node->negated && part->kind == LD_SYNTAX_TERM && ld_term_is_set(pool, part->term)) {
        ld_term other = ld_term_concat(pool, ld_set_complement(pool, part->term), LD_TERM_ANYTHING);
        return everywhere(ld_term_or(pool, LD_TERM_EPSILON, other));
    }
    struct rest allowed = everywhere(LD_TERM_ANYTHING);
    prepend(resolver, part, &allowed);
    for (size_t i = 0; node->negated && i < resolver->contexts->count; i++) {
        allowed.moved[i] = ld_term_not(pool, allowed.moved[i]);
    }
    return allowed;
}

static void prepend_ahead(struct resolver *resolver, const struct ld_syntax *node,
                          struct rest *rest) {
    struct rest allowed = allowed_ahead(resolver, node);
    for (size_t i = 0; i < resolver->contexts->count; i++) {
        rest->stayed[i] = ld_term_and(resolver->pool, rest->stayed[i], allowed.moved[i]);
        rest->moved[i] = ld_term_and(resolver->pool, rest->moved[i], allowed.moved[i]);
    }
}

static void prepend_behind(struct resolver *resolver, const struct ld_syntax *node,
                           struct rest *rest) {
    for (size_t i = 0; i < resolver->contexts->count; i++) {
        ld_term shared =
            ld_set_intersection(resolver->pool, resolver->contexts->sets[i], node->term);
        if ((shared != LD_TERM_EMPTY) == node->negated) {
            rest->stayed[i] = rest->moved[i] = LD_TERM_EMPTY;
        }
    }
}

/* Takes `rest` from the place after the node to the place before it. */
static void prepend(struct resolver *resolver, const struct ld_syntax *node, struct rest *rest) {
    if (!ld_meter_work(resolver->pool->meter, resolver->contexts->count)) {
        return;
    }
    switch (node->kind) {
    case LD_SYNTAX_SEQUENCE:
        for (uint32_t i = node->count; i > 0; i--) {
            prepend(resolver, &node->parts[i - 1], rest);
        }
        break;
    case LD_SYNTAX_CHOICE:
        prepend_choice(resolver, node, rest);
        break;
    case LD_SYNTAX_REPEAT:
        prepend_repeat(resolver, node, rest);
        break;
    case LD_SYNTAX_AHEAD:
        prepend_ahead(resolver, node, rest);
        break;
    case LD_SYNTAX_BEHIND:
        prepend_behind(resolver, node, rest);
        break;
    default:
        prepend_term(resolver, node->term, rest);
    }
}

ld_term ld_syntax_resolve(struct ld_syntax_parser *parser, const struct ld_syntax *tree) {
    struct ld_pool *pool = parser->pool;
    struct resolver resolver = {
        .pool = pool,
        .contexts = &parser->contexts,
        .next_loop = {LD_KIND_LOOP,
                      {parser->mode},
                      {ld_pool_hash(pool, parser->pattern.data, parser->pattern.size)}},
    };
    ld_term margin = parser->mode == LD_REGEX_SEARCH ? LD_TERM_ANYTHING : LD_TERM_EPSILON;
    struct rest rest = everywhere(margin);
    prepend(&resolver, tree, &rest);
    if (parser->mode == LD_REGEX_SEARCH) {
        prepend_term(&resolver, margin, &rest);
    }
    return rest.moved[0];
}
