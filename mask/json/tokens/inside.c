/* Most of the tokens that a pattern allows are runs of one class of characters, and are added as a
 * set. Under bounds on the length, runs are followed all at once, a character at a time, to find up
 * to which length all are allowed and from which none is. Only those in between are tried. */
#include "mask/json/tokens/inside.h"

#include "base/bitset.h"
#include "base/utf8.h"
#include "mask/json/string.h"
#include "mask/tokens/assembly.h"

enum {
    /* Runs lead to far more states than tokens do, so past these it is quicker to try tokens. */
    MOST_TERMS = 256,
    MOST_WORK = 100000,
    /* Of a string, less the controls and surrogates. */
    PRINTABLE_CHARACTERS = LD_MAX_CHARACTER + 1 - ' ' - 0x800,
};

/* Where the runs of one length lead. */
struct front {
    ld_term terms[MOST_TERMS];
    uint32_t count;
};

struct reach {
    uint32_t surely; /* every run of up to this many characters is allowed */
    uint32_t maybe;  /* and none of more than this many */
};

struct ld_strings ld_inside_nearby(struct ld_json_machine *machine, struct ld_strings strings,
                                   uint32_t horizon) {
    if (strings.term == LD_TERM_ANYTHING) {
        strings.min_length = strings.min_length < horizon ? strings.min_length : horizon;
        strings.max_length = strings.max_length < horizon ? strings.max_length : LD_UNBOUNDED;
    } else if (strings.min_length == 0 && strings.max_length == LD_UNBOUNDED) {
        strings.term = ld_term_within(machine->pool, strings.term, horizon);
    }
    return strings;
}

static bool edge_meets(struct ld_edge edge, const struct ld_character_class *characters) {
    struct ld_byte_set ascii = {0};
    if (edge.first < 0x80) {
        ld_byte_set_add_range(&ascii, (uint8_t)edge.first,
                              edge.last < 0x80 ? (uint8_t)edge.last : 0x7F);
    }
    uint32_t common = edge.last >= 0x80 && characters->non_ascii;
    for (size_t i = 0; i < LD_COUNT_OF(characters->ascii); i++) {
        common |= ascii.bits[i] & characters->ascii[i];
    }
    return common != 0;
}

static bool include(struct front *front, ld_term term) {
    for (uint32_t i = 0; i < front->count; i++) {
        if (front->terms[i] == term) {
            return true;
        }
    }
    if (front->count == MOST_TERMS) {
        return false;
    }
    front->terms[front->count++] = term;
    return true;
}

/* False when the terms are too many. */
static bool advance(struct ld_pool *pool, struct front *front,
                    const struct ld_character_class *characters) {
    struct front next;
    next.count = 0;
    for (uint32_t i = 0; i < front->count; i++) {
        struct ld_edges edges = ld_term_edges(pool, front->terms[i]);
        ld_meter_work(pool->meter, 1 + edges.count / 4);
        for (uint32_t j = 0; j < edges.count; j++) {
            if (edge_meets(edges.items[j], characters) && !include(&next, edges.items[j].next)) {
                return false;
            }
        }
    }
    front->count = next.count;
    memcpy(front->terms, next.terms, next.count * sizeof *next.terms);
    return true;
}

/* Keeps the terms that can still be finished after `length` characters. False if it drops any. */
static bool prune(struct ld_pool *pool, struct front *front, struct ld_strings rest,
                  uint32_t length) {
    uint32_t min = rest.min_length > length ? rest.min_length - length : 0;
    uint32_t max = rest.max_length == LD_UNBOUNDED ? LD_UNBOUNDED : rest.max_length - length;
    uint32_t count = front->count;
    front->count = 0;
    for (uint32_t i = 0; i < count; i++) {
        if (ld_term_has_length(pool, front->terms[i], min, max)) {
            front->terms[front->count++] = front->terms[i];
        }
    }
    return front->count == count;
}

/* The term alone takes just the runs of up to `most` characters. */
static struct reach reach_of(struct ld_pool *pool, struct ld_strings rest,
                             const struct ld_character_class *characters, uint32_t most) {
    most = rest.max_length < most ? rest.max_length : most;
    if (rest.min_length == 0 && rest.max_length == LD_UNBOUNDED) {
        return (struct reach){most, most};
    }
    struct front front = {{rest.term}, .count = 1};
    uint32_t surely = 0;
    uint64_t work_limit = pool->meter->work + MOST_WORK;
    for (uint32_t length = 1;
         length <= most && pool->meter->work < work_limit && advance(pool, &front, characters);
         length++) {
        surely += prune(pool, &front, rest, length) && surely == length - 1;
        if (front.count == 0) {
            most = length - 1;
        }
    }
    return (struct reach){surely < most ? surely : most, most};
}

/* Whether any text without controls starts a match, as it does of the keys that no pattern names.
 * False too when that takes long to show. */
static bool starts_with_anything(struct ld_pool *pool, ld_term term) {
    struct front reached = {{term}, .count = 1};
    for (uint32_t i = 0; i < reached.count; i++) {
        struct ld_edges edges = ld_term_edges(pool, reached.terms[i]);
        ld_meter_work(pool->meter, 1 + edges.count);
        uint32_t taken = 0;
        for (uint32_t j = 0; j < edges.count; j++) {
            struct ld_edge edge = edges.items[j];
            if (edge.last < ' ') {
                continue;
            }
            taken += edge.last + 1 - (edge.first > ' ' ? edge.first : ' ');
            if (!include(&reached, edge.next)) {
                return false;
            }
        }
        if (taken != PRINTABLE_CHARACTERS) {
            return false;
        }
    }
    return true;
}

/* Narrows the plain class to a run that the term takes, and lowers `most` to its length. */
static bool find_run(struct ld_pool *pool, ld_term term, struct ld_character_class *characters,
                     uint32_t *most) {
    struct ld_term_run run;
    if (!ld_term_find_run(pool, term, *most, &run)) {
        return false;
    }
    struct ld_character_class found = {.non_ascii = run.non_ascii};
    for (size_t i = 0; i < LD_COUNT_OF(run.ascii); i++) {
        found.ascii[i] = characters->ascii[i] & run.ascii[i];
    }
    bool is_plain = memcmp(&found, characters, sizeof found) == 0;
    if (is_plain || !starts_with_anything(pool, term)) {
        *characters = found;
        *most = run.most < *most ? run.most : *most;
    }
    return true;
}

static void try_token(struct ld_recogniser *recogniser, ld_state string, uint32_t token,
                      struct ld_mask_builder *builder) {
    struct ld_bytes piece = ld_index_piece(builder->index, token);
    if (ld_meter_work(builder->meter, piece.size) &&
        ld_recogniser_read(recogniser, string, piece) != LD_DEAD) {
        ld_meter_allocated(builder->meter, LD_ARRAY_PUSH(&builder->recipe.added, token));
    }
}

static void try_long_runs(struct ld_recogniser *recogniser, ld_state string,
                          struct ld_character_class characters, struct reach reach,
                          struct ld_mask_builder *builder) {
    struct ld_token_set *sure = ld_mask_run_tokens(builder, characters, reach.surely);
    struct ld_token_set *all = ld_mask_run_tokens(builder, characters, reach.maybe);
    bool held = ld_mask_hold(builder, sure == NULL ? NULL : &sure->entry);
    held &= ld_mask_hold(builder, all == NULL ? NULL : &all->entry);
    if (!held || sure == NULL || all == NULL) {
        return;
    }
    for (uint32_t i = 0; all->is_list && i < all->count; i++) {
        try_token(recogniser, string, all->words[i], builder);
    }
    for (uint32_t word = 0; !all->is_list && word < ld_bitset_words(builder->index->size); word++) {
        uint32_t bits = all->words[word] & ~(sure->is_list ? 0 : sure->words[word]);
        for (; bits != 0; bits &= bits - 1) {
            try_token(recogniser, string, word * 32 + (uint32_t)__builtin_ctz(bits), builder);
        }
    }
}

static bool add_by_runs(struct ld_json_machine *machine, ld_state string,
                        struct ld_mask_builder *builder) {
    struct ld_strings rest = ld_string_rest(machine, string);
    struct ld_character_class characters = LD_PLAIN_CLASS;
    struct reach reach = {rest.max_length, rest.max_length};
    if (rest.term != LD_TERM_ANYTHING) {
        uint32_t most = ld_mask_longest_piece(builder);
        if (!find_run(machine->pool, rest.term, &characters, &most)) {
            return false;
        }
        reach = reach_of(machine->pool, rest, &characters, most);
    }
    ld_mask_add_run(builder, characters, reach.surely, &machine->recogniser, string);
    if (reach.surely < reach.maybe) {
        try_long_runs(&machine->recogniser, string, characters, reach, builder);
    }
    return true;
}

void ld_inside_fill(struct ld_recogniser *recogniser, ld_state string,
                    struct ld_mask_builder *builder) {
    if (ld_json_phase(string) == LD_PHASE_PARTIAL ||
        !add_by_runs((struct ld_json_machine *)recogniser, string, builder)) {
        ld_mask_walk_all(recogniser, string, builder);
    }
}
