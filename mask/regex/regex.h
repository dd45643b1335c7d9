/* Regular languages over Unicode scalar values, as terms in a pool.
 *
 * Equal terms are one number, and what is left of a term after a character (its derivative) is a
 * term again. So terms are the states of a DFA, of which only the part that is visited gets built.
 *
 * A pool is used by one thread at a time, and charges its meter for all work and memory. Once the
 * meter has failed, calls return something harmless (LD_TERM_EMPTY, false, no edges) and remember
 * none of it: look at the meter after a batch of calls. With a fresh meter the pool works again. */
#pragma once

#include "base/meter.h"

/* Valid for the life of its pool, and below 1 << LD_TERM_BITS. */
typedef uint32_t ld_term;

#define LD_TERM_BITS 24
#define LD_UNBOUNDED UINT32_MAX

/* Every pool has these. */
enum {
    LD_TERM_EMPTY,         /* matches nothing; the dead state */
    LD_TERM_EPSILON,       /* only the empty string */
    LD_TERM_ANY_CHARACTER, /* any one character */
    LD_TERM_ANYTHING,      /* every string */
};

/* The part of a pool that stepping reads in line. */
struct ld_pool {
    /* Two rows of 128 for each term: where each byte leads, plus one, or 0 when not known yet. */
    uint32_t **rows;
    struct ld_meter *meter;
};

/* Returns NULL, having failed the meter, when memory runs out. */
struct ld_pool *ld_pool_new(struct ld_meter *meter);
/* Takes NULL too. */
void ld_pool_free(struct ld_pool *pool);

/* ---- Building. Arguments are copied. Nesting deeper than LD_TERM_MAX_DEPTH fails the meter; a
 * chain of concatenations, unions or intersections does not count as nesting. ---- */

#define LD_TERM_MAX_DEPTH 1000

struct ld_range {
    uint32_t first;
    uint32_t last; /* included */
};

/* One character from the ranges, which may overlap and be in any order. Surrogates are left out. */
ld_term ld_term_set(struct ld_pool *pool, const struct ld_range *ranges, size_t count);
/* Any one character outside a set that ld_term_set gave. */
ld_term ld_set_complement(struct ld_pool *pool, ld_term set);
/* Text that is not valid UTF-8 matches nothing. */
ld_term ld_term_literal(struct ld_pool *pool, struct ld_bytes text);
/* Any one of the texts, for the cost of sorting them. */
ld_term ld_term_literals(struct ld_pool *pool, const struct ld_bytes *texts, size_t count);

/* Any run of neighbouring chunks, or none. */
ld_term ld_term_substrings(struct ld_pool *pool, const struct ld_bytes *chunks, size_t count);

/* Costs the length of the chain in `first`, so build long chains from their end. */
ld_term ld_term_concat(struct ld_pool *pool, ld_term first, ld_term second);
ld_term ld_term_or(struct ld_pool *pool, ld_term a, ld_term b);
ld_term ld_term_or_all(struct ld_pool *pool, const ld_term *terms, size_t count);
ld_term ld_term_and(struct ld_pool *pool, ld_term a, ld_term b);
ld_term ld_term_not(struct ld_pool *pool, ld_term term);
ld_term ld_term_difference(struct ld_pool *pool, ld_term term, ld_term excluded);
/* `max` may be LD_UNBOUNDED. The size of the counts costs nothing. */
ld_term ld_term_repeat(struct ld_pool *pool, ld_term term, uint32_t min, uint32_t max);

enum ld_regex_mode {
    LD_REGEX_WHOLE,  /* the texts that the pattern matches from end to end */
    LD_REGEX_SEARCH, /* the texts that it matches somewhere in, as in JSON Schema */
};

/* Fails with LD_INVALID_ARGUMENT, LD_UNSUPPORTED or LD_LIMIT_EXCEEDED and a line and column,
 * leaving the meter sound, or with a copy of the meter's error. */
bool ld_regex_parse(struct ld_pool *pool, struct ld_bytes pattern, enum ld_regex_mode mode,
                    ld_term *term, struct ld_error *error);

/* The same for a whole match, under flags as they would stand in (?flags). */
bool ld_regex_parse_with(struct ld_pool *pool, struct ld_bytes pattern, struct ld_bytes flags,
                         ld_term *term, struct ld_error *error);

/* The strings of a JSON Schema format, such as "date-time". False when the format is unknown. */
bool ld_term_format(struct ld_pool *pool, struct ld_bytes name, ld_term *term);
/* Lists the names that it knows, and is NULL past the last. */
const char *ld_format_name(size_t index);

/* The same language, in which each intersection of several patterns is a DFA that is built now, so
 * that no later question needs a search. `is_bounded` says that the caller limits the length. Fails
 * the meter with LD_LIMIT_EXCEEDED where a limited length needs a DFA that is too large. */
ld_term ld_term_determinise(struct ld_pool *pool, ld_term term, bool is_bounded);

/* ---- Asking. All answers are exact, and lengths count characters. ---- */

/* Whether the empty string matches: as a state, whether the text so far does. */
bool ld_term_is_nullable(const struct ld_pool *pool, ld_term term);
/* Whether it has no intersection, complement or assertion. */
bool ld_term_is_plain(const struct ld_pool *pool, ld_term term);
/* A term that was built can be empty without being LD_TERM_EMPTY. One that a step gave cannot. */
bool ld_term_is_empty(struct ld_pool *pool, ld_term term);
bool ld_term_matches(struct ld_pool *pool, ld_term term, struct ld_bytes text);

/* Whether some match has a length in [min, max]; `max` may be LD_UNBOUNDED. After the first time
 * that a term is asked, it usually takes a few comparisons. */
bool ld_term_has_length(struct ld_pool *pool, ld_term term, uint32_t min, uint32_t max);

/* The matches of a term whose length is in [min, max]. */
struct ld_bounded_term {
    ld_term term;
    uint32_t min;
    uint32_t max;
};

/* The same strings. Where the term intersects others with a length, that moves into the bounds. */
struct ld_bounded_term ld_term_split_length(struct ld_pool *pool, struct ld_bounded_term strings);

/* True only if no match is longer. It never searches. */
bool ld_term_is_within(const struct ld_pool *pool, ld_term term, uint32_t length);

/* True only if every match ends in one character, which it gives. It never searches. */
bool ld_term_only_last(const struct ld_pool *pool, ld_term term, uint32_t *character);

/* A word of UTF-8 with which every match plainly starts; or else no bytes. */
struct ld_bytes ld_term_first_word(const struct ld_pool *pool, ld_term term);

/* Whether the term only bounds the length, and allows at least that many characters. */
bool ld_term_is_free_text(const struct ld_pool *pool, ld_term term, uint32_t length);

/* Whether the term has a repeat with a count above one, outside intersections and complements. */
bool ld_term_has_counts(const struct ld_pool *pool, ld_term term);
/* True only if `outer` matches all that `inner` does. It sees that where they differ in counts. */
bool ld_term_includes(struct ld_pool *pool, ld_term outer, ld_term inner);

/* How many strings match, or `cap` when there are that many or more. Past a few thousand, it may
 * be too low for captured text or an octet limit. */
uint64_t ld_term_count(struct ld_pool *pool, ld_term term, uint64_t cap);

/* Equal for terms of the same structure, in whichever pool of this process. */
struct ld_term_hash {
    uint64_t low;
    uint64_t high;
};

struct ld_term_hash ld_term_hash(const struct ld_pool *pool, ld_term term);

/* A term that no text of at most `horizon` characters tells from `term`, neither by matching nor by
 * being the start of a match. It has large repeat counts cut down, so that most states of
 * .{0,10000} give one term and can share one set of tokens. */
ld_term ld_term_within(struct ld_pool *pool, ld_term term, uint32_t horizon);

/* The same, for a term whose length is counted apart. A bound that is out of reach goes. */
struct ld_bounded_term ld_bounded_within(struct ld_pool *pool, struct ld_bounded_term strings,
                                         uint32_t horizon);

/* The same, but only a weighted length (weighted.h) goes, and leaves a plain one. */
struct ld_bounded_term ld_weights_within(struct ld_pool *pool, struct ld_bounded_term strings,
                                         uint32_t horizon);

/* Inside a part of a format that code checks, a state keeps that part's text (capture.h). */
bool ld_term_has_captured(const struct ld_pool *pool, ld_term term);
/* Whether it does, or some text leads to a state that does. */
bool ld_term_may_capture(const struct ld_pool *pool, ld_term term);
/* Terms without that text, of which one matches less and one more. Edges go by the first. */
ld_term ld_term_narrow_captured(struct ld_pool *pool, ld_term term);
ld_term ld_term_widen_captured(struct ld_pool *pool, ld_term term);
/* A match that only the text can show is at most this much longer than the wide term's shortest. */
#define LD_COMPLETION_SLACK 8

/* A format of host names or addresses counts their size in Punycode (octet_limit.h). */
bool ld_term_has_octet_limit(const struct ld_pool *pool, ld_term term);
/* Terms without that count. Edges go by the first, which matches less. The second agrees with the
 * term on every text that fits. */
ld_term ld_term_narrow_limits(struct ld_pool *pool, ld_term term);
ld_term ld_term_widen_limits(struct ld_pool *pool, ld_term term);
/* Whether the second's preferred ending pads a label that the octet limit's own would end with a
 * dot. */
bool ld_term_pads_label(struct ld_pool *pool, struct ld_bounded_term strings);
/* Whether it has an octet limit with only a few characters' room. */
bool ld_term_is_cramped(const struct ld_pool *pool, ld_term term);

struct ld_term_run {
    uint32_t ascii[4]; /* a bitset */
    bool non_ascii;    /* all other characters but spaces, or none */
    uint32_t most;     /* or LD_UNBOUNDED */
    bool ends;         /* no longer run is accepted */
    bool loops;        /* every run is, even past the horizon */
};

/* Looks for a class with many letters, of which the state accepts every run of up to `most`
 * characters, as far as texts of `horizon` characters can tell. */
bool ld_term_find_run(struct ld_pool *pool, ld_term state, uint32_t horizon,
                      struct ld_term_run *run);

/* ---- Stepping. A step gives LD_TERM_EMPTY exactly when no match goes on that way. ---- */

struct ld_edge {
    uint32_t first;
    uint32_t last;
    ld_term next; /* never empty */
};

struct ld_edges {
    const struct ld_edge *items; /* ascending and disjoint; valid for the life of the pool */
    uint32_t count;
};

/* Every character that can come next, and where it leads. */
struct ld_edges ld_term_edges(struct ld_pool *pool, ld_term term);
/* Writes the term and all that it leads to, and returns their count; or 0, past `capacity`. */
size_t ld_term_reachable(struct ld_pool *pool, ld_term term, ld_term *reached, size_t capacity);

#define LD_NO_CHARACTER UINT32_MAX

/* The least character of the range that can start one of the strings, or LD_NO_CHARACTER. */
uint32_t ld_term_next_character(struct ld_pool *pool, struct ld_bounded_term strings,
                                struct ld_range range);

ld_term ld_term_step_uncached(struct ld_pool *pool, ld_term term, uint32_t character);
ld_term ld_term_step_byte_uncached(struct ld_pool *pool, ld_term state, uint8_t byte);

/* Steps through UTF-8 a byte at a time. Inside a character the result is a state that is not
 * nullable, and is good only for this call, ld_term_next_bytes, ld_term_is_nullable, ld_term_hash,
 * ld_term_within, ld_term_find_run and ld_term_has_length, which counts what follows it. */
static inline ld_term ld_term_step_byte(struct ld_pool *pool, ld_term state, uint8_t byte) {
    uint32_t known = pool->rows[state * 2 + byte / 128][byte % 128];
    return known != 0 ? known - 1 : ld_term_step_byte_uncached(pool, state, byte);
}

static inline ld_term ld_term_step(struct ld_pool *pool, ld_term term, uint32_t character) {
    return character < 128 ? ld_term_step_byte(pool, term, (uint8_t)character)
                           : ld_term_step_uncached(pool, term, character);
}

/* Adds to a bitset of 256 every byte that ld_term_step_byte accepts, and perhaps others. It builds
 * no states, so it is much cheaper than the edges of a new term. */
void ld_term_next_bytes(const struct ld_pool *pool, ld_term state, uint32_t bytes[8]);

/* Adds to a bitset of 128 every ASCII character that a match has, and perhaps others. False only
 * if no match has any other character. */
bool ld_term_alphabet(const struct ld_pool *pool, ld_term term, uint32_t ascii[4]);
