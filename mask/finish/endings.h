/* For each state, an ending: a short text that leads to a match, cut into as few tokens as it can
 * be. Their count is never too low, since the text has been stepped through. It depends on its
 * origin alone, and not on what has been asked before. The text may have a spare item, which is cut
 * out if an output must keep to it (splice.h). */
#pragma once

#include "mask/finish/alphabet.h"
#include "mask/finish/summary.h"
#include "mask/guide.h"
#include "mask/machine.h"

/* A move and the ending after it. Endings share their tails. */
struct ld_tail {
    const struct ld_tail *next; /* NULL where there is no move left */
    uint32_t move : 31;
    bool has_phrase : 1;
    uint32_t size;
    uint32_t token_count; /* LD_FAR if the alphabet cannot spell it, or it has a banned phrase */
    uint32_t first_token;
    const struct ld_tail *after_first_token;
};

extern const struct ld_tail ld_no_ending;

typedef LD_ARRAY(struct ld_token_set *) ld_token_sets;

/* What a machine keeps for must_finish, for each alphabet. */
struct ld_endings {
    struct ld_machine *machine;
    struct ld_alphabet *alphabet; /* these two are references */
    struct ld_trie_summary *summary;
    struct ld_endings *next; /* of the machine's, by when they were last used */
    struct ld_memo memo;
    ld_token_sets sets; /* references, for verdicts */
    /* The way round a ban may need the room in a string, which abstractions mostly forget. So an
     * alphabet with bans has a second, slower set of endings for the states that meet one. */
    struct ld_endings *avoiding;
    struct ld_endings *heedless; /* in that set, the first; otherwise NULL */
};

static inline bool ld_endings_avoid_bans(const struct ld_endings *endings) {
    return endings->heedless != NULL;
}

/* All of these are for a machine's jobs. This makes them at its first call, and is NULL once the
 * meter has failed. */
struct ld_endings *ld_endings_of(struct ld_machine *machine, struct ld_alphabet *alphabet);
/* Frees the later ones too, and takes NULL. */
void ld_endings_free(struct ld_endings *endings);

/* Its address stands for a kind of memo entry that is kept apart for each phrase state. */
typedef struct {
    char at_start;
    char by_phrase;
} ld_memo_kinds;

/* The owner of those entries in one such state. */
const void *ld_endings_kind(struct ld_endings *endings, const ld_memo_kinds *kinds,
                            uint32_t phrase);

const struct ld_tail *ld_ending_prepend(struct ld_endings *endings, uint32_t move,
                                        const struct ld_tail *next);
