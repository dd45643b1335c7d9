/* Reads a weighted length (weighted.h), which a schema's pattern may have, as the client's do for
 * Pydantic's URLs, addresses and bytes. This one takes up to 100 characters, with spaces as three:
 *
 *     (?&weighted{0,100}+2(.* ))
 */
#include "mask/regex/syntax/syntax.h"
#include "mask/regex/weighted.h"

static bool read_bounds(struct ld_syntax_parser *parser, struct ld_weighted *weighted) {
    if (ld_syntax_take_number(parser, 10, SIZE_MAX, &weighted->min) == 0 ||
        !ld_syntax_take(parser, ",")) {
        return false;
    }
    if (ld_syntax_take_number(parser, 10, SIZE_MAX, &weighted->max) == 0) {
        weighted->max = LD_UNBOUNDED;
    }
    return weighted->min != LD_UNBOUNDED && ld_syntax_take(parser, "}");
}

static bool read_weight(struct ld_syntax_parser *parser, int32_t *weight) {
    bool is_negative = ld_syntax_take(parser, "-");
    uint32_t size;
    if (!(is_negative || ld_syntax_take(parser, "+")) ||
        ld_syntax_take_number(parser, 10, SIZE_MAX, &size) == 0 || size > LD_GREATEST_WEIGHT) {
        return false;
    }
    *weight = is_negative ? -(int32_t)size : (int32_t)size;
    return ld_syntax_take(parser, "(");
}

bool ld_syntax_read_weighted(struct ld_syntax_parser *parser, size_t start, ld_term *term) {
    static const char *const form = "write a weighted length as (?&weighted{0,9}+2(pattern)), with "
                                    "up to 32 weights of up to 1000";
    struct ld_weight items[LD_MOST_WEIGHTS];
    struct ld_weighted weighted = {.items = items};
    if (!read_bounds(parser, &weighted)) {
        return ld_syntax_invalid(parser, start, form);
    }
    for (; !ld_syntax_take(parser, ")"); weighted.count++) {
        struct ld_syntax pattern;
        if (weighted.count == LD_MOST_WEIGHTS ||
            !read_weight(parser, &items[weighted.count].weight)) {
            return ld_syntax_invalid(parser, start, form);
        }
        if (!ld_syntax_read_content(parser, start, parser->flags, &pattern)) {
            return false;
        }
        const struct ld_term_node *node =
            pattern.kind == LD_SYNTAX_TERM ? ld_node_of(parser->pool, pattern.term) : NULL;
        if (node == NULL || !node->plain || node->has_capture) {
            return ld_syntax_unsupported(parser, start,
                                         "a weight's pattern has an assertion or a rule");
        }
        items[weighted.count].pattern = pattern.term;
    }
    *term = ld_term_weighted(parser->pool, weighted);
    return true;
}
