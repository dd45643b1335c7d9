/* A walk of the token trie asks for the ending after each token. Three things keep that short:
 *
 * - It steps through stand-ins, so that most tokens lead to a few states, whose endings are known.
 * - Where a state comes back to itself on all the bytes of a branch, as inside a string, the whole
 *   branch has that state's ending, and is not entered.
 * - A verdict holds for a range of budgets, and is kept. Far from the budget it says that all
 * tokens fit, and the mask is the ordinary one.
 *
 * In {"a":" with a required key "b" to come, the ending ","b":0} may have 5 tokens. With 6 left,
 * plain text fits. With 5 left, only the tokens that start on an ending do. */
#include "mask/finish/fitting.h"

#include "base/bitset.h"
#include "base/utf8.h"
#include "mask/finish/endings.h"
#include "mask/first_space.h"
#include "mask/tokens/walk.h"

enum {
    LONGEST_UNFINISHED = 3, /* the bytes that a character can lack */
    FEW_CHILDREN = 6,
    PLAIN_LETTER = 'x',
};

/* What holds for a state while the tokens left after the next number from `least` to `most`. */
struct verdict {
    struct verdict *next; /* for the same state */
    uint32_t least;
    uint32_t most;
    bool lists_fitting;          /* or else those that do not fit */
    struct ld_token_set *listed; /* NULL for none */
};

/* The classes of bytes that lead a state back to itself. */
struct loop {
    ld_state state;
    ld_byte_classes classes;
    uint32_t unfinished; /* the tokens that it takes to finish a broken character there */
};

struct judge {
    struct ld_endings *endings;
    struct ld_recogniser *recogniser;
    struct ld_meter *meter;
    const struct ld_trie *trie;
    uint32_t left; /* after the token */
    struct verdict verdict;
    struct ld_set_recipe listed;
    struct loop loop; /* the last that was asked for */
};

/* The addresses of these stand for kinds of notes. */
static const char verdicts_by_state;
static const char first_verdicts;
static const char loops_by_state;

static ld_state stand_in(struct ld_endings *endings, ld_state state) {
    struct ld_leeway leeway = {endings->machine->index->longest_piece, .is_alone = true};
    return ld_guide_stand_in(endings->machine->recogniser, state, leeway, &endings->notes);
}

static ld_state step(struct ld_endings *endings, ld_state state, uint8_t byte) {
    struct ld_recogniser *recogniser = endings->machine->recogniser;
    if (state == LD_DEAD || !ld_meter_work(recogniser->meter, 1)) {
        return LD_DEAD;
    }
    ld_state next = recogniser->type->step(recogniser, state, byte);
    return next == state ? state : stand_in(endings, next);
}

static uint32_t tokens_needed(struct ld_endings *endings, ld_state state) {
    return ld_ending_from(endings, state)->token_count;
}

/* ---- Loops ---- */

static struct loop find_loop(struct ld_endings *endings, ld_state state) {
    struct loop loop = {state, .classes = UINT64_MAX};
    for (uint32_t byte = 0; byte <= UINT8_MAX; byte++) {
        ld_byte_classes class = endings->summary->of_byte[byte];
        if ((loop.classes & class) != 0 && step(endings, state, (uint8_t)byte) != state) {
            loop.classes &= ~class;
        }
    }
    if ((loop.classes & LD_CLASS_WIDE) == 0) {
        bool takes_any = step(endings, step(endings, state, 0xC3), 0xA9) == state && /* U+00E9 */
                         ld_guide_is_blind_past_ascii(endings->machine->recogniser, state);
        loop.classes |= takes_any ? LD_CLASS_WIDE : 0;
        loop.classes &=
            takes_any && endings->summary->has_every_continuation ? UINT64_MAX : ~LD_CLASS_BROKEN;
        loop.unfinished = LONGEST_UNFINISHED;
    }
    return loop;
}

static struct loop loop_of(struct judge *judge, ld_state state) {
    struct ld_notes *notes = &judge->endings->notes;
    if (judge->loop.state != state) {
        struct loop *known = ld_notes_find_memory(notes, &loops_by_state, state);
        judge->loop = known != NULL ? *known : find_loop(judge->endings, state);
        if (known == NULL && (known = ld_notes_allocate(notes, 1, sizeof *known)) != NULL) {
            *known = judge->loop;
            ld_notes_put(notes, &loops_by_state, state, (uintptr_t)known);
        }
    }
    return judge->loop;
}

/* ---- The walk ---- */

/* Narrows the verdict's range, and says whether tokens that need so many more are to be listed. */
static bool is_listed(struct judge *judge, uint32_t needed) {
    struct verdict *verdict = &judge->verdict;
    bool fits = needed <= judge->left;
    verdict->least = fits && needed > verdict->least ? needed : verdict->least;
    verdict->most = !fits && needed <= verdict->most ? needed - 1 : verdict->most;
    return fits == verdict->lists_fitting;
}

static void judge_node(struct judge *judge, uint32_t node, uint32_t needed) {
    if (is_listed(judge, needed)) {
        ld_meter_allocated(judge->meter,
                           LD_ARRAY_APPEND(&judge->listed.added, ld_trie_ids(judge->trie, node),
                                           ld_trie_id_count(judge->trie, node)));
    }
}

/* For a branch that stays in a loop. Its broken tokens are taken to need `if_broken`. */
static void judge_branch(struct judge *judge, uint32_t node, uint32_t needed, uint32_t if_broken) {
    const struct ld_trie *trie = judge->trie;
    bool has_broken = (judge->endings->summary->below[node] & LD_CLASS_BROKEN) != 0;
    bool listed = is_listed(judge, needed);
    if (!has_broken || is_listed(judge, if_broken) == listed) {
        if (listed) {
            ld_walk_subtree(&(struct ld_walk){trie, .meter = judge->meter}, node,
                            &judge->listed.added);
        }
        return;
    }
    if (ld_trie_id_count(trie, node) > 0) {
        struct ld_bytes piece =
            ld_index_piece(judge->endings->machine->index, ld_trie_ids(trie, node)[0]);
        judge_node(judge, node, ld_utf8_valid_prefix(piece) < piece.size ? if_broken : needed);
    }
    for (uint32_t i = 0; i < ld_trie_child_count(trie, node); i++) {
        judge_branch(judge, trie->nodes[node].first_child + i, needed, if_broken);
    }
}

/* A state in which every token is known to fit. A branch that the two enter alike needs no walk. */
struct twin {
    ld_state state;
    uint32_t least;
};

static void walk(struct judge *judge, uint32_t node, ld_state state, bool loops, struct twin twin) {
    const struct ld_trie *trie = judge->trie;
    const ld_byte_classes *below = judge->endings->summary->below;
    uint32_t first = trie->nodes[node].first_child;
    uint32_t end = trie->nodes[node + 1].first_child;
    struct ld_byte_set next;
    bool has_next = !loops && end - first > FEW_CHILDREN;
    if (has_next) {
        next = ld_recogniser_next_bytes(judge->recogniser, state);
    }
    struct loop loop = loops ? loop_of(judge, state) : (struct loop){0};
    uint32_t needed = loops ? tokens_needed(judge->endings, state) : 0;
    for (uint32_t child = first; child < end && ld_meter_ok(judge->meter); child++) {
        uint8_t byte = trie->bytes[child];
        if ((below[child] & ~loop.classes) == 0) {
            judge_branch(judge, child, needed, ld_distance_of((uint64_t)needed + loop.unfinished));
            continue;
        }
        ld_state after = has_next && !ld_bitset_has(next.bits, byte)
                             ? LD_DEAD
                             : step(judge->endings, state, byte);
        if (after == LD_DEAD) {
            continue;
        }
        if (after == step(judge->endings, twin.state, byte)) {
            is_listed(judge, twin.least);
            continue;
        }
        if (ld_trie_id_count(trie, child) > 0) {
            judge_node(judge, child, tokens_needed(judge->endings, after));
        }
        if (ld_trie_child_count(trie, child) > 0) {
            walk(judge, child, after, after == state || after == judge->loop.state,
                 (struct twin){0});
        }
    }
}

/* This overrules what the walk has said of the token. */
static void judge_token(struct judge *judge, uint32_t token, ld_state after) {
    if (after != LD_DEAD && ld_meter_work(judge->meter, 1)) {
        uint32_t needed = tokens_needed(judge->endings, stand_in(judge->endings, after));
        ld_ids *list = is_listed(judge, needed) ? &judge->listed.added : &judge->listed.removed;
        ld_meter_allocated(judge->meter, LD_ARRAY_PUSH(list, token));
    }
}

/* ---- Verdicts ---- */

static struct judge start_judging(struct ld_endings *endings, ld_state state, uint32_t left) {
    struct ld_machine *machine = endings->machine;
    /* With no token to spare, few fit. Otherwise few do not. */
    struct verdict verdict = {.most = UINT32_MAX,
                              .lists_fitting = tokens_needed(endings, state) > left};
    return (struct judge){endings, machine->recogniser, &machine->meter, &machine->index->text,
                          left,    .verdict = verdict};
}

static const struct verdict *recall(const struct ld_endings *endings, const void *kind,
                                    ld_state state, uint32_t left) {
    const struct verdict *verdict = ld_notes_find_memory(&endings->notes, kind, state);
    while (verdict != NULL && (left < verdict->least || left > verdict->most)) {
        verdict = verdict->next;
    }
    return verdict;
}

static struct ld_token_set *make_listed(struct judge *judge) {
    struct ld_endings *endings = judge->endings;
    const struct ld_index *index = endings->machine->index;
    struct ld_key key = ld_set_recipe_key(index, &judge->listed);
    struct ld_token_set *set = ld_cache_find(index->entry.cache, key);
    set = set != NULL ? set : ld_token_set_from_recipe(index, key, &judge->listed);
    if (set == NULL || !LD_ARRAY_PUSH(&endings->sets, set)) {
        if (set != NULL) {
            ld_entry_release(&set->entry);
        }
        ld_meter_allocated(judge->meter, false);
        return NULL;
    }
    ld_meter_memory(judge->meter, set->entry.size);
    return set;
}

/* NULL once the meter has failed. */
static const struct verdict *conclude(struct judge *judge, const void *kind, ld_state state) {
    struct ld_notes *notes = &judge->endings->notes;
    if (judge->listed.added.count > 0 && ld_meter_ok(judge->meter)) {
        judge->verdict.listed = make_listed(judge);
    }
    free(judge->listed.added.items);
    free(judge->listed.removed.items);
    struct verdict *verdict = ld_notes_allocate(notes, 1, sizeof *verdict);
    if (verdict != NULL) {
        *verdict = judge->verdict;
        verdict->next = ld_notes_find_memory(notes, kind, state);
        ld_notes_put(notes, kind, state, (uintptr_t)verdict);
    }
    return ld_meter_ok(judge->meter) ? verdict : NULL;
}

static const struct verdict *verdict_at(struct ld_endings *endings, ld_state state, uint32_t left) {
    const struct verdict *known = recall(endings, &verdicts_by_state, state, left);
    if (known != NULL || state == LD_DEAD) {
        return known;
    }
    struct judge judge = start_judging(endings, state, left);
    ld_state plain = step(endings, state, PLAIN_LETTER);
    struct twin twin = {0};
    if (plain != LD_DEAD && step(endings, plain, PLAIN_LETTER) == plain) {
        loop_of(&judge, plain);
        known =
            plain == state || judge.verdict.lists_fitting ? NULL : verdict_at(endings, plain, left);
        twin =
            known != NULL && known->most == UINT32_MAX ? (struct twin){plain, known->least} : twin;
    }
    walk(&judge, LD_TRIE_ROOT, state, plain == state, twin);
    ld_ids wholes = {0};
    ld_endings_list_wholes(endings, state, &wholes);
    for (size_t i = 0; i < wholes.count; i++) {
        judge_token(&judge, wholes.items[i], ld_endings_take(endings, state, wholes.items[i]));
    }
    free(wholes.items);
    return conclude(&judge, &verdicts_by_state, state);
}

/* A first token may lose its space, so each is taken by itself. */
static const struct verdict *first_verdict(struct ld_endings *endings, uint32_t left) {
    struct ld_machine *machine = endings->machine;
    const struct verdict *known = recall(endings, &first_verdicts, 0, left);
    struct ld_token_set *mask = known != NULL ? NULL : ld_first_space_mask(machine);
    if (mask == NULL) {
        return known;
    }
    struct judge judge = start_judging(endings, machine->start.state, left);
    ld_ids tokens = {0};
    ld_meter_allocated(judge.meter, ld_token_set_list(mask, &tokens));
    ld_entry_release(&mask->entry);
    struct ld_trail start;
    ld_trail_start(&start, machine->start);
    for (size_t i = 0; i < tokens.count; i++) {
        judge_token(&judge, tokens.items[i],
                    ld_machine_step(machine, &start, tokens.items[i]).state);
    }
    free(tokens.items);
    return conclude(&judge, &first_verdicts, 0);
}

static const struct verdict *verdict_after(struct ld_endings *endings, const struct ld_trail *trail,
                                           uint32_t max_tokens) {
    uint32_t left = ld_distance_of(max_tokens - trail->length) - 1;
    return endings->machine->drops_first_space && trail->length == 0
               ? first_verdict(endings, left)
               : verdict_at(endings, stand_in(endings, ld_trail_last(trail).state), left);
}

/* ---- Masks ---- */

/* Returns a reference to the mask's tokens that are in `other`, or to those that are not. */
static struct ld_token_set *select_tokens(const struct ld_index *index,
                                          const struct ld_token_set *mask,
                                          const struct ld_token_set *other, bool are_in) {
    struct ld_key keys[] = {mask->entry.key,
                            other == NULL ? mask->entry.key : other->entry.key,
                            {{are_in, other == NULL}}};
    struct ld_key key = ld_key_of(keys, sizeof keys);
    struct ld_token_set *set = ld_cache_find(index->entry.cache, key);
    size_t words = ld_bitset_words(index->size);
    uint32_t *bits = set != NULL ? NULL : calloc(2 * words, sizeof *bits);
    if (bits != NULL) {
        ld_token_set_add_to(mask, bits);
        ld_token_set_add_to(other, bits + words);
        for (size_t word = 0; word < words; word++) {
            bits[word] &= are_in ? bits[words + word] : ~bits[words + word];
        }
        set = ld_token_set_from_bits(index, key, bits, UINT32_MAX);
        free(bits);
    }
    return set;
}

/* The ending by which the token that led to a position was judged. */
static const struct ld_tail *ending_at(struct ld_endings *endings, const struct ld_trail *trail,
                                       size_t position) {
    struct ld_footprint footprint = ld_trail_back(trail, trail->length - position);
    const struct ld_index *index = endings->machine->index;
    ld_state state = LD_DEAD;
    if (position > 0 && !footprint.dropped_space && index->roles[footprint.token] == LD_ROLE_TEXT) {
        struct ld_bytes piece = ld_index_piece(index, footprint.token);
        state = stand_in(endings, ld_trail_back(trail, trail->length - position + 1).state);
        for (size_t i = 0; i < piece.size; i++) {
            state = step(endings, state, piece.data[i]);
        }
    }
    return ld_ending_from(endings, state != LD_DEAD ? state : stand_in(endings, footprint.state));
}

/* The ending from part way along an ending need not be the rest of it, and may be longer. If no
 * token fits for that reason, the output keeps to the last ending that did fit. */
static struct ld_token_set *keep_to_ending(struct ld_endings *endings, const struct ld_trail *trail,
                                           uint32_t max_tokens) {
    size_t position = trail->length;
    const struct ld_tail *tail = ending_at(endings, trail, position);
    while (position > 0 && tail->token_count > max_tokens - position) {
        tail = ending_at(endings, trail, --position);
    }
    for (; position < trail->length && tail->after_first_token != NULL; position++) {
        tail = tail->after_first_token;
    }
    uint32_t token = tail->first_token;
    bool is_taken = tail->after_first_token != NULL &&
                    ld_machine_step(endings->machine, trail, token).state != LD_DEAD;
    struct ld_set_recipe recipe = {.added = {&token, .count = is_taken}};
    const struct ld_index *index = endings->machine->index;
    return ld_token_set_from_recipe(index, ld_set_recipe_key(index, &recipe), &recipe);
}

struct ld_token_set *ld_fitting_mask(struct ld_machine *machine, const struct ld_trail *trail,
                                     struct ld_token_set *mask, uint32_t max_tokens) {
    struct ld_endings *endings = ld_endings_of(machine);
    const struct verdict *verdict =
        endings == NULL ? NULL : verdict_after(endings, trail, max_tokens);
    if (verdict != NULL && verdict->most == UINT32_MAX) {
        return mask;
    }
    struct ld_token_set *fitting =
        verdict == NULL
            ? NULL
            : select_tokens(machine->index, mask, verdict->listed, verdict->lists_fitting);
    ld_entry_release(&mask->entry);
    if (fitting != NULL && fitting->count == 0 && !ld_trail_last(trail).is_match) {
        ld_entry_release(&fitting->entry);
        fitting = keep_to_ending(endings, trail, max_tokens);
    }
    if (fitting != NULL && !ld_meter_ok(&machine->meter)) {
        ld_entry_release(&fitting->entry);
        return NULL;
    }
    ld_meter_allocated(&machine->meter, fitting != NULL);
    return fitting;
}

bool ld_fitting_can_finish(struct ld_machine *machine, uint32_t max_tokens, uint32_t *enough) {
    struct ld_endings *endings = ld_endings_of(machine);
    *enough = 0;
    if (endings == NULL) {
        return false;
    }
    uint32_t needed = tokens_needed(endings, stand_in(endings, machine->start.state));
    if (needed <= max_tokens && needed < LD_FAR) {
        return true;
    }
    /* Some first token may have a shorter ending than the rest of that one. The search is the same
     * for every budget, so that the count that is named is the least that is taken. */
    struct ld_trail start;
    ld_trail_start(&start, machine->start);
    const struct verdict *tightest = verdict_after(endings, &start, 1);
    if (tightest != NULL && (tightest->listed != NULL || tightest->most < needed - 1)) {
        needed = tightest->listed != NULL ? 1 : tightest->most + 2;
    }
    *enough = needed < LD_FAR ? needed : 0;
    return needed <= max_tokens && needed < LD_FAR;
}
