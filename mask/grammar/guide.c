/* An item is as far from a match as the rest of its term, the rest of its routine, and the nearest
 * of its callers. The rests of routines are a least fixed point over the network's points, found by
 * Bellman and Ford's method. With list ::= "[" list? "]", the item after "[[" has 0, 1 and 1. */
#include "mask/grammar/guide.h"

#include "mask/grammar/masks.h"
#include "mask/grammar/merge.h"
#include "mask/regex/distance.h"

/* Callers whose distance is not known yet are followed by recursion. */
#define MOST_NEW_LEVELS 10000

/* From a point to the return or the accepting point at the end of its routine. */
struct rest {
    uint32_t distance;
    uint32_t end;
};

struct rests {
    size_t count; /* later points are counters, which are worked out from these */
    struct rest items[];
};

struct distances {
    struct ld_chart *chart;
    struct ld_memo *memo;
    const struct rests *rests;
    unsigned depth;
};

static struct ld_chart *chart_of(struct ld_recogniser *recogniser) {
    return &((struct ld_parser *)recogniser)->chart;
}

/* A read takes at least one character. */
static struct ld_estimate estimate_of_label(const struct distances *all, uint32_t label) {
    const struct ld_embeddings *embeddings = &all->chart->embeddings;
    struct ld_estimate estimate = {0};
    if (ld_label_is_term(label)) {
        estimate.distance = ld_term_distance(all->chart->pool, label, 0);
        return ld_estimate_plus(estimate, estimate.distance == 0);
    }
    const struct ld_embedding *embedding = ld_embedding_of(embeddings, label);
    if (embedding->schema != NULL) {
        estimate =
            ld_guide_estimate(embedding->schema, ld_embedded_state(embeddings, label), all->memo);
    } else if (!embedding->is_complement && embedding->ids.count > 0) {
        estimate.move = LD_TOKEN_MOVE(embedding->ids.items[0].first);
    }
    return ld_estimate_plus(estimate, estimate.distance == 0);
}

static uint32_t size_of_turn(const struct distances *all, const struct ld_point *point) {
    const struct ld_routine *routines = all->chart->network.routines.items;
    return point->may_skip ? 0
           : point->kind == LD_POINT_READ
               ? estimate_of_label(all, point->term).distance
               : all->rests->items[routines[point->routine].entry].distance;
}

static struct rest work_out_rest(const struct distances *all, uint32_t index) {
    const struct ld_point *points = all->chart->network.points.items;
    const struct ld_point *point = &points[index];
    if (point->kind == LD_POINT_RETURN || point->kind == LD_POINT_ACCEPT) {
        return (struct rest){.end = index};
    }
    struct rest rest = all->rests->items[point->next];
    uint64_t own = 0;
    if (point->kind == LD_POINT_FORK) {
        struct rest other = all->rests->items[point->other];
        rest = other.distance < rest.distance ? other : rest;
    } else if (point->kind == LD_POINT_COUNTER) {
        own = (uint64_t)point->counts.min * size_of_turn(all, &points[point->turn]);
    } else if (point->kind != LD_POINT_ENDING) {
        own = size_of_turn(all, point);
    }
    return (struct rest){ld_distance_of(rest.distance + own), rest.end};
}

/* Passes go each way by turns, since a rule may call those before it as well as those after. */
static const struct rests *find_rests(struct distances all) {
    struct rests *rests = ld_memo_find_memory(all.memo, &all.chart->network, 0);
    if (rests != NULL) {
        return rests;
    }
    uint32_t count = (uint32_t)all.chart->network.points.count;
    all.rests = rests = ld_memo_allocate(all.memo, 1, sizeof *rests + count * sizeof(struct rest));
    if (rests == NULL) {
        return NULL;
    }
    for (; rests->count < count; rests->count++) {
        rests->items[rests->count].distance = LD_FAR;
    }
    bool changed = true;
    for (unsigned pass = 0; changed && ld_meter_work(all.memo->meter, count / 4); pass++) {
        changed = false;
        for (uint32_t i = 0; i < count; i++) {
            uint32_t index = pass % 2 == 0 ? i : count - 1 - i;
            struct rest rest = work_out_rest(&all, index);
            if (rest.distance < rests->items[index].distance) {
                rests->items[index] = rest;
                changed = true;
            }
        }
    }
    ld_memo_put(all.memo, &all.chart->network, 0, (uintptr_t)rests);
    return ld_meter_ok(all.memo->meter) ? rests : NULL;
}

static struct rest rest_of(const struct distances *all, uint32_t point) {
    return point < all->rests->count ? all->rests->items[point] : work_out_rest(all, point);
}

struct returned {
    uint32_t routine;
    uint32_t distance;
};

typedef LD_ARRAY(struct returned) returns;

/* Lists the routines that can return once this one has, by left recursion, and how soon. */
static void list_returns(const struct distances *all, uint32_t routine, returns *list) {
    const struct ld_routine_network *network = &all->chart->network;
    struct ld_meter *meter = all->memo->meter;
    struct ld_memo nearest = {.meter = meter};
    ld_meter_allocated(meter, LD_ARRAY_PUSH(list, (struct returned){.routine = routine}));
    for (size_t i = 0; i < list->count && ld_meter_ok(meter); i++) {
        struct ld_targets points =
            ld_graph_targets(&network->continuations, list->items[i].routine);
        for (uint32_t k = 0; k < points.count && ld_meter_work(meter, 1); k++) {
            struct rest rest = rest_of(all, points.items[k]);
            struct returned next = {network->points.items[rest.end].routine,
                                    list->items[i].distance + rest.distance};
            uint64_t known = next.routine == routine ? 0 : LD_FAR;
            ld_memo_find(&nearest, network, next.routine, &known);
            if (next.distance < known) {
                ld_memo_put(&nearest, network, next.routine, next.distance);
                ld_meter_allocated(meter, LD_ARRAY_PUSH(list, next));
            }
        }
    }
    ld_memo_free(&nearest);
}

static uint32_t after_item(struct distances *all, struct ld_item item);

static uint32_t after_return(struct distances *all, uint32_t routine, uint32_t callers) {
    struct ld_meter *meter = all->memo->meter;
    uint64_t key = (uint64_t)callers << 32 | routine;
    uint64_t least = LD_FAR;
    if (ld_memo_find(all->memo, &all->chart->sets, key, &least)) {
        return (uint32_t)least;
    }
    if (++all->depth > MOST_NEW_LEVELS) {
        (void)LD_METER_FAIL(meter, LD_LIMIT_EXCEEDED,
                            "the output nests deeper than must_finish's limit of %d levels",
                            MOST_NEW_LEVELS);
    }
    returns list = {0};
    list_returns(all, routine, &list);
    struct ld_item_set set = ld_item_sets_get(&all->chart->sets, callers);
    for (size_t i = 0; i < list.count && ld_meter_work(meter, 1 + set.count / 8); i++) {
        for (uint32_t k = 0; k < set.count; k++) {
            if (set.items[k].label == list.items[i].routine) {
                uint64_t distance =
                    (uint64_t)list.items[i].distance + after_item(all, set.items[k]);
                least = distance < least ? distance : least;
            }
        }
    }
    free(list.items);
    all->depth--;
    return (uint32_t)ld_memo_put(all->memo, &all->chart->sets, key, least);
}

/* Once what its label names has matched. */
static uint32_t after_item(struct distances *all, struct ld_item item) {
    struct rest rest = rest_of(all, item.point);
    struct ld_point end = all->chart->network.points.items[rest.end];
    return rest.distance == LD_FAR || end.kind == LD_POINT_ACCEPT
               ? rest.distance
               : ld_distance_of((uint64_t)rest.distance +
                                after_return(all, end.routine, item.callers));
}

static struct ld_item_set closure_of(struct ld_chart *chart, ld_state state) {
    return ld_item_sets_get(&chart->sets, ld_chart_close(chart, (uint32_t)state));
}

static struct ld_estimate estimate(struct ld_recogniser *recogniser, ld_state state,
                                   struct ld_memo *memo) {
    uint64_t known;
    if (ld_memo_find(memo, recogniser, state, &known)) {
        return ld_estimate_unpack(known);
    }
    struct distances all = {chart_of(recogniser), .memo = memo};
    struct ld_item_set closure = closure_of(all.chart, state);
    all.rests = find_rests(all);
    struct ld_estimate best = {.distance = LD_FAR};
    for (uint32_t i = 0; all.rests != NULL && i < closure.count && best.distance > 0; i++) {
        struct ld_item item = closure.items[i];
        best = item.label == LD_TERM_EMPTY
                   ? (struct ld_estimate){0}
                   : ld_estimate_shorter(best, ld_estimate_plus(estimate_of_label(&all, item.label),
                                                                after_item(&all, item)));
    }
    ld_meter_work(memo->meter, closure.count);
    return ld_estimate_unpack(ld_memo_put(memo, recogniser, state, ld_estimate_pack(best)));
}

static uint32_t loosen_label(struct ld_chart *chart, uint32_t label,
                             struct ld_abstraction_limits limits, struct ld_memo *memo) {
    if (ld_label_is_term(label)) {
        return ld_term_abstract(chart->pool, label, limits);
    }
    struct ld_recogniser *schema = ld_embedding_of(&chart->embeddings, label)->schema;
    ld_state state = ld_embedded_state(&chart->embeddings, label);
    ld_state loose = schema == NULL ? state : ld_guide_abstract(schema, state, limits, memo);
    return loose == state ? label : ld_embedded_label_at(&chart->embeddings, label, loose);
}

static ld_state abstract(struct ld_recogniser *recogniser, ld_state state,
                         struct ld_abstraction_limits limits, struct ld_memo *memo) {
    struct ld_chart *chart = chart_of(recogniser);
    struct ld_item_set set = ld_item_sets_get(&chart->sets, (uint32_t)state);
    limits.is_alone = false;
    bool changes = false;
    for (uint32_t i = 0; i < set.count && !changes; i = ld_item_set_run_end(set, i)) {
        changes = loosen_label(chart, set.items[i].label, limits, memo) != set.items[i].label;
    }
    if (!changes) {
        return state;
    }
    for (uint32_t i = 0; i < set.count; i++) {
        struct ld_item item = set.items[i];
        item.label = loosen_label(chart, item.label, limits, memo);
        ld_meter_allocated(memo->meter, LD_ARRAY_PUSH(&chart->gathered, item));
    }
    return ld_merge_items(chart, &chart->gathered, LD_LABELS_TERMS);
}

static bool is_blind_past_ascii(struct ld_recogniser *recogniser, ld_state state) {
    struct ld_chart *chart = chart_of(recogniser);
    struct ld_item_set closure = closure_of(chart, state);
    bool is_blind = true;
    for (uint32_t i = 0; i < closure.count && is_blind; i = ld_item_set_run_end(closure, i)) {
        uint32_t label = closure.items[i].label;
        if (ld_label_is_term(label)) {
            is_blind = ld_term_is_blind_past_ascii(chart->pool, label);
        } else if (ld_embedding_of(&chart->embeddings, label)->schema != NULL) {
            is_blind =
                ld_guide_is_blind_past_ascii(ld_embedding_of(&chart->embeddings, label)->schema,
                                             ld_embedded_state(&chart->embeddings, label));
        }
    }
    return is_blind;
}

static bool has_captured(struct ld_recogniser *recogniser, ld_state state) {
    struct ld_chart *chart = chart_of(recogniser);
    struct ld_item_set set = ld_item_sets_get(&chart->sets, (uint32_t)state);
    bool has = false;
    for (uint32_t i = 0; i < set.count && !has; i = ld_item_set_run_end(set, i)) {
        uint32_t label = set.items[i].label;
        struct ld_recogniser *schema =
            ld_label_is_term(label) ? NULL : ld_embedding_of(&chart->embeddings, label)->schema;
        has = schema != NULL &&
              ld_guide_has_captured(schema, ld_embedded_state(&chart->embeddings, label));
    }
    return has;
}

const struct ld_guide ld_grammar_guide = {
    estimate, abstract, .is_blind_past_ascii = is_blind_past_ascii, .has_captured = has_captured};
