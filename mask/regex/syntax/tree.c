/* Builds the syntax tree, making a term at once of whatever holds no assertion. */
#include "base/utf8.h"
#include "mask/regex/syntax/syntax.h"

void ld_syntax_push(struct ld_syntax_parser *parser, struct ld_syntax part) {
    ld_meter_allocated(parser->pool->meter, LD_ARRAY_PUSH(&parser->parts, part));
}

static struct ld_syntax with_parts(struct ld_syntax_parser *parser, struct ld_syntax node,
                                   const struct ld_syntax *parts, size_t count) {
    node.parts = ld_arena_copy(&parser->arena, parts, count, sizeof *parts);
    node.count = (uint32_t)count;
    return ld_meter_allocated(parser->pool->meter, node.parts != NULL)
               ? node
               : ld_syntax_of(LD_TERM_EMPTY);
}

/* Pops the parts above the mark. If all are terms, they go on the pool's stack. */
static bool pop_terms(struct ld_syntax_parser *parser, size_t mark) {
    size_t end = parser->parts.count;
    parser->parts.count = mark;
    for (size_t i = mark; i < end; i++) {
        if (parser->parts.items[i].kind != LD_SYNTAX_TERM) {
            return false;
        }
    }
    for (size_t i = mark; i < end; i++) {
        ld_stack_push(parser->pool, parser->parts.items[i].term);
    }
    return true;
}

/* Makes one term of the characters that start at an index, and moves the index past them. */
static ld_term literal_at(struct ld_syntax_parser *parser, size_t *index) {
    const struct ld_syntax *parts = parser->parts.items;
    parser->text.count = 0;
    for (; *index < parser->parts.count && parts[*index].kind == LD_SYNTAX_CHARACTER; ++*index) {
        uint8_t bytes[4];
        size_t size = ld_utf8_encode(parts[*index].character, bytes);
        ld_meter_allocated(parser->pool->meter, LD_ARRAY_APPEND(&parser->text, bytes, size));
    }
    return ld_term_literal(parser->pool, (struct ld_bytes){parser->text.items, parser->text.count});
}

static void join_characters(struct ld_syntax_parser *parser, size_t mark) {
    struct ld_syntax *parts = parser->parts.items;
    size_t kept = mark;
    for (size_t i = mark; i < parser->parts.count;) {
        parts[kept++] = parts[i].kind == LD_SYNTAX_CHARACTER ? ld_syntax_of(literal_at(parser, &i))
                                                             : parts[i++];
    }
    parser->parts.count = kept;
}

struct ld_syntax ld_syntax_sequence(struct ld_syntax_parser *parser, size_t mark) {
    join_characters(parser, mark);
    size_t count = parser->parts.count - mark;
    size_t terms = ld_stack_mark(parser->pool);
    if (pop_terms(parser, mark)) {
        return ld_syntax_of(ld_concat_stacked(parser->pool, terms, LD_TERM_EPSILON));
    }
    return with_parts(parser, (struct ld_syntax){.kind = LD_SYNTAX_SEQUENCE},
                      parser->parts.items + mark, count);
}

struct ld_syntax ld_syntax_choice(struct ld_syntax_parser *parser, size_t mark) {
    size_t count = parser->parts.count - mark;
    if (count == 1) {
        return parser->parts.items[--parser->parts.count];
    }
    size_t terms = ld_stack_mark(parser->pool);
    if (pop_terms(parser, mark)) {
        ld_merge_words(parser->pool, terms);
        return ld_syntax_of(ld_or_stacked(parser->pool, terms));
    }
    return with_parts(parser, (struct ld_syntax){.kind = LD_SYNTAX_CHOICE},
                      parser->parts.items + mark, count);
}

struct ld_syntax ld_syntax_repeat(struct ld_syntax_parser *parser, struct ld_syntax part,
                                  uint32_t min, uint32_t max) {
    if (part.kind == LD_SYNTAX_CHARACTER) {
        part = ld_syntax_of(ld_term_character(parser->pool, part.character));
    }
    if (part.kind == LD_SYNTAX_TERM) {
        return ld_syntax_of(ld_term_repeat(parser->pool, part.term, min, max));
    }
    return with_parts(parser, (struct ld_syntax){.kind = LD_SYNTAX_REPEAT, .min = min, .max = max},
                      &part, 1);
}

struct ld_syntax ld_syntax_ahead(struct ld_syntax_parser *parser, struct ld_syntax part,
                                 bool negated) {
    return with_parts(parser, (struct ld_syntax){.kind = LD_SYNTAX_AHEAD, .negated = negated},
                      &part, 1);
}

/* Splits each context that lies partly in the set. */
static void refine_contexts(struct ld_pool *pool, struct ld_contexts *contexts, ld_term set) {
    for (size_t i = 1, end = contexts->count; i < end; i++) {
        ld_term inside = ld_set_intersection(pool, contexts->sets[i], set);
        if (inside == LD_TERM_EMPTY || inside == contexts->sets[i]) {
            continue;
        }
        if (contexts->count == LD_MAX_CONTEXTS) {
            (void)LD_METER_FAIL(pool->meter, LD_LIMIT_EXCEEDED,
                                "a pattern's look-behinds tell apart more than the limit of %d "
                                "kinds of character",
                                LD_MAX_CONTEXTS - 1);
            return;
        }
        contexts->sets[contexts->count++] =
            ld_set_intersection(pool, contexts->sets[i], ld_set_complement(pool, set));
        contexts->sets[i] = inside;
    }
}

struct ld_syntax ld_syntax_behind(struct ld_syntax_parser *parser, ld_term set, bool negated) {
    if (set != LD_TERM_ANY_CHARACTER) {
        refine_contexts(parser->pool, &parser->contexts, set);
    }
    return (struct ld_syntax){.kind = LD_SYNTAX_BEHIND, .term = set, .negated = negated};
}
