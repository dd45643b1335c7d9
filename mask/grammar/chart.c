/* A closure is made in two phases. The first follows forks and returns from the items that have
 * read their term, and stops at reads and calls. The second starts the called families from the
 * highest down, so that all the callers of each are known, and become one set, before it starts.
 *
 * Left recursion needs no cycle among those sets: a family's calls of itself are the same wherever
 * it starts, so the network lists them once, as continuations. */
#include "mask/grammar/chart.h"

#include "mask/grammar/lexemes.h"
#include "mask/grammar/merge.h"

enum {
    /* Rules that are only other names for each other can form a cycle. */
    MOST_TAIL_CALLS = 8
};

static struct ld_point point_at(const struct ld_chart *chart, uint32_t point) {
    return chart->network.points.items[point];
}

static bool append(struct ld_chart *chart, ld_item_array *list, struct ld_item item) {
    struct ld_meter *meter = chart->pool->meter;
    if (list->count >= LD_GRAMMAR_MAX_ITEMS) {
        return LD_METER_FAIL(meter, LD_LIMIT_EXCEEDED,
                             "the grammar is too ambiguous: it can go on from this text in more "
                             "than the limit of %d ways",
                             LD_GRAMMAR_MAX_ITEMS);
    }
    return ld_meter_work(meter, 1) && ld_meter_allocated(meter, LD_ARRAY_PUSH(list, item));
}

/* The callers that called the routine. */
static struct ld_item_set callers_of(const struct ld_chart *chart, uint32_t callers,
                                     uint32_t routine) {
    struct ld_item_set set = ld_item_sets_get(&chart->sets, callers);
    uint32_t start = 0;
    for (uint32_t end = set.count; start < end;) {
        uint32_t middle = start + (end - start) / 2;
        if (set.items[middle].label < routine) {
            start = middle + 1;
        } else {
            end = middle;
        }
    }
    if (start == set.count || set.items[start].label != routine) {
        return (struct ld_item_set){0};
    }
    return (struct ld_item_set){set.items + start,
                                .count = ld_item_set_run_end(set, start) - start};
}

/* ---- The heap of calls ---- */

static uint32_t family_of(const struct ld_chart *chart, struct ld_item call) {
    return chart->network.routines.items[call.label].family;
}

static void push_call(struct ld_chart *chart, struct ld_item call) {
    if (!append(chart, &chart->calls, call)) {
        return;
    }
    struct ld_item *heap = chart->calls.items;
    size_t place = chart->calls.count - 1;
    for (; place > 0 && family_of(chart, heap[(place - 1) / 2]) < family_of(chart, call);
         place = (place - 1) / 2) {
        heap[place] = heap[(place - 1) / 2];
    }
    heap[place] = call;
}

static struct ld_item pop_call(struct ld_chart *chart) {
    struct ld_item *heap = chart->calls.items;
    struct ld_item top = heap[0];
    size_t count = --chart->calls.count;
    size_t place = 0;
    for (size_t child = 1; child < count; place = child, child = 2 * child + 1) {
        child +=
            child + 1 < count && family_of(chart, heap[child + 1]) > family_of(chart, heap[child]);
        if (family_of(chart, heap[child]) <= family_of(chart, heap[count])) {
            break;
        }
        heap[place] = heap[child];
    }
    heap[place] = heap[count];
    return top;
}

/* ---- Calls, kept from piling up callers that make no difference ---- */

/* A call at a routine's end returns straight to that routine's callers, so right recursion builds
 * no stack. Is true, and moves the call on, if left recursion leaves more to do. */
static bool pass_through_returns(struct ld_chart *chart, struct ld_item *call) {
    for (int i = 0; i < MOST_TAIL_CALLS && point_at(chart, call->point).kind == LD_POINT_RETURN;
         i++) {
        uint32_t routine = point_at(chart, call->point).routine;
        struct ld_targets continuations = ld_graph_targets(&chart->network.continuations, routine);
        if (continuations.count > 1 ||
            (continuations.count == 1 &&
             point_at(chart, continuations.items[0]).kind != LD_POINT_RETURN)) {
            break;
        }
        struct ld_item_set callers = callers_of(chart, call->callers, routine);
        for (uint32_t j = 0; j < callers.count; j++) {
            struct ld_item caller = callers.items[j];
            push_call(chart, (struct ld_item){call->label, caller.point, caller.callers});
        }
        if (continuations.count == 0) {
            return false;
        }
        call->point = continuations.items[0];
    }
    return true;
}

/* To return into a loop, and from there into the same loop, is to return into it once. So
 * e ::= e "+" e | n builds no stack either. Leaves the call with its other callers. */
static void absorb_callers(struct ld_chart *chart, struct ld_item *call) {
    struct ld_point loop = point_at(chart, call->point);
    struct ld_item_set callers = ld_item_sets_get(&chart->sets, call->callers);
    for (uint32_t i = 0; i < callers.count; i++) {
        struct ld_item caller = callers.items[i];
        if (caller.point == call->point &&
            (loop.kind != LD_POINT_RETURN || caller.label == loop.routine)) {
            push_call(chart, (struct ld_item){call->label, caller.point, caller.callers});
        } else {
            append(chart, &chart->gathered, caller);
        }
    }
    call->callers = ld_merge_items(chart, &chart->gathered, LD_LABELS_ROUTINES);
}

static void add_call(struct ld_chart *chart, struct ld_item call) {
    if (!pass_through_returns(chart, &call)) {
        return;
    }
    if (point_at(chart, call.point).absorbs) {
        absorb_callers(chart, &call);
        if (call.callers == LD_NO_ITEMS) {
            return;
        }
    }
    push_call(chart, call);
}

static void begin(struct ld_chart *chart, struct ld_point point, uint32_t callers) {
    if (point.kind == LD_POINT_READ) {
        append(chart, &chart->reads, (struct ld_item){point.term, point.next, callers});
    } else {
        add_call(chart, (struct ld_item){point.routine, point.next, callers});
    }
}

/* ---- The two phases ---- */

/* Whether the point has been reached with all of these callers, which it now has. Without that,
 * returns would go down the whole stack wherever each level may end, as in a dangling else. */
static bool adds_no_callers(struct ld_chart *chart, uint32_t point, uint32_t callers) {
    while (chart->reached_with.count <= point) {
        if (!ld_meter_allocated(chart->pool->meter,
                                LD_ARRAY_PUSH(&chart->reached_with, LD_NO_ITEMS))) {
            return true;
        }
    }
    uint32_t before = chart->reached_with.items[point];
    chart->reached_with.items[point] = ld_merge_callers(chart, before, callers);
    return before != LD_NO_ITEMS && chart->reached_with.items[point] == before;
}

static void reach(struct ld_chart *chart, uint32_t point, uint32_t callers) {
    uint64_t hash = ld_hash_of_pair(point, callers);
    struct ld_probe probe = ld_table_probe(&chart->was_reached, hash);
    if (ld_meter_work(chart->pool->meter, 1) && !ld_table_next(&chart->was_reached, &probe) &&
        append(chart, &chart->reached, (struct ld_item){.point = point, .callers = callers})) {
        ld_meter_allocated(chart->pool->meter, ld_table_insert(&chart->was_reached, hash, 0));
    }
}

static void take_turn(struct ld_chart *chart, struct ld_item item) {
    struct ld_point counter = point_at(chart, item.point);
    struct ld_counts counts = counter.counts;
    if (counts.min == 0) {
        reach(chart, counter.next, item.callers);
    }
    if (counts.max > 0) {
        struct ld_point turn = point_at(chart, counter.turn);
        counts = (struct ld_counts){counts.min - (counts.min > 0), counts.max - 1};
        turn.next = ld_network_counter(&chart->network, item.point, counts, chart->pool->meter);
        begin(chart, turn, item.callers);
    }
}

static void return_from(struct ld_chart *chart, uint32_t routine, uint32_t family_callers) {
    struct ld_targets continuations = ld_graph_targets(&chart->network.continuations, routine);
    for (uint32_t i = 0; i < continuations.count; i++) {
        reach(chart, continuations.items[i], family_callers);
    }
    struct ld_item_set callers = callers_of(chart, family_callers, routine);
    for (uint32_t i = 0; i < callers.count; i++) {
        reach(chart, callers.items[i].point, callers.items[i].callers);
    }
}

static void complete(struct ld_chart *chart) {
    for (size_t i = 0; i < chart->reached.count && ld_meter_ok(chart->pool->meter); i++) {
        struct ld_item item = chart->reached.items[i];
        if (adds_no_callers(chart, item.point, item.callers)) {
            continue;
        }
        struct ld_point point = point_at(chart, item.point);
        if (point.kind == LD_POINT_FORK || point.kind == LD_POINT_ENDING || point.may_skip) {
            reach(chart, point.next, item.callers);
        }
        if (point.kind == LD_POINT_FORK) {
            reach(chart, point.other, item.callers);
        } else if (point.kind == LD_POINT_COUNTER) {
            take_turn(chart, item);
        } else if (point.kind == LD_POINT_RETURN) {
            return_from(chart, point.routine, item.callers);
        } else if (point.kind == LD_POINT_ACCEPT) {
            append(chart, &chart->reads, (struct ld_item){.label = LD_TERM_EMPTY});
        } else if (point.kind != LD_POINT_ENDING) {
            begin(chart, point, item.callers);
        }
    }
    while (chart->reached.count > 0) {
        struct ld_item item = chart->reached.items[--chart->reached.count];
        ld_table_remove(&chart->was_reached, ld_hash_of_pair(item.point, item.callers), 0);
        if (item.point < chart->reached_with.count) {
            chart->reached_with.items[item.point] = LD_NO_ITEMS;
        }
    }
}

static void predict(struct ld_chart *chart) {
    while (chart->calls.count > 0 && ld_meter_ok(chart->pool->meter)) {
        uint32_t family = family_of(chart, chart->calls.items[0]);
        while (chart->calls.count > 0 && family_of(chart, chart->calls.items[0]) == family) {
            append(chart, &chart->gathered, pop_call(chart));
        }
        uint32_t callers = ld_merge_items(chart, &chart->gathered, LD_LABELS_ROUTINES);
        struct ld_targets beginnings = ld_graph_targets(&chart->network.beginnings, family);
        for (uint32_t i = 0; i < beginnings.count; i++) {
            begin(chart, point_at(chart, beginnings.items[i]), callers);
        }
    }
    chart->calls.count = 0;
}

void ld_chart_add_reads(struct ld_chart *chart, struct ld_item ended) {
    reach(chart, ended.point, ended.callers);
    complete(chart);
    predict(chart);
}

uint32_t ld_chart_close(struct ld_chart *chart, uint32_t state) {
    struct ld_item_set set = ld_item_sets_get(&chart->sets, state);
    if (set.closure != LD_NO_ITEMS || state == LD_NO_ITEMS) {
        return set.closure;
    }
    for (uint32_t i = 0; i < set.count; i++) {
        if (set.items[i].label != LD_TERM_EPSILON) {
            append(chart, &chart->reads, set.items[i]);
        } else if (chart->network.has_lexemes) {
            ld_lexemes_close(chart, set.items[i]);
        } else {
            reach(chart, set.items[i].point, set.items[i].callers);
        }
    }
    complete(chart);
    predict(chart);
    uint32_t closure = ld_merge_items(chart, &chart->reads, LD_LABELS_TERMS);
    chart->sets.sets.items[state - 1].closure = closure;
    return closure;
}

static void relabel(struct ld_chart *chart, const struct ld_item *items, size_t count,
                    ld_term term) {
    for (size_t i = 0; i < count; i++) {
        append(chart, &chart->gathered, (struct ld_item){term, items[i].point, items[i].callers});
    }
}

uint32_t ld_chart_after(struct ld_chart *chart, const struct ld_item *items, size_t count) {
    relabel(chart, items, count, LD_TERM_EPSILON);
    return ld_merge_items(chart, &chart->gathered, LD_LABELS_TERMS);
}

uint32_t ld_chart_start(struct ld_chart *chart) {
    return ld_chart_after(chart, &(struct ld_item){.point = chart->network.start}, 1);
}

static uint32_t merge_stepped(struct ld_chart *chart, ld_item_array *list) {
    if (list->count < 2) {
        return ld_merge_items(chart, list, LD_LABELS_TERMS);
    }
    struct ld_key key = ld_key_of(list->items, list->count * sizeof *list->items);
    struct ld_recent_merge *recent = &chart->recent[key.words[0] % LD_COUNT_OF(chart->recent)];
    if (recent->set == LD_NO_ITEMS || !ld_key_equal(recent->items, key)) {
        *recent = (struct ld_recent_merge){key, ld_merge_items(chart, list, LD_LABELS_TERMS)};
    }
    list->count = 0;
    return recent->set;
}

static bool may_end(const struct ld_chart *chart, uint32_t label) {
    return ld_label_is_term(label) ? ld_term_is_nullable(chart->pool, label)
                                   : ld_embedded_is_match(&chart->embeddings, label);
}

uint32_t ld_chart_step(struct ld_chart *chart, uint32_t closure, uint8_t byte,
                       bool *has_preempted) {
    struct ld_item_set set = ld_item_sets_get(&chart->sets, closure);
    ld_meter_work(chart->pool->meter, 1 + set.count / 4);
    for (uint32_t start = 0, end; start < set.count; start = end) {
        end = ld_item_set_run_end(set, start);
        uint32_t label = set.items[start].label;
        uint32_t rest = ld_label_is_term(label) ? ld_term_step_byte(chart->pool, label, byte)
                                                : ld_embedded_step(&chart->embeddings, label, byte);
        if (rest == LD_TERM_EMPTY) {
            continue;
        }
        relabel(chart, set.items + start, end - start, rest);
        if (rest != LD_TERM_EPSILON && may_end(chart, rest)) {
            relabel(chart, set.items + start, end - start, LD_TERM_EPSILON);
        }
    }
    if (has_preempted != NULL) {
        *has_preempted =
            chart->network.lazy != LD_TERM_EMPTY && ld_lexemes_preempt(chart, &chart->gathered);
    }
    return merge_stepped(chart, &chart->gathered);
}

uint32_t ld_chart_step_token(struct ld_chart *chart, uint32_t closure, uint32_t token) {
    struct ld_item_set set = ld_item_sets_get(&chart->sets, closure);
    for (uint32_t i = set.count; i-- > 0 && !ld_label_is_term(set.items[i].label);) {
        if (ld_embedded_has_token(&chart->embeddings, set.items[i].label, token)) {
            relabel(chart, set.items + i, 1, LD_TERM_EPSILON);
        }
    }
    return ld_merge_items(chart, &chart->gathered, LD_LABELS_TERMS);
}

uint32_t ld_chart_count_token(struct ld_chart *chart, uint32_t state) {
    struct ld_item_set set = ld_item_sets_get(&chart->sets, state);
    for (uint32_t i = 0; i < set.count; i++) {
        append(chart, &chart->gathered, set.items[i]);
    }
    ld_lexemes_count_token(chart, &chart->gathered);
    return ld_merge_items(chart, &chart->gathered, LD_LABELS_TERMS);
}

void ld_chart_free(struct ld_chart *chart) {
    ld_network_free(&chart->network);
    ld_pool_free(chart->pool);
    ld_embeddings_free(&chart->embeddings);
    ld_item_sets_free(&chart->sets);
    ld_table_free(&chart->was_reached);
    free(chart->reached.items);
    free(chart->calls.items);
    free(chart->reads.items);
    free(chart->gathered.items);
    free(chart->merging.items);
    free(chart->uniting.items);
    free(chart->reached_with.items);
    ld_table_free(&chart->unions);
}
