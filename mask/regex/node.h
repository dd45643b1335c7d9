/* How a pool stores its terms. Only mask/regex and its tests include this. */
#pragma once

#include "base/arena.h"
#include "base/array.h"
#include "base/table.h"
#include "base/utf8.h"
#include "mask/memo.h"
#include "mask/regex/regex.h"

/* A set of ASCII characters, one bit each. */
__extension__ typedef unsigned __int128 ld_ascii __attribute__((aligned(8)));

#define LD_ALL_ASCII (~(ld_ascii)0)
#define LD_FIRST_WIDE 0x80
#define LD_FIRST_SURROGATE 0xD800
#define LD_LAST_SURROGATE 0xDFFF

/* Stands for any length that is infinite. A finite one that reaches it fails the meter. */
#define LD_INFINITE_LENGTH (UINT64_C(1) << 62)

enum ld_term_kind {
    LD_KIND_EMPTY,
    LD_KIND_EPSILON,
    LD_KIND_SET,
    LD_KIND_WORDS,
    LD_KIND_CONCAT, /* its head is never a concatenation, so chains lean right */
    LD_KIND_OR,
    LD_KIND_AND,
    LD_KIND_NOT,
    LD_KIND_REPEAT,
    LD_KIND_WEIGHTED,    /* see weighted.h */
    LD_KIND_CAPTURE,     /* see capture.h */
    LD_KIND_CAPTURED,    /* one that is reading its text */
    LD_KIND_OCTET_LIMIT, /* see octet_limit.h */
    LD_KIND_LOOP,        /* the same as `inner`, in which it occurs again after some character */
    LD_KIND_STATE,       /* of a DFA that was built whole */
    LD_KIND_PARTIAL,     /* a state inside a UTF-8 sequence */
};

enum ld_liveness {
    LD_LIVENESS_UNKNOWN,
    LD_LIVENESS_LIVE, /* something matches */
    LD_LIVENESS_DEAD,
};

struct ld_word_text {
    const uint8_t *data;
    uint32_t size;
    uint32_t length; /* in characters */
};

/* Sorted, distinct words, less the start that they share and that has been read. */
struct ld_words {
    const struct ld_word_text *items;
    uint32_t count;
    uint32_t read_size;
    uint32_t read_length;
};

struct ld_term_repetition {
    ld_term term;
    uint32_t min;
    uint32_t max;
};

struct ld_weight {
    ld_term pattern;
    int32_t weight;
};

struct ld_weighted {
    const struct ld_weight *items;
    uint32_t count;
    uint32_t min;
    uint32_t max;
};

/* The character lies in `range`, and `missing` of its bytes are to come. When `stepped`, the whole
 * range leads to `term`, and only its low bits are kept; otherwise `term` is still to be stepped.
 */
struct ld_partial {
    ld_term term;
    struct ld_range range;
    uint8_t missing;
    bool stepped;
};

struct ld_capture_type;

struct ld_capture {
    const struct ld_capture_type *type;
    const uint8_t *text; /* so far */
    uint32_t size;
    ld_term regular; /* until the text starts */
};

struct ld_octets;
struct ld_dfa;

struct ld_dfa_state {
    const struct ld_dfa *dfa;
    uint32_t number;
};

struct ld_term_node {
    struct ld_term_hash hash; /* its identity */
    union {
        struct {
            const struct ld_range *ranges; /* ascending, and neither overlapping nor touching */
            uint32_t count;
        } set;
        struct {
            const ld_term *items; /* ascending, and none of this node's kind */
            uint32_t count;
        } list;
        struct {
            ld_term head;
            ld_term tail;
        };
        ld_term inner;
        struct ld_words words;
        struct ld_term_repetition repeat;
        struct ld_weighted weighted;
        struct ld_partial partial;
        struct ld_capture capture;
        const struct ld_octets *octets;
        struct ld_dfa_state state;
    };

    /* Bounds, which are exact when the term is plain. */
    ld_ascii first;    /* the ASCII characters that can start a match */
    ld_ascii alphabet; /* and those that can occur in one */
    uint64_t shortest;
    uint64_t longest;
    uint64_t stride; /* when plain, a match's length is at most this far below the next one's */
    /* No derivative's shortest match is longer. It is known when plain, and for a DFA's state. */
    uint64_t farthest;
    uint32_t largest_count; /* of the repeats that are not under an intersection or complement */
    uint16_t depth;
    uint8_t kind;
    bool first_wide; /* whether a character past ASCII can start a match */
    bool has_wide;   /* and whether one can occur in a match */
    bool nullable;
    bool plain; /* has no intersection, complement or loop, and so is never empty by surprise */
    bool has_loop;
    bool has_capture;  /* or an octet limit */
    bool has_captured; /* text, and not only a capture that is yet to start */
    bool has_octet_limit;

    /* Filled in when asked for. */
    uint8_t liveness;
    bool needs_room;           /* some token leaves it a long way from a match */
    bool is_padded;            /* it has a match of every length from the witness up */
    uint32_t visit;            /* the last search that came here */
    uint64_t witness;          /* when live, the length of one match */
    ld_term determinised[2];   /* without a maximum length, and with one */
    ld_term relaxed[2];        /* without captures, and with them */
    ld_term outlined[2];       /* see completion.c; plus one, and 0 until known */
    ld_term without_limits[3]; /* see octet_limit.c; the same */
    uint64_t matches;          /* there are at least this many */
    bool is_counted_out;       /* and no more */
    struct ld_edges derived;   /* like the edges, but some may lead to empty terms */
    struct ld_edges edges;
};

#define LD_MAX_FORMAT_RULES 192

struct ld_store {
    struct ld_pool pool; /* first; its `rows` are those below */
    LD_ARRAY(struct ld_term_node *) nodes;
    LD_ARRAY(uint32_t *) rows;
    struct ld_table by_hash;
    struct ld_arena arena;
    uint64_t seed;
    uint32_t visit;
    uint32_t *dead_row;                        /* every byte leads nowhere */
    ld_term format_rules[LD_MAX_FORMAT_RULES]; /* LD_TERM_EMPTY until built */
    struct ld_memo first_matches;              /* for limited.c */

    LD_ARRAY(ld_term) stack;          /* operands being gathered; each user pops what it pushed */
    LD_ARRAY(struct ld_range) ranges; /* scratch for one set at a time */
    LD_ARRAY(struct ld_edge) edges;   /* scratch for one term at a time */
};

static inline struct ld_store *ld_store_of(struct ld_pool *pool) {
    return (struct ld_store *)pool;
}

/* Nodes never move. */
static inline struct ld_term_node *ld_node_of(const struct ld_pool *pool, ld_term term) {
    return ((const struct ld_store *)pool)->nodes.items[term];
}

static inline uint64_t ld_lesser(uint64_t a, uint64_t b) {
    return a < b ? a : b;
}

static inline uint64_t ld_greater(uint64_t a, uint64_t b) {
    return a > b ? a : b;
}

static inline ld_ascii ld_ascii_of(uint32_t character) {
    return (ld_ascii)1 << character;
}

/* The ASCII characters of a range. */
static inline ld_ascii ld_ascii_range(uint32_t first, uint32_t last) {
    return first >= LD_FIRST_WIDE
               ? 0
               : (LD_ALL_ASCII << first) & (LD_ALL_ASCII >> (127 - ld_lesser(last, 127)));
}

/* The lowest member of a set that has one. */
static inline uint32_t ld_ascii_lowest(ld_ascii set) {
    uint64_t low = (uint64_t)set;
    return (uint32_t)(low != 0 ? __builtin_ctzll(low)
                               : 64 + __builtin_ctzll((uint64_t)(set >> 64)));
}

/* ---- pool.c ---- */

/* What a term is made from. */
struct ld_recipe {
    uint32_t kind;
    uint32_t numbers[3];
    struct ld_term_hash parts[2];
};

struct ld_term_hash ld_pool_hash(struct ld_pool *pool, const void *bytes, size_t size);
/* The term with that hash, or LD_TERM_EMPTY when there is none yet. */
ld_term ld_pool_find(struct ld_pool *pool, struct ld_term_hash hash);
/* Copies a node whose hash is new. */
ld_term ld_pool_add(struct ld_pool *pool, const struct ld_term_node *node);
/* Memory for the life of the pool; zeroed when `items` is NULL. Returns NULL on failure. */
void *ld_pool_keep(struct ld_pool *pool, const void *items, size_t count, size_t item_size);
/* The row that every term starts with, and that nothing writes to. */
extern uint32_t ld_unknown_row[128];

static inline struct ld_term_hash ld_recipe_hash(struct ld_pool *pool, struct ld_recipe recipe) {
    return ld_pool_hash(pool, &recipe, sizeof recipe);
}

static inline size_t ld_stack_mark(struct ld_pool *pool) {
    return ld_store_of(pool)->stack.count;
}

static inline void ld_stack_push(struct ld_pool *pool, ld_term term) {
    ld_meter_allocated(pool->meter, LD_ARRAY_PUSH(&ld_store_of(pool)->stack, term));
}

/* ---- set.c ---- */

static inline bool ld_term_is_set(const struct ld_pool *pool, ld_term term) {
    return ld_node_of(pool, term)->kind == LD_KIND_SET;
}

static inline ld_term ld_term_character(struct ld_pool *pool, uint32_t character) {
    return ld_term_set(pool, &(struct ld_range){character, character}, 1);
}

/* One set at a time is gathered in the pool's scratch, and then made. */
void ld_set_gather(struct ld_pool *pool, struct ld_range range);
void ld_set_gather_all(struct ld_pool *pool, ld_term set);
ld_term ld_set_gathered(struct ld_pool *pool);

/* The arguments are sets, or LD_TERM_EMPTY. */
ld_term ld_set_intersection(struct ld_pool *pool, ld_term a, ld_term b);
/* Whether the set has the character. Narrows `alike` to the neighbours with the same answer. */
bool ld_set_has(const struct ld_term_node *set, uint32_t character, struct ld_range *alike);

/* ---- words.c ---- */

/* The derivative. Narrows `alike` to the neighbours of the character that have the same one. */
ld_term ld_words_derive(struct ld_pool *pool, const struct ld_term_node *node, uint32_t character,
                        struct ld_range *alike);

/* Among the terms above a mark, makes one of those that are words. */
void ld_merge_words(struct ld_pool *pool, size_t mark);

/* ---- sequence.c ---- */

/* What is left of a repeat after one turn. */
ld_term ld_repeat_less_one(struct ld_pool *pool, struct ld_term_repetition repeat);
/* Pops the terms above a mark, and concatenates them and `tail`. */
ld_term ld_concat_stacked(struct ld_pool *pool, size_t mark, ld_term tail);

/* ---- boolean.c ---- */

/* Pops the terms above a mark, and unites them. */
ld_term ld_or_stacked(struct ld_pool *pool, size_t mark);
/* Whether it is a union of which some alternative is an intersection. */
bool ld_is_choice_of_intersections(const struct ld_pool *pool, ld_term term);
/* A term that may refer to itself, and is not nullable. `hash` must determine its language. Its
 * `inner` is to be set before anything steps it. */
ld_term ld_term_loop(struct ld_pool *pool, struct ld_term_hash hash);

/* ---- counts.c ---- */

/* Among the terms above a mark, joins those that differ only in their repeats' counts. */
void ld_merge_counts(struct ld_pool *pool, size_t mark);

/* ---- rebuild.c ---- */

struct ld_rewriter {
    /* `is_negated` says that the term lies under an odd number of complements. */
    ld_term (*rewrite)(struct ld_pool *pool, ld_term term, bool is_negated, void *context);
    void *context;
};

/* The same kind of term, over its rewritten operands. One that has none is left as it is. */
ld_term ld_term_rebuild(struct ld_pool *pool, ld_term term, bool is_negated,
                        struct ld_rewriter with);

/* ---- relax.c ---- */

/* A term that matches all that this one does, and has no large counts outside complements. */
ld_term ld_term_relax(struct ld_pool *pool, ld_term term);
/* One that keeps its captures whole. They have many states, so it drops the complements that
 * the term is an intersection of. */
ld_term ld_term_relax_around_captures(struct ld_pool *pool, ld_term term);

/* ---- derive.c ---- */

/* Characters that a derivative is also right for: `ascii` for an ASCII one, and else `wide`. */
struct ld_alike {
    ld_ascii ascii;
    struct ld_range wide;
};

/* The result may be empty without being LD_TERM_EMPTY. */
ld_term ld_derive(struct ld_pool *pool, ld_term term, uint32_t character, struct ld_alike *alike);
/* Every derivative but LD_TERM_EMPTY. With captured text or an octet limit, those of the narrow
 * term. */
struct ld_edges ld_derive_all(struct ld_pool *pool, ld_term term);
/* One of those, or LD_TERM_EMPTY. */
ld_term ld_derive_cached(struct ld_pool *pool, ld_term term, uint32_t character);
/* The first edge that has a character in the range, or NULL. */
const struct ld_edge *ld_edges_find(struct ld_edges edges, struct ld_range range);

/* ---- dfa.c ---- */

/* The derivative. Narrows `alike` to the characters that have the same one. */
ld_term ld_dfa_derive(struct ld_pool *pool, struct ld_dfa_state state, uint32_t character,
                      struct ld_alike *alike);
/* The state has a match of this length and of every greater one; or it is LD_INFINITE_LENGTH. */
uint64_t ld_dfa_padded_length(struct ld_dfa_state state);
uint64_t ld_dfa_greatest_padded_length(const struct ld_dfa *dfa);

/* ---- length.c ---- */

/* What the node's bounds say of a match with a length in [min, max]. If there is one, `witness` is
 * the length of one. */
enum ld_liveness ld_judge_length(const struct ld_term_node *node, uint32_t min, uint32_t max,
                                 uint64_t *witness);

/* ---- runs.c ---- */

/* How many characters of the range, or of all, are past ASCII and are not spaces. */
uint32_t ld_count_wide(uint32_t first, uint32_t last);
#define LD_WIDE_CHARACTERS                                                                         \
    (ld_count_wide(0, LD_MAX_CHARACTER) - (LD_LAST_SURROGATE + 1 - LD_FIRST_SURROGATE))

/* A rough measure of how many tokens a class spells, and 0 for too few. */
unsigned ld_class_worth(ld_ascii ascii, bool wide);

/* If each operand of the intersection only asks that the text contain something, the length of one
 * match: those things, one after another. Otherwise LD_INFINITE_LENGTH. */
uint64_t ld_length_of_contents(struct ld_pool *pool, const struct ld_term_node *intersection);

/* ---- step.c ---- */

ld_term ld_term_partial(struct ld_pool *pool, struct ld_partial partial);
