/* A mask is usually read a terminal at a time (fringes.c). An ambiguous grammar can cut a token
 * such as "********" into terminals in thousands of ways, and again for each new stack. But one way
 * is enough to allow a token. So there the mask starts with the tokens that are plainly allowed,
 * and only the few others are walked through the parser, byte by byte. Plainly allowed are those
 * that
 *
 * - the top of the stack accepts by itself. Few tops differ, so their tokens are shared.
 * - are runs of a class that one terminal takes, such as [^\n]. */
#include "mask/grammar/masks.h"

#include "base/bitset.h"
#include "mask/grammar/fringes.h"
#include "mask/grammar/merge.h"
#include "mask/regex/reader.h"
#include "mask/regex/tokens.h"
#include "mask/tokens/assembly.h"
#include "mask/tokens/nodes.h"
#include "mask/tokens/walk.h"

enum {
    FEW_TASKS = 128,
    FEW_UNIONS = 64, /* of callers, in one mask */
    MOST_TASKS = 4096,
    TOP_LEVELS = 2,
    /* Few tokens are longer, so the counted repeats that take this many share one trie. */
    LONG_RUN = 32,
};

/* The ASCII character with which every match ends, or LD_ANY_BYTE. */
static int last_byte_of(struct ld_pool *pool, ld_term term) {
    uint32_t last;
    bool is_one = term != LD_TERM_EMPTY && ld_term_only_last(pool, term, &last);
    return is_one && last < 0x80 ? (int)last : LD_ANY_BYTE;
}

void ld_parser_prepare(struct ld_parser *parser) {
    const struct ld_chart *chart = &parser->chart;
    parser->key = ld_key_unique();
    parser->last_lazy_byte = last_byte_of(chart->pool, chart->network.lazy);
    if (chart->embeddings.all.count > 0) {
        parser->alphabet = (struct ld_character_class){{~0U, ~0U, ~0U, ~0U}, LD_NON_ASCII_BYTES};
    }
    for (size_t i = 0; i < chart->network.points.count; i++) {
        const struct ld_point *point = &chart->network.points.items[i];
        if (point->kind == LD_POINT_READ && ld_label_is_term(point->term) &&
            ld_term_alphabet(chart->pool, point->term, parser->alphabet.ascii)) {
            parser->alphabet.non_ascii = LD_NON_ASCII_BYTES;
        }
    }
}

static struct ld_item_set closure_of(struct ld_parser *parser, ld_state state) {
    return ld_item_sets_get(&parser->chart.sets, ld_chart_close(&parser->chart, (uint32_t)state));
}

/* Whether one terminal is being read with two counts, as the end of a line and the start of one. */
static bool has_rival_counts(struct ld_parser *parser, ld_state state) {
    struct ld_item_set set = closure_of(parser, state);
    uint32_t point = 0;
    for (uint32_t i = 0; i < set.count; i++) {
        if (ld_label_is_term(set.items[i].label) &&
            ld_term_has_counts(parser->chart.pool, set.items[i].label)) {
            if (set.items[i].point == point) {
                return true;
            }
            point = set.items[i].point;
        }
    }
    return false;
}

static bool add_runs_and_walk(struct ld_parser *parser, ld_state state,
                              struct ld_mask_builder *builder) {
    struct ld_item_set set = closure_of(parser, state);
    struct ld_term_run widest = {0};
    const size_t words = LD_COUNT_OF(widest.ascii);
    for (uint32_t i = 0; i < set.count; i = ld_item_set_run_end(set, i)) {
        struct ld_term_run run;
        if (ld_label_is_term(set.items[i].label) &&
            ld_term_find_run(parser->chart.pool, set.items[i].label, ld_mask_longest_piece(builder),
                             &run) &&
            run.most >= LONG_RUN &&
            ld_bitset_count(run.ascii, words) > ld_bitset_count(widest.ascii, words)) {
            widest = run;
        }
    }
    if (widest.most == 0) {
        return false;
    }
    struct ld_token_set *runs = ld_mask_class_tokens(
        builder, ld_run_class(&widest), widest.most == LD_UNBOUNDED ? UINT32_MAX : LONG_RUN);
    const struct ld_trie *others = ld_mask_others(builder, parser->alphabet, runs);
    if (others != NULL) {
        ld_mask_add_held(builder, runs);
        ld_mask_walk(builder, others, &parser->base, state);
    }
    return others != NULL;
}

static void add_ambiguous(struct ld_recogniser *recogniser, ld_state state,
                          struct ld_mask_builder *builder) {
    struct ld_parser *parser = (struct ld_parser *)recogniser;
    if (!add_runs_and_walk(parser, state, builder) &&
        !ld_parser_read_fringes(parser, (uint32_t)state, MOST_TASKS, builder)) {
        ld_mask_walk_all(recogniser, state, builder);
    }
}

/* These states differ in their counts, at the top of the stack, so they have no top to share. But
 * while a repeat is far from its end, all its counts give the same tokens. */
static void add_counted(struct ld_parser *parser, ld_state state, struct ld_mask_builder *builder) {
    uint32_t closure = ld_chart_close(&parser->chart, (uint32_t)state);
    uint32_t near = ld_closure_within(&parser->chart, closure, ld_mask_longest_piece(builder));
    if (near == closure) {
        add_ambiguous(&parser->base, state, builder);
    } else {
        ld_mask_add_shared(builder, ld_key_with(parser->key, near), &parser->base, near,
                           add_ambiguous);
    }
}

static bool add_top_and_walk(struct ld_parser *parser, ld_state state,
                             struct ld_mask_builder *builder) {
    uint32_t closure = ld_chart_close(&parser->chart, (uint32_t)state);
    uint32_t top = ld_closure_truncate(&parser->chart, closure, TOP_LEVELS);
    if (top == closure) {
        return false;
    }
    const struct ld_token_set *tokens = ld_mask_add_shared(builder, ld_key_with(parser->key, top),
                                                           &parser->base, top, add_ambiguous);
    const struct ld_trie *others = ld_mask_others(builder, parser->alphabet, tokens);
    if (others != NULL) {
        ld_mask_walk(builder, others, &parser->base, state);
    }
    return others != NULL;
}

/* Lists the tokens inside which the lazy term can end, and that the parser rejects. */
static void list_preempted(struct ld_parser *parser, ld_state state, ld_term lazy,
                           struct ld_mask_builder *builder, ld_ids *rejected) {
    struct ld_pool *pool = parser->chart.pool;
    struct ld_term_reader reader = ld_term_reader_of(pool, builder);
    struct ld_term_hash hash = ld_term_hash(pool, lazy);
    const struct ld_trie *leavers =
        ld_mask_leavers(builder, (struct ld_key){{hash.low, hash.high}}, &reader.lexeme.base, lazy,
                        parser->last_lazy_byte);
    struct ld_walk walk = {leavers, &parser->base, pool->meter, .reached = rejected};
    ld_walk_rejected(&walk, LD_TRIE_ROOT, state);
}

/* Terminals are read apart, so the end of a lazy one has not stopped the others. The few tokens
 * inside which one can end are tried on the parser. */
static void add_with_lazy(struct ld_parser *parser, ld_state state,
                          struct ld_mask_builder *builder) {
    struct ld_chart *chart = &parser->chart;
    bool is_inside_character = ld_recogniser_next_bytes(&parser->base, state).bits[0x80 / 32] != 0;
    if (is_inside_character) {
        ld_mask_walk_all(&parser->base, state, builder);
        return;
    }
    struct ld_mask_mark mark = ld_mask_mark(builder);
    if (!ld_parser_read_fringes(parser, (uint32_t)state, MOST_TASKS, builder)) {
        ld_mask_walk_all(&parser->base, state, builder);
    }
    ld_ids rejected = {0};
    ld_term later = ld_term_concat(chart->pool, LD_TERM_ANYTHING, chart->network.lazy);
    list_preempted(parser, state, later, builder, &rejected);
    struct ld_item_set set = closure_of(parser, state);
    uint32_t last = LD_TERM_EMPTY;
    for (uint32_t i = 0; i < set.count; i++) {
        if (chart->network.points.items[set.items[i].point].ending.preempts &&
            set.items[i].label != last) {
            last = set.items[i].label;
            list_preempted(parser, state, last, builder, &rejected);
        }
    }
    if (rejected.count > 0) {
        ld_mask_take_back(builder, mark, &rejected);
    }
    free(rejected.items);
}

void ld_parser_add_tokens(struct ld_recogniser *recogniser, ld_state state,
                          struct ld_mask_builder *builder) {
    struct ld_parser *parser = (struct ld_parser *)recogniser;
    if (parser->chart.network.lazy != LD_TERM_EMPTY) {
        add_with_lazy(parser, state, builder);
        return;
    }
    if (has_rival_counts(parser, state)) {
        add_counted(parser, state, builder);
        return;
    }
    size_t unions = parser->chart.unions.count;
    if (!parser->is_ambiguous &&
        ld_parser_read_fringes(parser, (uint32_t)state, FEW_TASKS, builder)) {
        parser->is_ambiguous = parser->chart.unions.count - unions > FEW_UNIONS;
        return;
    }
    parser->is_ambiguous = true;
    if (!add_top_and_walk(parser, state, builder)) {
        add_ambiguous(recogniser, state, builder);
    }
}
