#include "mask/grammar/lazy.h"

#include "base/bitset.h"
#include "mask/grammar/masks.h"
#include "mask/guide.h"

enum {
    /* A search that has not arrived after this many states is taken to have failed. */
    MOST_EXPANDED = 2048
};

struct candidate {
    uint32_t state;
    uint32_t distance;
};

struct lazy_search {
    struct ld_parser *parser;
    struct ld_memo *memo;
    struct ld_memo seen;
    LD_ARRAY(struct candidate) open;
};

static void reach(struct lazy_search *search, uint32_t state) {
    uint64_t is_seen = false;
    if (state != LD_DEAD && !ld_memo_find(&search->seen, search, state, &is_seen)) {
        ld_memo_put(&search->seen, search, state, true);
        struct candidate next = {
            state, ld_guide_estimate(&search->parser->base, state, search->memo).distance};
        ld_meter_allocated(search->memo->meter, LD_ARRAY_PUSH(&search->open, next));
    }
}

static void expand(struct lazy_search *search, uint32_t state) {
    struct ld_chart *chart = &search->parser->chart;
    uint32_t closure = ld_chart_close(chart, state);
    struct ld_byte_set bytes = ld_recogniser_next_bytes(&search->parser->base, state);
    for (uint32_t byte = 0; byte <= UINT8_MAX; byte++) {
        bool has_preempted;
        if (ld_bitset_has(bytes.bits, byte)) {
            reach(search, ld_chart_step(chart, closure, (uint8_t)byte, &has_preempted));
        }
    }
    struct ld_item_set set = ld_item_sets_get(&chart->sets, closure);
    for (uint32_t i = set.count; i-- > 0 && !ld_label_is_term(set.items[i].label);) {
        if (ld_embedding_of(&chart->embeddings, set.items[i].label)->schema == NULL) {
            reach(search, ld_chart_after(chart, &set.items[i], 1));
        }
    }
}

/* Of equals it takes the latest, so that it goes on where it was. */
static struct candidate take_nearest(struct lazy_search *search) {
    struct candidate *open = search->open.items;
    size_t nearest = 0;
    for (size_t i = 1; i < search->open.count; i++) {
        nearest = open[i].distance <= open[nearest].distance ? i : nearest;
    }
    ld_meter_work(search->memo->meter, 1 + search->open.count / 16);
    struct candidate taken = open[nearest];
    open[nearest] = open[--search->open.count];
    return taken;
}

static bool gets_within(struct ld_recogniser *parser, ld_state state, uint32_t distance,
                        struct ld_memo *memo) {
    struct lazy_search search = {(struct ld_parser *)parser, memo, .seen.meter = memo->meter};
    reach(&search, (uint32_t)state);
    bool has_arrived = false;
    for (size_t i = 0;
         !has_arrived && i < MOST_EXPANDED && search.open.count > 0 && ld_meter_ok(memo->meter);
         i++) {
        struct candidate nearest = take_nearest(&search);
        has_arrived = nearest.distance <= distance;
        if (!has_arrived) {
            expand(&search, nearest.state);
        }
    }
    ld_memo_free(&search.seen);
    free(search.open.items);
    return has_arrived;
}

ld_state ld_lazy_settle(struct ld_recogniser *parser, ld_state state, uint8_t byte, ld_state alone,
                        struct ld_memo *memo) {
    struct ld_chart *chart = &((struct ld_parser *)parser)->chart;
    uint64_t settled = alone;
    if (ld_memo_find(memo, &chart->network.lazy, state << 8 | byte, &settled)) {
        return settled;
    }
    ld_state with_rivals = ld_chart_step(chart, ld_chart_close(chart, (uint32_t)state), byte, NULL);
    if (!ld_meter_ok(memo->meter)) {
        return LD_DEAD;
    }
    uint32_t before = ld_guide_estimate(parser, state, memo).distance;
    uint32_t after = ld_guide_estimate(parser, with_rivals, memo).distance;
    bool is_rival_nearer = before > 0 && after < ld_guide_estimate(parser, alone, memo).distance;
    if (is_rival_nearer && !gets_within(parser, alone, before - 1, memo)) {
        settled = with_rivals;
    }
    return ld_memo_put(memo, &chart->network.lazy, state << 8 | byte, settled);
}
