/* Writes the points of each rule that the root needs, backwards from its end. */
#include "mask/grammar/network.h"

struct network_emitter {
    struct ld_routine_network *network;
    const struct ld_grammar *grammar;
    struct ld_meter *meter;
    LD_ARRAY(const struct ld_expression *) bodies; /* of the routines */
    uint32_t *routines; /* of the rules, plus one; 0 until one is called */
};

/* After a failure, these two return 0. */
static uint32_t add_point(struct network_emitter *emitter, struct ld_point point) {
    struct ld_routine_network *network = emitter->network;
    if (network->points.count == LD_GRAMMAR_MAX_POINTS) {
        (void)LD_METER_FAIL(emitter->meter, LD_LIMIT_EXCEEDED,
                            "the grammar has more than the limit of %d parts",
                            LD_GRAMMAR_MAX_POINTS);
    }
    bool added = ld_meter_work(emitter->meter, 1) &&
                 ld_meter_memory(emitter->meter, sizeof point) &&
                 ld_meter_allocated(emitter->meter, LD_ARRAY_PUSH(&network->points, point));
    return added ? (uint32_t)network->points.count - 1 : 0;
}

static uint32_t add_routine(struct network_emitter *emitter, const struct ld_expression *body) {
    bool added = ld_meter_allocated(emitter->meter, LD_ARRAY_PUSH(&emitter->bodies, body));
    return added ? (uint32_t)emitter->bodies.count - 1 : 0;
}

static struct ld_point call_of(struct network_emitter *emitter, uint32_t rule) {
    if (emitter->routines[rule] == 0) {
        emitter->routines[rule] =
            1 + add_routine(emitter, emitter->grammar->rules.items[rule].body);
    }
    return (struct ld_point){LD_POINT_CALL, .routine = emitter->routines[rule] - 1};
}

static struct ld_point read_of(struct ld_terminal terminal) {
    return (struct ld_point){LD_POINT_READ, .absorbs = terminal.is_star, .term = terminal.term};
}

/* One point for a whole expression, which gets a routine of its own if need be. */
static struct ld_point point_of(struct network_emitter *emitter,
                                const struct ld_expression *expression) {
    if (expression->kind == LD_EXPRESSION_TERMINAL &&
        ld_ending_is_plain(expression->terminal.ending)) {
        return read_of(expression->terminal);
    }
    if (expression->kind == LD_EXPRESSION_RULE) {
        return call_of(emitter, expression->rule);
    }
    return (struct ld_point){LD_POINT_CALL, .routine = add_routine(emitter, expression)};
}

static uint32_t add_before(struct network_emitter *emitter, struct ld_point point, uint32_t next) {
    point.may_skip = true; /* until the analysis knows better */
    point.next = next;
    return add_point(emitter, point);
}

static uint32_t add_fork(struct network_emitter *emitter, uint32_t next, uint32_t other) {
    return add_point(emitter, (struct ld_point){LD_POINT_FORK, .next = next, .other = other});
}

/* Makes a fork go round again by way of `body`. */
static void close_loop(struct network_emitter *emitter, uint32_t fork, uint32_t body) {
    if (ld_meter_ok(emitter->meter)) {
        emitter->network->points.items[fork].other = body;
        emitter->network->points.items[fork].absorbs = true;
    }
}

/* The first turn is a point like any other, so the analysis sees how the repeat can begin. The
 * counter after it stands for all the rest, whatever their number. */
static uint32_t emit_counted(struct network_emitter *emitter, struct ld_point turn,
                             struct ld_counts counts, uint32_t end) {
    turn.absorbs = false;
    if (counts.max == LD_UNBOUNDED) {
        turn.next = end = add_fork(emitter, end, end);
        close_loop(emitter, end, add_point(emitter, turn));
        counts.max = counts.min;
    }
    struct ld_point counter = {LD_POINT_COUNTER, .next = end,
                               .turn = (uint32_t)emitter->network->points.count + 1,
                               .counts = {counts.min - (counts.min > 0), counts.max - 1}};
    uint32_t first = add_before(emitter, turn, add_point(emitter, counter));
    return counts.min > 0 ? first : add_fork(emitter, end, first);
}

static uint32_t emit_terminal(struct network_emitter *emitter, struct ld_terminal terminal,
                              uint32_t next) {
    struct ld_routine_network *network = emitter->network;
    struct ld_ending ending = terminal.ending;
    if (!ld_ending_is_plain(ending)) {
        next =
            add_point(emitter, (struct ld_point){LD_POINT_ENDING, .next = next,
                                                 .turn = (uint32_t)network->points.count,
                                                 .counts = {0, ending.budget}, .ending = ending});
    }
    network->has_lexemes |= ending.is_ignored || ending.barred != LD_TERM_EMPTY;
    network->has_budgets |= ending.budget > 0;
    if (ending.preempts) {
        network->lazy = ld_term_or(emitter->grammar->pool, network->lazy, terminal.term);
    }
    return add_before(emitter, read_of(terminal), next);
}

static uint32_t emit(struct network_emitter *emitter, const struct ld_expression *expression,
                     uint32_t next);

static uint32_t emit_repeat(struct network_emitter *emitter, const struct ld_expression *part,
                            struct ld_counts counts, uint32_t next) {
    if (counts.max == 1) {
        return add_fork(emitter, next, emit(emitter, part, next));
    }
    if (counts.min > 1 || counts.max != LD_UNBOUNDED) {
        return emit_counted(emitter, point_of(emitter, part), counts, next);
    }
    uint32_t fork = add_fork(emitter, next, next);
    uint32_t body = emit(emitter, part, fork);
    close_loop(emitter, fork, body);
    return counts.min == 0 ? fork : body;
}

/* Returns the point from which the expression leads to `next`. */
static uint32_t emit(struct network_emitter *emitter, const struct ld_expression *expression,
                     uint32_t next) {
    uint32_t entry = next;
    switch (expression->kind) {
    case LD_EXPRESSION_REPEAT:
        return emit_repeat(emitter, expression->parts[0], expression->counts, next);
    case LD_EXPRESSION_SEQUENCE:
        for (uint32_t i = expression->part_count; i-- > 0;) {
            entry = emit(emitter, expression->parts[i], entry);
        }
        return entry;
    case LD_EXPRESSION_CHOICE:
        entry = emit(emitter, expression->parts[0], next);
        for (uint32_t i = 1; i < expression->part_count; i++) {
            entry = add_fork(emitter, entry, emit(emitter, expression->parts[i], next));
        }
        return entry;
    case LD_EXPRESSION_TERMINAL:
        return expression == &ld_empty_text ? next
                                            : emit_terminal(emitter, expression->terminal, next);
    default:
        return add_before(emitter, point_of(emitter, expression), next);
    }
}

bool ld_network_emit(struct ld_routine_network *network, const struct ld_grammar *grammar) {
    struct ld_meter *meter = grammar->meter;
    struct network_emitter emitter = {network, grammar, meter,
                                      .routines =
                                          calloc(grammar->rules.count, sizeof *emitter.routines)};
    if (emitter.routines == NULL) {
        return ld_meter_allocated(meter, false);
    }
    uint32_t accept = add_point(&emitter, (struct ld_point){.kind = LD_POINT_ACCEPT});
    network->start = add_before(&emitter, call_of(&emitter, LD_ROOT_RULE), accept);
    for (uint32_t i = 0; i < emitter.bodies.count && ld_meter_ok(meter); i++) {
        uint32_t end = add_point(&emitter, (struct ld_point){LD_POINT_RETURN, .routine = i});
        struct ld_routine routine = {.entry = emit(&emitter, emitter.bodies.items[i], end)};
        ld_meter_allocated(meter, LD_ARRAY_PUSH(&network->routines, routine));
    }
    free(emitter.bodies.items);
    free(emitter.routines);
    return ld_meter_ok(meter);
}

uint32_t ld_network_counter(struct ld_routine_network *network, uint32_t point,
                            struct ld_counts counts, struct ld_meter *meter) {
    struct ld_point counter = network->points.items[point];
    counter.counts = counts;
    uint32_t identity[] = {counter.turn, counts.min, counts.max};
    uint64_t hash = ld_hash(identity, sizeof identity);
    struct ld_probe probe = ld_table_probe(&network->counters, hash);
    while (ld_table_next(&network->counters, &probe)) {
        const struct ld_point *known = &network->points.items[probe.value];
        if (known->turn == counter.turn && memcmp(&known->counts, &counts, sizeof counts) == 0) {
            return (uint32_t)probe.value;
        }
    }
    uint32_t added = (uint32_t)network->points.count;
    bool kept = ld_meter_memory(meter, 2 * sizeof counter + 3 * sizeof(struct ld_table_slot)) &&
                ld_meter_allocated(meter, LD_ARRAY_PUSH(&network->points, counter) &&
                                              ld_table_insert(&network->counters, hash, added));
    return kept ? added : 0;
}

void ld_network_free(struct ld_routine_network *network) {
    ld_table_free(&network->counters);
    free(network->points.items);
    free(network->routines.items);
    ld_graph_free(&network->beginnings);
    ld_graph_free(&network->continuations);
}
