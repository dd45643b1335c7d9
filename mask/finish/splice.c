/* The ending is followed until the state refuses a move. Cuts around that place are then tried,
 * shortest first. After ["b under a minItems of 4, the ending ","a","b","c","d"] is refused at
 * the quote after its b, and becomes ","a","","c","d"]. */
#include "mask/finish/splice.h"

/* A place along the ending, with the moves that are left. */
struct place {
    ld_state state;
    const struct ld_tail *rest;
};

typedef LD_ARRAY(struct place) places;

/* Whether or not the parts around it spend their budgets on the way. */
static bool leads_to_match(struct ld_endings *endings, ld_state state, const struct ld_tail *tail) {
    struct ld_recogniser *recogniser = endings->machine->recogniser;
    for (ld_state hurried = state; tail->next != NULL && state != LD_DEAD; tail = tail->next) {
        hurried = ld_endings_move_to_end(endings, hurried, tail->move);
        state = hurried == LD_DEAD ? LD_DEAD : ld_endings_move(endings, state, tail->move);
    }
    return state != LD_DEAD && recogniser->type->is_match(recogniser, state);
}

/* The states are LD_DEAD past the move that is refused. Returns the index of that move. */
static size_t follow(struct ld_endings *endings, struct place at, places *path) {
    size_t refused = 0;
    while (ld_meter_allocated(&endings->machine->meter, LD_ARRAY_PUSH(path, at)) &&
           at.rest->next != NULL) {
        at = (struct place){ld_endings_move(endings, at.state, at.rest->move), at.rest->next};
        refused += at.state != LD_DEAD;
    }
    return refused;
}

/* NULL unless the ending still leads to a match without the moves from `start` up to `end`. */
static const struct ld_tail *cut(struct ld_endings *endings, const struct place *path, size_t start,
                                 size_t end) {
    const struct ld_tail *tail = path[end].rest;
    if (!leads_to_match(endings, path[start].state, tail)) {
        return NULL;
    }
    while (start-- > 0) {
        tail = ld_ending_prepend(endings, path[start].rest->move, tail);
    }
    return leads_to_match(endings, path[0].state, tail) ? tail : NULL;
}

static const struct ld_tail *splice(struct ld_endings *endings, struct place first) {
    struct ld_meter *meter = &endings->machine->meter;
    places path = {0};
    size_t refused = follow(endings, first, &path);
    const struct ld_tail *spliced = NULL;
    for (size_t size = 1; size < path.count && spliced == NULL && ld_meter_ok(meter); size++) {
        for (size_t start = size < refused ? refused - size : 0;
             start <= refused && start + size < path.count && spliced == NULL; start++) {
            const struct ld_tail *tail = cut(endings, path.items, start, start + size);
            spliced = tail != NULL && tail->token_count <= first.rest->token_count ? tail : NULL;
        }
    }
    free(path.items);
    return spliced != NULL ? spliced : first.rest;
}

const struct ld_tail *ld_ending_spliced(struct ld_endings *endings, ld_state state,
                                        const struct ld_tail *ending) {
    if (!ld_ending_has_spare(endings, state)) {
        return ending;
    }
    /* An ending's address stands for the longer ones that end in it, so this is inside it. */
    const void *owner = &ending->first_token;
    const struct ld_tail *spliced = ld_memo_find_memory(&endings->memo, owner, state);
    if (spliced == NULL) {
        spliced = leads_to_match(endings, state, ending)
                      ? ending
                      : splice(endings, (struct place){state, ending});
        ld_memo_put(&endings->memo, owner, state, (uintptr_t)spliced);
    }
    return spliced;
}
