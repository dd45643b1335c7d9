/* An ending is found without regard to banned phrases, and seldom runs into one. One that does is
 * repaired by backtracking: it is followed as far as the clash, and left at the last place where
 * another move has an ending of its own. With null banned, {"a":null} is given up at each letter in
 * turn, and becomes {"a":{"b":0}}.
 *
 * Most other moves, such as a space or an optional key, only put the same clash off. So those that
 * lead to a new one are tried first. Once the next clash is nearer to the end, its repair is a
 * problem of its own, whose answer other states share. */
#include "mask/finish/repair.h"

#include "base/bitset.h"

enum {
    MOST_TURNS = 1024, /* in one repair; each looks at every move from one place */
};

static const ld_memo_kinds repairs_by_state;
static const ld_memo_kinds visits_by_state;

struct clash {
    const struct ld_tail *rest; /* after the move that completes a phrase; NULL if none does */
    uint32_t phrase_index;
};

struct visit {
    struct ld_position at;
    uint32_t parent;
    uint32_t move; /* that led here */
};

/* A way to leave a visited place. */
struct deviation {
    struct visit visit;
    const struct ld_tail *tail; /* NULL if there is no way */
    struct clash clash;
};

struct repair {
    uint32_t moves_after_clash; /* in the ending that is repaired */
    uint32_t turns;
    LD_ARRAY(struct visit) visits;
    struct ld_memo seen; /* the visits, and their clashes */
    ld_ids untried;      /* a stack of visits */
    ld_ids postponed;    /* a queue of those that have no way to a new clash */
    size_t first_postponed;
};

static struct clash first_clash(const struct ld_endings *endings, uint32_t phrase,
                                const struct ld_tail *tail) {
    const struct ld_phrases *phrases = endings->alphabet->phrases;
    for (size_t read = 0; tail->next != NULL; tail = tail->next) {
        if (!tail->has_phrase && ld_search_depth(phrases->search, phrase) <= read) {
            break;
        }
        struct ld_bytes text = ld_text_of_move(endings, tail->move, &(uint8_t){0});
        struct ld_phrase_reading reading = ld_phrases_read(phrases, phrase, text);
        if (reading.found.size > 0 || !ld_meter_work(endings->memo.meter, 1)) {
            return (struct clash){tail->next, reading.found.index};
        }
        phrase = reading.state;
        read += tail->has_phrase ? 0 : text.size;
    }
    return (struct clash){0};
}

/* The state is LD_DEAD if the move is refused, or completes a phrase. */
static struct ld_position after_move(struct ld_endings *endings, struct ld_position at,
                                     uint32_t move) {
    struct ld_phrase_reading reading = ld_phrases_read(
        endings->alphabet->phrases, at.phrase, ld_text_of_move(endings, move, &(uint8_t){0}));
    ld_state state = reading.found.size > 0 ? LD_DEAD : ld_endings_move(endings, at.state, move);
    return (struct ld_position){ld_endings_abstract(endings, state), reading.state};
}

static bool is_new(struct ld_endings *endings, const struct repair *repair, struct ld_position at) {
    return at.state != LD_DEAD &&
           !ld_memo_find(&repair->seen, ld_endings_kind(endings, &visits_by_state, at.phrase),
                         at.state, &(uint64_t){0});
}

static void mark_seen(struct ld_endings *endings, struct repair *repair, struct ld_position at) {
    ld_memo_put(&repair->seen, ld_endings_kind(endings, &visits_by_state, at.phrase), at.state, 0);
}

/* Visits the places along its ending, up to the clash. */
static void follow(struct ld_endings *endings, struct repair *repair, struct deviation way) {
    ld_memo_put(&repair->seen, way.clash.rest, way.clash.phrase_index, 0);
    struct visit visit = way.visit;
    for (const struct ld_tail *tail = way.tail; is_new(endings, repair, visit.at);
         tail = tail->next) {
        uint32_t index = (uint32_t)repair->visits.count;
        mark_seen(endings, repair, visit.at);
        if (!ld_meter_allocated(endings->memo.meter, LD_ARRAY_PUSH(&repair->visits, visit) &&
                                                         LD_ARRAY_PUSH(&repair->untried, index)) ||
            tail->next == NULL) {
            return;
        }
        visit = (struct visit){after_move(endings, visit.at, tail->move), index, tail->move};
    }
}

static struct deviation way_from(struct ld_endings *endings, struct visit visit) {
    const struct ld_tail *tail = ld_ending_from(endings, visit.at.state);
    return (struct deviation){visit, tail, first_clash(endings, visit.at.phrase, tail)};
}

static bool is_worth_trying(const struct repair *repair, struct deviation way) {
    if (way.clash.rest == NULL) {
        return way.tail->token_count < LD_FAR;
    }
    return repair->untried.count == 0 ||
           !ld_memo_find(&repair->seen, way.clash.rest, way.clash.phrase_index, &(uint64_t){0});
}

static struct deviation shortest_deviation(struct ld_endings *endings, const struct repair *repair,
                                           uint32_t parent) {
    struct ld_position from = repair->visits.items[parent].at;
    struct deviation best = {0};
    ld_ids moves = {0};
    ld_endings_list_moves(endings, from.state, &moves);
    for (size_t i = 0; i < moves.count && ld_meter_ok(endings->memo.meter); i++) {
        struct visit visit = {after_move(endings, from, moves.items[i]), parent, moves.items[i]};
        if (is_new(endings, repair, visit.at)) {
            struct deviation way = way_from(endings, visit);
            bool is_shorter = best.tail == NULL || way.tail->size < best.tail->size;
            best = is_shorter && is_worth_trying(repair, way) ? way : best;
        }
    }
    free(moves.items);
    return best;
}

/* The next one to try. It comes again until its place has been marked as seen. */
static struct deviation next_deviation(struct ld_endings *endings, struct repair *repair) {
    ld_ids *untried = &repair->untried;
    while (repair->turns++ < MOST_TURNS && ld_meter_ok(endings->memo.meter) &&
           (untried->count > 0 || repair->first_postponed < repair->postponed.count)) {
        uint32_t parent = untried->count > 0 ? untried->items[untried->count - 1]
                                             : repair->postponed.items[repair->first_postponed];
        struct deviation way = shortest_deviation(endings, repair, parent);
        if (way.tail != NULL) {
            return way;
        }
        if (untried->count > 0) {
            untried->count--;
            ld_meter_allocated(endings->memo.meter, LD_ARRAY_PUSH(&repair->postponed, parent));
        } else {
            repair->first_postponed++;
        }
    }
    return (struct deviation){0};
}

static const struct ld_tail *known_repair(struct ld_endings *endings, struct ld_position at) {
    return ld_memo_find_memory(&endings->memo,
                               ld_endings_kind(endings, &repairs_by_state, at.phrase), at.state);
}

static const struct ld_tail *prepend_path(struct ld_endings *endings, const struct repair *repair,
                                          struct visit last, const struct ld_tail *tail) {
    for (; last.move != LD_NO_MOVE; last = repair->visits.items[last.parent]) {
        tail = ld_ending_prepend(endings, last.move, tail);
    }
    return tail;
}

/* Returns the repaired ending; or NULL if it needs that of `*needed` first. */
static const struct ld_tail *resume(struct ld_endings *endings, struct repair *repair,
                                    struct ld_position *needed) {
    for (struct deviation way; (way = next_deviation(endings, repair)).tail != NULL;) {
        if (way.clash.rest != NULL && way.clash.rest->size >= repair->moves_after_clash) {
            follow(endings, repair, way);
            continue;
        }
        const struct ld_tail *tail =
            way.clash.rest == NULL ? way.tail : known_repair(endings, way.visit.at);
        if (tail == NULL) {
            *needed = way.visit.at;
            return NULL;
        }
        if (tail->token_count < LD_FAR) {
            return prepend_path(endings, repair, way.visit, tail);
        }
        mark_seen(endings, repair, way.visit.at);
    }
    return &ld_no_ending;
}

static void free_repair(struct repair *repair) {
    ld_memo_free(&repair->seen);
    free(repair->visits.items);
    free(repair->untried.items);
    free(repair->postponed.items);
}

/* For a position whose ending has a clash. */
static const struct ld_tail *repaired(struct ld_endings *endings, struct ld_position start) {
    struct ld_meter *meter = endings->memo.meter;
    const struct ld_tail *tail = known_repair(endings, start);
    LD_ARRAY(struct repair) open = {0};
    for (struct ld_position needed = start; tail == NULL || open.count > 0;) {
        if (tail == NULL) {
            struct deviation way = way_from(endings, (struct visit){.at = needed});
            if (way.clash.rest == NULL || !ld_meter_allocated(meter, LD_ARRAY_RESERVE(&open, 1))) {
                break; /* either way the meter has failed */
            }
            open.items[open.count] = (struct repair){way.clash.rest->size, .seen.meter = meter};
            follow(endings, &open.items[open.count++], way);
        }
        if (!ld_meter_ok(meter)) {
            break;
        }
        struct repair *repair = &open.items[open.count - 1];
        tail = resume(endings, repair, &needed);
        if (tail != NULL) {
            struct ld_position at = repair->visits.items[0].at;
            ld_memo_put(&endings->memo, ld_endings_kind(endings, &repairs_by_state, at.phrase),
                        at.state, (uintptr_t)tail);
            free_repair(&open.items[--open.count]);
        }
    }
    while (open.count > 0) {
        free_repair(&open.items[--open.count]);
    }
    free(open.items);
    return tail != NULL && ld_meter_ok(meter) ? tail : &ld_no_ending;
}

/* Most phrases that a text has begun come to nothing, so those states share one repair. */
const struct ld_tail *ld_ending_at(struct ld_endings *endings, struct ld_position at) {
    const struct ld_tail *tail = ld_ending_from(endings, at.state);
    if (tail->has_phrase) {
        if (!endings->repairs) {
            return NULL;
        }
        tail = repaired(endings, (struct ld_position){at.state, LD_SEARCH_START});
    }
    if (at.phrase == LD_SEARCH_START || first_clash(endings, at.phrase, tail).rest == NULL) {
        return tail;
    }
    return endings->repairs ? repaired(endings, at) : NULL;
}

ld_byte_classes ld_ending_exposure(const struct ld_endings *endings, const struct ld_tail *tail) {
    if (endings->alphabet->phrases == NULL || tail->next == NULL) {
        return 0;
    }
    uint8_t start[2] = {0};
    size_t size = 0;
    for (; tail->next != NULL && size < sizeof start; tail = tail->next) {
        struct ld_bytes text = ld_text_of_move(endings, tail->move, &(uint8_t){0});
        for (size_t i = 0; i < text.size && size < sizeof start; i++) {
            start[size++] = text.data[i];
        }
    }
    struct ld_byte_set leading = ld_phrases_leading_into(endings->alphabet->phrases, start);
    ld_byte_classes classes = 0;
    for (uint32_t byte = 0; byte <= UINT8_MAX; byte++) {
        classes |= ld_bitset_has(leading.bits, byte) ? endings->summary->of_byte[byte] : 0;
    }
    return classes;
}
