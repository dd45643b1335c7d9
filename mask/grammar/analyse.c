/* Cuts off what can never finish, finds what can be skipped, and sorts routines into families. Each
 * pass looks at a point a fixed number of times. */
#include "mask/grammar/network.h"

struct analysis {
    struct ld_routine_network *network;
    struct ld_pool *pool;
    struct ld_meter *meter;
    struct ld_graph users;   /* from a point to those that lead to it or call it */
    struct ld_graph firsts;  /* from a routine to the reads and calls that it can begin with */
    struct ld_graph corners; /* from a routine to the routines that it can begin with */
    uint8_t *missing;        /* for each point, how many more of its ways on must finish */
    uint32_t *stack;         /* has room for every point */
};

static bool find_users(struct analysis *analysis) {
    const struct ld_routine_network *network = analysis->network;
    for (uint32_t i = 0; i < network->points.count; i++) {
        struct ld_point point = network->points.items[i];
        if (point.kind != LD_POINT_RETURN && point.kind != LD_POINT_ACCEPT) {
            ld_graph_add(&analysis->users, point.next, i, analysis->meter);
        }
        if (point.kind == LD_POINT_FORK) {
            ld_graph_add(&analysis->users, point.other, i, analysis->meter);
        } else if (point.kind == LD_POINT_CALL) {
            uint32_t entry = network->routines.items[point.routine].entry;
            ld_graph_add(&analysis->users, entry, i, analysis->meter);
        }
    }
    return ld_graph_seal(&analysis->users, network->points.count, analysis->meter);
}

enum text_kind {
    SOME_TEXT,
    EMPTY_TEXT,
};

static bool matches(const struct analysis *analysis, ld_term term, enum text_kind text) {
    if (!ld_label_is_term(term)) {
        return text == SOME_TEXT;
    }
    return text == SOME_TEXT ? !ld_term_is_empty(analysis->pool, term)
                             : ld_term_is_nullable(analysis->pool, term);
}

/* Leaves nothing missing at the points from which such a text leads to the routine's end. */
static void find_finishers(struct analysis *analysis, enum text_kind text) {
    static const uint8_t needs[] = {
        [LD_POINT_READ] = 1,   [LD_POINT_CALL] = 2,   [LD_POINT_FORK] = 1,  [LD_POINT_COUNTER] = 1,
        [LD_POINT_ENDING] = 1, [LD_POINT_RETURN] = 0, [LD_POINT_ACCEPT] = 0};
    const struct ld_routine_network *network = analysis->network;
    size_t pending = 0;
    for (uint32_t i = 0; i < network->points.count; i++) {
        struct ld_point point = network->points.items[i];
        bool is_blocked = point.kind == LD_POINT_READ && !matches(analysis, point.term, text);
        analysis->missing[i] = needs[point.kind] + is_blocked;
        if (analysis->missing[i] == 0) {
            analysis->stack[pending++] = i;
        }
    }
    while (pending > 0) {
        struct ld_targets users = ld_graph_targets(&analysis->users, analysis->stack[--pending]);
        for (uint32_t i = 0; i < users.count; i++) {
            uint8_t *missing = &analysis->missing[users.items[i]];
            if (*missing > 0 && --*missing == 0) {
                analysis->stack[pending++] = users.items[i];
            }
        }
    }
}

static void mark_skips(struct analysis *analysis) {
    struct ld_routine_network *network = analysis->network;
    find_finishers(analysis, EMPTY_TEXT);
    for (size_t i = 0; i < network->points.count; i++) {
        struct ld_point *point = &network->points.items[i];
        if (point->kind == LD_POINT_READ) {
            point->may_skip &= matches(analysis, point->term, EMPTY_TEXT);
        } else if (point->kind == LD_POINT_CALL) {
            uint32_t entry = network->routines.items[point->routine].entry;
            point->may_skip &= analysis->missing[entry] == 0;
        }
    }
    /* Where a turn may be empty, any number of them may be left out. */
    for (size_t i = 0; i < network->points.count; i++) {
        struct ld_point *point = &network->points.items[i];
        if (point->kind == LD_POINT_COUNTER && network->points.items[point->turn].may_skip) {
            point->counts.min = 0;
        }
    }
}

/* Only a fork can lead from a point that finishes to one that does not. */
static bool cut_dead_ends(struct analysis *analysis) {
    struct ld_routine_network *network = analysis->network;
    find_finishers(analysis, SOME_TEXT);
    for (size_t i = 0; i < network->points.count; i++) {
        struct ld_point *point = &network->points.items[i];
        if (point->kind == LD_POINT_FORK && analysis->missing[point->next] > 0) {
            point->next = point->other;
        } else if (point->kind == LD_POINT_FORK && analysis->missing[point->other] > 0) {
            point->other = point->next;
        }
    }
    return analysis->missing[network->start] == 0 ||
           LD_METER_FAIL(analysis->meter, LD_INVALID_ARGUMENT,
                         "no text matches the grammar: every way through it meets an "
                         "empty terminal, or a recursion that has no way out");
}

/* Passes over dead points, and marks the others as if they were, so as to come to each once. */
static void push_once(struct analysis *analysis, size_t *pending, uint32_t point) {
    if (analysis->missing[point] == 0) {
        analysis->missing[point] = 1;
        analysis->stack[(*pending)++] = point;
    }
}

static void find_firsts(struct analysis *analysis, uint32_t routine) {
    size_t pending = 0;
    push_once(analysis, &pending, analysis->network->routines.items[routine].entry);
    while (pending > 0) {
        uint32_t index = analysis->stack[--pending];
        struct ld_point point = analysis->network->points.items[index];
        /* What a later turn of a repeat can begin with, so can its first. */
        if (point.kind == LD_POINT_FORK || point.kind == LD_POINT_COUNTER ||
            point.kind == LD_POINT_ENDING || point.may_skip) {
            push_once(analysis, &pending, point.next);
        }
        if (point.kind == LD_POINT_FORK) {
            push_once(analysis, &pending, point.other);
        } else if (point.kind == LD_POINT_READ || point.kind == LD_POINT_CALL) {
            ld_graph_add(&analysis->firsts, routine, index, analysis->meter);
        }
        if (point.kind == LD_POINT_CALL) {
            ld_graph_add(&analysis->corners, routine, point.routine, analysis->meter);
        }
    }
}

static bool find_families(struct analysis *analysis) {
    struct ld_routine_network *network = analysis->network;
    size_t count = network->routines.count;
    for (uint32_t routine = 0; routine < count; routine++) {
        find_firsts(analysis, routine);
    }
    if (!ld_graph_seal(&analysis->corners, count, analysis->meter)) {
        return false;
    }
    struct ld_membership *members = ld_graph_components(&analysis->corners, analysis->meter);
    for (size_t i = 0; members != NULL && i < count; i++) {
        network->routines.items[members[i].node].family = members[i].component;
    }
    free(members);
    return ld_meter_ok(analysis->meter);
}

static bool sort_firsts(struct analysis *analysis) {
    struct ld_routine_network *network = analysis->network;
    const struct ld_routine *routines = network->routines.items;
    for (size_t i = 0; i < analysis->firsts.arcs.count; i++) {
        struct ld_arc first = analysis->firsts.arcs.items[i];
        struct ld_point point = network->points.items[first.target];
        uint32_t family = routines[first.source].family;
        if (point.kind == LD_POINT_CALL && routines[point.routine].family == family) {
            ld_graph_add(&network->continuations, point.routine, point.next, analysis->meter);
        } else {
            ld_graph_add(&network->beginnings, family, first.target, analysis->meter);
        }
    }
    return ld_graph_seal(&network->continuations, network->routines.count, analysis->meter) &&
           ld_graph_seal(&network->beginnings, network->routines.count, analysis->meter);
}

/* Left recursion can lead on from a routine's end. Back into the same loop, it adds nothing. */
static bool ends_routine(const struct ld_routine_network *network, uint32_t loop) {
    struct ld_point next = network->points.items[network->points.items[loop].next];
    if (next.kind != LD_POINT_RETURN) {
        return false;
    }
    struct ld_targets continuations = ld_graph_targets(&network->continuations, next.routine);
    return continuations.count == 0 || (continuations.count == 1 && continuations.items[0] == loop);
}

/* So far every loop is marked. One absorbs if nothing follows it in its routine; and left recursion
 * is a loop through the routine's end. */
static void mark_absorbers(struct ld_routine_network *network) {
    for (uint32_t i = 0; i < network->points.count; i++) {
        struct ld_point *point = &network->points.items[i];
        point->absorbs =
            point->kind == LD_POINT_RETURN || (point->absorbs && ends_routine(network, i));
    }
}

bool ld_network_analyse(struct ld_routine_network *network, struct ld_pool *pool) {
    struct analysis analysis = {
        .network = network,
        .pool = pool,
        .meter = pool->meter,
        .missing = calloc(network->points.count, sizeof *analysis.missing),
        .stack = calloc(network->points.count, sizeof *analysis.stack),
    };
    if (analysis.missing == NULL || analysis.stack == NULL) {
        ld_meter_allocated(pool->meter, false);
    } else if (find_users(&analysis)) {
        mark_skips(&analysis);
        if (cut_dead_ends(&analysis) && find_families(&analysis) && sort_firsts(&analysis)) {
            mark_absorbers(network);
        }
    }
    ld_graph_free(&analysis.users);
    ld_graph_free(&analysis.firsts);
    ld_graph_free(&analysis.corners);
    free(analysis.missing);
    free(analysis.stack);
    return ld_meter_ok(pool->meter);
}
