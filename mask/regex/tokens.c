/* Most of the tokens that a pattern allows are runs of one class of characters, and most of those
 * that it refuses have a character that is nowhere in it. Both are bitsets that all patterns share.
 * Under  [a-z]+(-[a-z]+)*  they leave only the tokens of letters and dashes that have a dash. Where
 * few are left, each is read; and where many are, the whole trie is swept.
 *
 * Under bounds on the length, the runs are followed all at once, a character at a time, to find up
 * to which length all are allowed and from which none is. */
#include "mask/regex/tokens.h"

#include "base/bitset.h"
#include "mask/regex/captured_tokens.h"
#include "mask/regex/limited_tokens.h"
#include "mask/regex/node.h"
#include "mask/regex/sweep.h"
#include "mask/regex/weighted.h"
#include "mask/tokens/assembly.h"

enum {
    /* Runs lead to far more states than tokens do, so past these it is quicker to try tokens. */
    MOST_TERMS = 32,
    MOST_WORK = 1000,
    /* To read one token costs as much as to sweep this many. */
    SWEPT_FOR_A_READ = 24,
    /* A character in more than one such share of the tokens leaves too many of them undecided. */
    COMMON_SHARE = 8,
    LONG_TOKEN = 16, /* characters; few enough have more for each to be read */
};

/* Where the runs of one length lead. */
struct frontier {
    ld_term terms[MOST_TERMS];
    uint32_t count;
};

struct runs {
    struct ld_character_class characters;
    struct ld_character_class alphabet; /* no allowed token has a character outside it */
    uint32_t surely;                    /* every run of up to this many characters is allowed */
    uint32_t maybe;                     /* and none of more than this many */
    bool loops; /* the term takes runs of any length, so one can go on to any minimum */
};

static ld_ascii ascii_of(const struct ld_character_class *characters) {
    ld_ascii ascii = 0;
    for (size_t word = 0; word < LD_COUNT_OF(characters->ascii); word++) {
        ascii |= (ld_ascii)characters->ascii[word] << (32 * word);
    }
    return ascii;
}

/* False when the terms are too many, as they are once one has captured text. */
static bool include(const struct ld_pool *pool, struct frontier *frontier, ld_term term) {
    for (uint32_t i = 0; i < frontier->count; i++) {
        if (frontier->terms[i] == term) {
            return true;
        }
    }
    if (frontier->count == MOST_TERMS || ld_term_has_captured(pool, term)) {
        return false;
    }
    frontier->terms[frontier->count++] = term;
    return true;
}

/* False when the terms are too many. */
static bool advance(struct ld_pool *pool, struct frontier *frontier,
                    const struct ld_character_class *characters) {
    ld_ascii ascii = ascii_of(characters);
    struct frontier next;
    next.count = 0;
    for (uint32_t i = 0; i < frontier->count; i++) {
        struct ld_edges edges = ld_term_edges(pool, frontier->terms[i]);
        ld_meter_work(pool->meter, 1 + edges.count / 4);
        for (uint32_t j = 0; j < edges.count; j++) {
            const struct ld_edge *edge = &edges.items[j];
            bool meets = (ld_ascii_range(edge->first, edge->last) & ascii) != 0 ||
                         (edge->last >= LD_FIRST_WIDE && characters->non_ascii != LD_ASCII_ONLY);
            if (meets && !include(pool, &next, edge->next)) {
                return false;
            }
        }
    }
    frontier->count = next.count;
    memcpy(frontier->terms, next.terms, next.count * sizeof *next.terms);
    return true;
}

/* Keeps the terms that can still be finished after `length` characters. False if it drops any. */
static bool prune(struct ld_pool *pool, struct frontier *frontier, struct ld_bounded_term strings,
                  uint32_t length) {
    uint32_t count = frontier->count;
    frontier->count = 0;
    for (uint32_t i = 0; i < count; i++) {
        if (ld_bounds_allow(pool, strings, frontier->terms[i], length)) {
            frontier->terms[frontier->count++] = frontier->terms[i];
        }
    }
    return frontier->count == count;
}

/* Narrows the runs of the term alone to those that its bounds allow too. */
static void apply_bounds(struct ld_pool *pool, struct ld_bounded_term strings, struct runs *runs) {
    uint32_t most = (uint32_t)ld_lesser(runs->surely, strings.max);
    runs->maybe = (uint32_t)ld_lesser(runs->maybe, strings.max);
    runs->surely = most;
    if (strings.term == LD_TERM_ANYTHING ||
        (strings.max == LD_UNBOUNDED && (strings.min == 0 || runs->loops))) {
        return;
    }
    struct frontier frontier = {{strings.term}, .count = 1};
    uint64_t work_limit = pool->meter->work + MOST_WORK;
    runs->surely = 0;
    for (uint32_t length = 1;
         length <= most && frontier.count > 0 && pool->meter->work < work_limit &&
         advance(pool, &frontier, &runs->characters);
         length++) {
        runs->surely += prune(pool, &frontier, strings, length) && runs->surely == length - 1;
        runs->maybe = frontier.count == 0 ? length - 1 : runs->maybe;
    }
}

static struct ld_character_class class_of(ld_ascii ascii, enum ld_non_ascii non_ascii) {
    struct ld_character_class characters = {.non_ascii = non_ascii};
    for (size_t word = 0; word < LD_COUNT_OF(characters.ascii); word++) {
        characters.ascii[word] = (uint32_t)(ascii >> (32 * word));
    }
    return characters;
}

struct ld_character_class ld_run_class(const struct ld_term_run *run) {
    struct ld_character_class characters = {.non_ascii = run->non_ascii ? LD_NON_ASCII_BUT_SPACES
                                                                        : LD_ASCII_ONLY};
    memcpy(characters.ascii, run->ascii, sizeof run->ascii);
    return characters;
}

/* The characters that can come next in some state of a DFA, and those that can in every one. */
struct alphabets {
    ld_ascii some;
    ld_ascii every;
    bool some_wide;
    bool every_wide;
};

/* Lists the states that text of the class leads to, breadth first. Returns for how many characters
 * of such a text the alphabets hold: LD_UNBOUNDED, unless the states are too many. */
static uint32_t find_alphabets(struct ld_pool *pool, ld_term term, ld_ascii allowed,
                               struct alphabets *found) {
    struct frontier reached = {{term}, .count = 1};
    uint64_t work_limit = pool->meter->work + MOST_WORK;
    *found = (struct alphabets){.every = allowed, .every_wide = true};
    for (uint32_t i = 0, depth = 0, level_end = 1; i < reached.count; i++) {
        if (i == level_end) {
            depth++;
            level_end = reached.count;
        }
        struct ld_edges edges = ld_term_edges(pool, reached.terms[i]);
        ld_ascii next = 0;
        uint32_t wide = 0;
        for (uint32_t j = 0; j < edges.count; j++) {
            struct ld_edge edge = edges.items[j];
            ld_ascii ascii = ld_ascii_range(edge.first, edge.last) & allowed;
            next |= ascii;
            wide += ld_count_wide(edge.first, edge.last);
            found->some_wide |= edge.last >= LD_FIRST_WIDE;
            if ((ascii != 0 || edge.last >= LD_FIRST_WIDE) && !include(pool, &reached, edge.next)) {
                return depth;
            }
        }
        found->some |= next;
        found->every &= next;
        found->every_wide &= wide == LD_WIDE_CHARACTERS;
        if (pool->meter->work > work_limit) {
            return depth;
        }
    }
    return LD_UNBOUNDED;
}

/* False if the term takes no runs that are worth knowing. */
static bool find_runs(struct ld_pool *pool, ld_term term, struct ld_character_class allowed,
                      uint32_t horizon, struct runs *runs) {
    const struct ld_term_node *node = ld_node_of(pool, term);
    ld_ascii ascii = ascii_of(&allowed);
    if (ld_class_worth(node->first, false) == 0) {
        return false;
    }
    struct ld_term_run run;
    if (!ld_term_find_run(pool, term, horizon, &run)) {
        run = (struct ld_term_run){0};
    }
    struct ld_character_class characters = ld_run_class(&run);
    struct alphabets best = {node->alphabet & ascii, ascii_of(&characters) & ascii, node->has_wide,
                             run.non_ascii};
    struct alphabets listed = {0};
    bool is_decided = (best.every == best.some && best.every_wide == best.some_wide) || run.ends;
    uint32_t depth = is_decided ? 0 : find_alphabets(pool, term, ascii, &listed);
    if (depth >= LONG_TOKEN && ld_class_worth(listed.every, listed.every_wide) >
                                   ld_class_worth(best.every, best.every_wide)) {
        best.every = listed.every;
        best.every_wide = listed.every_wide;
        run.most = depth;
        run.loops = depth == LD_UNBOUNDED;
    }
    if (depth == LD_UNBOUNDED) {
        best.some = listed.some;
        best.some_wide = listed.some_wide;
    }
    *runs = (struct runs){
        .characters =
            class_of(best.every, best.every_wide ? LD_NON_ASCII_BUT_SPACES : LD_ASCII_ONLY),
        .alphabet = class_of(best.some, best.some_wide ? allowed.non_ascii : LD_ASCII_ONLY),
        .surely = (uint32_t)ld_lesser(run.most, horizon),
        .maybe = run.ends ? run.most : horizon,
        .loops = run.loops,
    };
    return ld_class_worth(best.every, best.every_wide) > 0;
}

/* Fills an empty bitset with the tokens that neither the runs nor the alphabet decide. */
static void list_undecided(const struct runs *runs, struct ld_mask_builder *builder,
                           uint32_t *tokens) {
    ld_token_set_add_to(ld_mask_class_tokens(builder, runs->alphabet, UINT32_MAX), tokens);
    ld_token_set_remove_from(ld_mask_class_tokens(builder, runs->characters, UINT32_MAX), tokens);
    if (runs->surely < runs->maybe) {
        ld_token_set_add_to(ld_mask_class_tokens(builder, runs->characters, runs->maybe), tokens);
        ld_token_set_remove_from(ld_mask_class_tokens(builder, runs->characters, runs->surely),
                                 tokens);
    }
}

/* False, having added nothing, if the tokens are too many. */
static bool read_each(struct ld_pool *pool, struct ld_bounded_term strings, const uint32_t *tokens,
                      struct ld_mask_builder *builder) {
    const struct ld_index *index = builder->index;
    size_t words = ld_bitset_words(index->size);
    uint32_t count = ld_bitset_count(tokens, words);
    if (count > index->size / SWEPT_FOR_A_READ) {
        return false;
    }
    for (uint32_t word = 0; count > 0 && word < words; word++) {
        for (uint32_t bits = tokens[word]; bits != 0; bits &= bits - 1) {
            uint32_t token = word * 32 + (uint32_t)__builtin_ctz(bits);
            struct ld_bytes piece = ld_index_piece(index, token);
            if (ld_strings_take(pool, strings, piece)) {
                ld_meter_allocated(pool->meter, LD_ARRAY_PUSH(&builder->recipe.added, token));
            }
        }
    }
    return true;
}

/* Returns a bitset for the caller to free, or NULL. */
static uint32_t *sweep_class(struct ld_pool *pool, struct ld_bounded_term strings,
                             struct ld_character_class characters, struct ld_mask_builder *builder,
                             bool *bounds_refused) {
    uint32_t *swept = ld_mask_new_bits(builder);
    uint32_t *tokens = swept == NULL ? NULL : ld_mask_new_bits(builder);
    if (tokens != NULL) {
        *bounds_refused = ld_sweep(pool, strings, builder->index, swept);
        ld_token_set_add_to(ld_mask_class_tokens(builder, characters, UINT32_MAX), tokens);
        for (size_t word = 0, words = ld_bitset_words(builder->index->size); word < words; word++) {
            tokens[word] &= swept[word];
        }
    }
    free(swept);
    return tokens;
}

/* Of an intersection or a complement, it is not known beforehand how far from a match a token can
 * leave it. But if a modest maximum refuses no token, nor does a greater one, so one sweep serves
 * for all of those. False, having added nothing, where that is not so. */
static bool add_with_room(struct ld_pool *pool, struct ld_bounded_term strings,
                          struct ld_character_class characters, struct ld_mask_builder *builder) {
    struct ld_term_node *node = ld_node_of(pool, strings.term);
    uint32_t modest = 2 * ld_mask_longest_piece(builder);
    if (strings.min > 0 || strings.max < modest || strings.max == LD_UNBOUNDED ||
        node->needs_room || node->witness > modest / 4) {
        return false;
    }
    struct ld_key key = {{node->hash.low, node->hash.high}};
    key = ld_mask_cache_key(builder, LD_KEY_WITH_ROOM,
                            ld_key_with_bytes(key, &characters, sizeof characters));
    struct ld_token_set *set = ld_mask_recall(builder, key);
    if (set == NULL) {
        uint64_t work = ld_meter_cold_work(builder->meter);
        strings.max = modest;
        bool bounds_refused = false;
        uint32_t *tokens = sweep_class(pool, strings, characters, builder, &bounds_refused);
        bool is_sound = tokens != NULL && ld_meter_ok(pool->meter);
        node->needs_room = is_sound && bounds_refused;
        if (is_sound && !bounds_refused) {
            set = ld_token_set_from_bits(builder->index, key, tokens, UINT32_MAX);
            ld_mask_note_work(builder, set, work);
        }
        free(tokens);
    }
    if (set != NULL) {
        ld_mask_add_set(builder, set);
    }
    return set != NULL;
}

static bool add_by_runs(struct ld_pool *pool, struct ld_bounded_term strings,
                        struct ld_character_class characters, struct ld_mask_builder *builder) {
    struct runs runs;
    if (!find_runs(pool, strings.term, characters, ld_mask_longest_piece(builder), &runs) ||
        ld_mask_count_commonest(builder, runs.alphabet, runs.characters) >
            builder->index->size / COMMON_SHARE) {
        return false;
    }
    uint32_t *undecided = ld_mask_new_bits(builder);
    if (undecided == NULL) {
        return false;
    }
    apply_bounds(pool, strings, &runs);
    list_undecided(&runs, builder, undecided);
    bool done = read_each(pool, strings, undecided, builder);
    free(undecided);
    if (done) {
        ld_mask_add_held(builder, ld_mask_class_tokens(builder, runs.characters, runs.surely));
    }
    return done;
}

void ld_term_add_tokens(struct ld_pool *pool, struct ld_bounded_term strings,
                        struct ld_character_class characters, struct ld_mask_builder *builder) {
    if (ld_term_has_octet_limit(pool, strings.term)) {
        struct ld_bounded_term narrow = strings;
        narrow.term = ld_term_narrow_limits(pool, strings.term);
        narrow = ld_bounded_within(pool, narrow, ld_mask_longest_piece(builder));
        ld_term_add_tokens(pool, narrow, characters, builder);
        ld_add_limited_tokens(pool, strings, characters, builder);
        return;
    }
    if (ld_term_has_captured(pool, strings.term)) {
        ld_add_captured_tokens(pool, strings, characters, builder);
        strings.term = ld_term_narrow_captured(pool, strings.term);
        strings = ld_bounded_within(pool, strings, ld_mask_longest_piece(builder));
    }
    struct ld_bounded_term sure = ld_split_weights(pool, strings).sure;
    if ((sure.term != strings.term && add_with_room(pool, sure, characters, builder)) ||
        add_by_runs(pool, strings, characters, builder) ||
        add_with_room(pool, strings, characters, builder)) {
        return;
    }
    uint32_t *tokens = sweep_class(pool, strings, characters, builder, &(bool){0});
    if (tokens != NULL) {
        ld_mask_add_bits(builder, tokens);
    }
    free(tokens);
}
