#include "mask/regex/limited.h"

#include "mask/regex/distance.h"
#include "mask/regex/sweep.h"

enum {
    SHORT_PADDING = 4,     /* characters, which fit after any token that has fewer */
    ROOM_FOR_A_TOKEN = 16, /* octets, for one that ends inside a character */
};

static void copy_limits(struct ld_octet_limits *copy, const struct ld_octet_limits *limits) {
    copy->count = limits->count;
    memcpy(copy->items, limits->items, limits->count * sizeof *limits->items);
}

static struct ld_bounded_term after(struct ld_pool *pool, struct ld_bounded_term strings,
                                    uint32_t character) {
    return strings.max == 0
               ? (struct ld_bounded_term){LD_TERM_EMPTY, 0, 0}
               : ld_bounds_after(strings, ld_term_step(pool, strings.term, character), 1);
}

static bool has_match(struct ld_pool *pool, struct ld_bounded_term strings) {
    return strings.term != LD_TERM_EMPTY &&
           ld_term_has_length(pool, strings.term, strings.min, strings.max);
}

/* ---- The first of the shortest matches ---- */

static struct ld_memo *memo_of(struct ld_pool *pool) {
    ld_store_of(pool)->first_matches.meter = pool->meter;
    return &ld_store_of(pool)->first_matches;
}

static uint32_t preferred_character(struct ld_pool *pool, struct ld_bounded_term wide) {
    return wide.term == LD_TERM_EMPTY
               ? LD_NO_CHARACTER
               : ld_term_first_character(pool, wide.term, wide.min, memo_of(pool));
}

/* A dot comes before all others, since it ends a label that padding could overfill. */
static uint32_t first_character(struct ld_pool *pool, struct ld_bounded_term wide) {
    static const char first_characters; /* its address stands for a kind of memo entry */
    uint64_t key = (uint64_t)wide.term << 32 | wide.min;
    uint64_t first;
    if (ld_memo_find(memo_of(pool), &first_characters, key, &first)) {
        return (uint32_t)first;
    }
    first = preferred_character(pool, wide);
    if (first != LD_NO_CHARACTER) {
        wide.max = ld_term_distance(pool, wide.term, wide.min);
        first = has_match(pool, after(pool, wide, '.')) ? '.' : first;
    }
    return (uint32_t)ld_memo_put(memo_of(pool), &first_characters, key, first);
}

/* How many ASCII characters it starts with, before any separator; or else more than fit. */
static uint32_t padding_of(struct ld_pool *pool, struct ld_bounded_term wide) {
    uint64_t key = (uint64_t)wide.term << 32 | wide.min;
    uint64_t count = 0;
    if (ld_memo_find(memo_of(pool), pool, key, &count)) {
        return (uint32_t)count;
    }
    wide.max = LD_UNBOUNDED;
    for (uint32_t next;
         count <= UINT8_MAX && (next = first_character(pool, wide)) < LD_FIRST_WIDE &&
         !ld_octets_is_separator(next);
         count++) {
        wide = after(pool, wide, next);
    }
    return (uint32_t)ld_memo_put(memo_of(pool), pool, key, count);
}

/* Most matches that do not fit are known by this, for the cost of one character. */
static bool padding_fits(struct ld_pool *pool, struct ld_bounded_term wide,
                         const struct ld_octet_limits *limits) {
    uint32_t padding = padding_of(pool, wide);
    bool fits = true;
    for (uint32_t i = 0; i < limits->count && padding > 1; i++) {
        fits &= ld_octets_take_ascii(&limits->items[i], padding);
    }
    return fits;
}

/* An A-label goes on only where the narrow term does, so the rest must be a match of that. */
static bool is_rest_short(struct ld_pool *pool, struct ld_bounded_term wide,
                          const struct ld_octet_limits *limits) {
    int length = 0;
    for (uint32_t next; (next = first_character(pool, wide)) < LD_FIRST_WIDE; length++) {
        wide = after(pool, wide, next);
    }
    bool is_short = first_character(pool, wide) == LD_NO_CHARACTER;
    for (uint32_t i = 0; i < limits->count; i++) {
        is_short &= !limits->items[i].has_wide && length <= ld_octets_sure_room(limits->items + i);
    }
    return is_short;
}

/* A step asks with no minimum, so under one, each state on the way must pass without it too. */
static bool first_match_fits(struct ld_pool *pool, struct ld_bounded_term wide,
                             const struct ld_octet_limits *start, uint64_t *length) {
    struct ld_octet_limits limits;
    copy_limits(&limits, start);
    for (*length = 0; wide.min > 0 || !ld_term_is_nullable(pool, wide.term); ++*length) {
        uint32_t next = first_character(pool, wide);
        struct ld_bounded_term unbounded = {wide.term, 0, LD_UNBOUNDED};
        if (next == LD_NO_CHARACTER ||
            (ld_term_has_captured(pool, wide.term) && !is_rest_short(pool, wide, &limits)) ||
            (wide.min > 0 && !first_match_fits(pool, unbounded, &limits, &(uint64_t){0})) ||
            !ld_octet_limits_add(pool, &limits, next)) {
            return false;
        }
        wide = after(pool, wide, next);
    }
    return true;
}

/* ---- Reading ---- */

void ld_limited_start(struct ld_pool *pool, struct ld_bounded_term strings,
                      struct ld_limited *reading) {
    reading->narrow = reading->wide = strings;
    reading->narrow.term = ld_term_narrow_limits(pool, strings.term);
    reading->wide.term = ld_term_widen_limits(pool, strings.term);
    reading->narrow = ld_term_split_length(pool, reading->narrow);
    reading->wide = ld_term_split_length(pool, reading->wide);
    ld_octet_limits_of(pool, strings.term, &reading->limits);
}

static bool goes_on(struct ld_pool *pool, const struct ld_limited *reading, uint64_t *witness) {
    *witness = LD_INFINITE_LENGTH;
    if (has_match(pool, reading->narrow)) {
        return true;
    }
    return !ld_term_has_captured(pool, reading->wide.term) &&
           padding_fits(pool, reading->wide, &reading->limits) &&
           first_match_fits(pool, reading->wide, &reading->limits, witness);
}

bool ld_limited_step(struct ld_pool *pool, struct ld_limited *reading, uint32_t character) {
    reading->narrow = after(pool, reading->narrow, character);
    reading->wide = after(pool, reading->wide, character);
    if (reading->wide.term == LD_TERM_EMPTY ||
        !ld_octet_limits_add(pool, &reading->limits, character)) {
        reading->wide.term = LD_TERM_EMPTY;
    }
    return goes_on(pool, reading, &(uint64_t){0});
}

bool ld_limited_has_match(struct ld_pool *pool, struct ld_bounded_term strings, uint64_t *witness) {
    struct ld_limited reading;
    ld_limited_start(pool, strings, &reading);
    return goes_on(pool, &reading, witness) && ld_meter_ok(pool->meter);
}

bool ld_term_pads_label(struct ld_pool *pool, struct ld_bounded_term strings) {
    if (!ld_term_has_octet_limit(pool, strings.term)) {
        return false;
    }
    uint32_t harmless = ld_term_is_cramped(pool, strings.term) ? 0 : SHORT_PADDING;
    strings.term = ld_term_widen_limits(pool, strings.term);
    struct ld_bounded_term wide = ld_term_split_length(pool, strings);
    bool differs = false;
    for (uint32_t length = 0; length <= UINT8_MAX; length++) {
        uint32_t next = preferred_character(pool, wide);
        if (next == LD_NO_CHARACTER || ld_octets_is_separator(next)) {
            return false;
        }
        differs |= next != first_character(pool, wide);
        if (differs && length >= harmless) {
            return true;
        }
        wide = after(pool, wide, next);
    }
    return false;
}

bool ld_term_is_cramped(const struct ld_pool *pool, ld_term term) {
    struct ld_octet_limits limits;
    ld_octet_limits_of(pool, term, &limits);
    bool is_cramped = false;
    for (uint32_t i = 0; i < limits.count; i++) {
        is_cramped |= ld_octets_free(&limits.items[i]) < ROOM_FOR_A_TOKEN;
    }
    return is_cramped;
}

/* ---- The next character ---- */

static bool takes(struct ld_pool *pool, struct ld_bounded_term strings,
                  const struct ld_limited *start, uint32_t character) {
    if (character < LD_FIRST_WIDE || ld_octets_is_separator(character)) {
        return has_match(pool, after(pool, strings, character));
    }
    struct ld_limited reading;
    reading.narrow = start->narrow;
    reading.wide = start->wide;
    copy_limits(&reading.limits, &start->limits);
    return ld_limited_step(pool, &reading, character);
}

/* Whether neither the character fits, nor any above it that leads the wide term the same way. */
static bool rules_out_greater(struct ld_pool *pool, const struct ld_limited *start,
                              uint32_t character) {
    for (uint32_t i = 0; i < start->limits.count; i++) {
        if (!ld_octets_grows_from(&start->limits.items[i], character)) {
            return false;
        }
    }
    struct ld_octet_limits limits;
    copy_limits(&limits, &start->limits);
    return !ld_octet_limits_add(pool, &limits, character) ||
           !padding_fits(pool, after(pool, start->wide, character), &limits);
}

static uint32_t first_taken(struct ld_pool *pool, struct ld_bounded_term strings,
                            const struct ld_limited *start, struct ld_range range) {
    for (uint32_t next = range.first; next <= range.last && ld_meter_ok(pool->meter); next++) {
        if (takes(pool, strings, start, next)) {
            return next;
        }
        if (rules_out_greater(pool, start, next)) {
            break;
        }
    }
    return LD_NO_CHARACTER;
}

uint32_t ld_limited_next_character(struct ld_pool *pool, struct ld_bounded_term strings,
                                   struct ld_range range) {
    struct ld_limited start;
    ld_limited_start(pool, strings, &start);
    uint32_t sure = ld_term_next_character(pool, start.narrow, range);
    if (sure == range.first || ld_term_has_captured(pool, start.wide.term)) {
        return sure;
    }
    range.last = (uint32_t)ld_lesser(range.last, sure - 1);
    uint32_t found = LD_NO_CHARACTER;
    while (found == LD_NO_CHARACTER &&
           (range.first = ld_term_next_character(pool, start.wide, range)) != LD_NO_CHARACTER) {
        const struct ld_edge *edge = ld_edges_find(ld_term_edges(pool, start.wide.term), range);
        struct ld_range alike = {range.first, (uint32_t)ld_lesser(edge->last, range.last)};
        found = first_taken(pool, strings, &start, alike);
        range.first = alike.last + 1;
    }
    return found != LD_NO_CHARACTER ? found : sure;
}
