/* A state is the number of a set of items in the chart. */
#include "mask/grammar/recogniser.h"

#include "mask/grammar/guide.h"
#include "mask/grammar/lazy.h"
#include "mask/grammar/masks.h"

_Static_assert(LD_NO_ITEMS == LD_DEAD, "a step's result needs no translating");

enum {
    RECENT_STEPS = 1024
};

struct recent_step {
    uint64_t from; /* the state and the byte */
    uint32_t to;
};

struct grammar {
    struct ld_parser parser;
    struct ld_recogniser_type type;
    struct ld_memo memo;                     /* for lazy.c */
    struct recent_step recent[RECENT_STEPS]; /* a walk of tokens takes the same few over and over */
};

static struct ld_chart *chart_of(struct ld_recogniser *recogniser) {
    return &((struct ld_parser *)recogniser)->chart;
}

static struct ld_item_set closure_of(struct ld_recogniser *recogniser, ld_state state) {
    struct ld_chart *chart = chart_of(recogniser);
    return ld_item_sets_get(&chart->sets, ld_chart_close(chart, (uint32_t)state));
}

static ld_state step(struct ld_recogniser *recogniser, ld_state state, uint8_t byte) {
    struct grammar *grammar = (struct grammar *)recogniser;
    struct recent_step *recent = &grammar->recent[(state * 157 + byte) % RECENT_STEPS];
    uint64_t from = state << 8 | byte;
    if (recent->from != from) {
        struct ld_chart *chart = &grammar->parser.chart;
        bool has_preempted = false;
        uint32_t to =
            ld_chart_step(chart, ld_chart_close(chart, (uint32_t)state), byte, &has_preempted);
        if (has_preempted) {
            to = (uint32_t)ld_lazy_settle(recogniser, state, byte, to, &grammar->memo);
        }
        if (!ld_meter_ok(recogniser->meter)) {
            return LD_DEAD;
        }
        *recent = (struct recent_step){from, to};
    }
    return recent->to;
}

static bool is_match(struct ld_recogniser *recogniser, ld_state state) {
    struct ld_item_set closure = closure_of(recogniser, state);
    return closure.count > 0 && closure.items[0].label == LD_TERM_EMPTY;
}

static void next_bytes(struct ld_recogniser *recogniser, ld_state state,
                       struct ld_byte_set *bytes) {
    struct ld_item_set closure = closure_of(recogniser, state);
    ld_meter_work(recogniser->meter, closure.count / 4);
    for (uint32_t i = 0; i < closure.count; i = ld_item_set_run_end(closure, i)) {
        uint32_t label = closure.items[i].label;
        if (ld_label_is_term(label)) {
            ld_term_next_bytes(chart_of(recogniser)->pool, label, bytes->bits);
        } else {
            ld_embedded_next_bytes(&chart_of(recogniser)->embeddings, label, bytes);
        }
    }
}

static ld_state step_whole(struct ld_recogniser *recogniser, ld_state state, uint32_t token) {
    struct ld_chart *chart = chart_of(recogniser);
    return ld_chart_step_token(chart, ld_chart_close(chart, (uint32_t)state), token);
}

static ld_state end_token(struct ld_recogniser *recogniser, ld_state state) {
    return ld_chart_count_token(chart_of(recogniser), (uint32_t)state);
}

static bool reserves(struct ld_recogniser *recogniser, ld_state state, uint32_t token) {
    struct ld_item_set closure = closure_of(recogniser, state);
    for (uint32_t i = closure.count; i-- > 0 && !ld_label_is_term(closure.items[i].label);) {
        if (ld_embedded_has_marker(&chart_of(recogniser)->embeddings, closure.items[i].label,
                                   token)) {
            return true;
        }
    }
    return false;
}

static bool add_whole_tokens(struct ld_recogniser *recogniser, ld_state state,
                             struct ld_mask_builder *builder) {
    struct ld_item_set closure = closure_of(recogniser, state);
    bool has_any = false;
    for (uint32_t i = closure.count; i-- > 0 && !ld_label_is_term(closure.items[i].label);) {
        has_any |=
            ld_embedded_add_set(&chart_of(recogniser)->embeddings, closure.items[i].label, builder);
    }
    return has_any;
}

static struct ld_token_list next_specials(struct ld_recogniser *recogniser, ld_state state,
                                          struct ld_token_list all) {
    (void)all;
    const struct ld_embeddings *embeddings = &chart_of(recogniser)->embeddings;
    struct ld_item_set closure = closure_of(recogniser, state);
    for (uint32_t i = closure.count; i-- > 0 && !ld_label_is_term(closure.items[i].label);) {
        if (ld_embedding_of(embeddings, closure.items[i].label)->schema == NULL) {
            return (struct ld_token_list){embeddings->named.items, embeddings->named.count};
        }
    }
    return (struct ld_token_list){0};
}

static void free_grammar(struct ld_recogniser *recogniser) {
    ld_memo_free(&((struct grammar *)recogniser)->memo);
    ld_chart_free(chart_of(recogniser));
    free(recogniser);
}

/* Callers do more work for a recogniser that takes or counts tokens, so few grammars offer to. */
static struct ld_recogniser_type type_of(const struct ld_chart *chart) {
    return (struct ld_recogniser_type){
        .step = step,
        .is_match = is_match,
        .next_bytes = next_bytes,
        .step_special = chart->embeddings.set_count > 0 ? step_whole : NULL,
        .next_specials = next_specials,
        .add_tokens = ld_parser_add_tokens,
        .add_whole_tokens = chart->embeddings.has_text_or_end ? add_whole_tokens : NULL,
        .reserves = chart->embeddings.reserves_markers ? reserves : NULL,
        .end_token = chart->network.has_budgets ? end_token : NULL,
        .guide = &ld_grammar_guide,
        .free = free_grammar,
    };
}

static bool compile(struct ld_chart *chart, ld_front_end *parse, struct ld_bytes text) {
    struct ld_grammar grammar = {chart->pool, chart->pool->meter, .embeddings = &chart->embeddings};
    bool emitted = parse(&grammar, text) && ld_grammar_make_loops(&grammar) &&
                   ld_grammar_fold(&grammar) && ld_network_emit(&chart->network, &grammar);
    ld_grammar_free(&grammar);
    return emitted && ld_network_analyse(&chart->network, chart->pool);
}

struct ld_recogniser *ld_grammar_recogniser_new(ld_front_end *parse, struct ld_bytes text,
                                                const struct ld_index *index,
                                                struct ld_meter *meter) {
    struct grammar *grammar = calloc(1, sizeof *grammar);
    if (grammar == NULL) {
        ld_meter_allocated(meter, false);
        return NULL;
    }
    grammar->parser.base = (struct ld_recogniser){.type = &grammar->type, .meter = meter};
    grammar->memo.meter = meter;
    struct ld_chart *chart = &grammar->parser.chart;
    chart->pool = ld_pool_new(meter);
    chart->embeddings = (struct ld_embeddings){.index = index, .meter = meter};
    if (ld_meter_memory(meter, sizeof *grammar) && compile(chart, parse, text)) {
        grammar->parser.base.start = ld_chart_start(chart);
        grammar->type = type_of(chart);
        ld_parser_prepare(&grammar->parser);
    }
    if (!ld_meter_ok(meter)) {
        free_grammar(&grammar->parser.base);
        return NULL;
    }
    return &grammar->parser.base;
}
