/* A walk of the token trie asks for the ending after each token. Four things keep that short:
 *
 * - It steps through abstractions, so that most tokens lead to a few states with known endings.
 * - Where a state comes back to itself on all the bytes of a branch, as inside a string, the whole
 *   branch has that state's ending, and is not entered.
 * - With no token to spare, it takes no detour that the guide knows of, such as an optional key.
 * - A verdict holds for a range of budgets, and is kept. Far from the budget it says that all
 * tokens fit, and the mask is the ordinary one.
 *
 * In {"a":" with a required key "b" to come, the ending ","b":0} may have 5 tokens. With 6 left,
 * plain text fits. With 5 left, only the tokens that start on an ending do. */
#include "mask/finish/verdict.h"

#include "base/bitset.h"
#include "base/utf8.h"
#include "mask/finish/clash.h"
#include "mask/finish/exits.h"
#include "mask/finish/reopening.h"
#include "mask/first_space.h"
#include "mask/tokens/walk.h"

enum {
    FEW_CHILDREN = 6,
    WIDE_LOOP = 32, /* classes, which leave few tokens to exit */
    STEPS_BEFORE_CACHING = 2048,
    CACHE_BITS = 13,
};

struct transition {
    ld_state from;
    ld_state to;
    uint32_t needed; /* the tokens of the ending from there, once counted */
    bool is_counted;
    uint8_t byte;
};

struct judge {
    struct ld_endings *endings;
    struct ld_recogniser *recogniser;
    struct ld_meter *meter;
    const struct ld_trie *trie;
    const struct ld_phrases *phrases;
    struct ld_origin start;
    uint32_t left; /* after the token */
    struct ld_verdict verdict;
    struct ld_set_recipe listed;
    const ld_byte_classes *below; /* of the trie's nodes; NULL if they are not known */
    ld_state looping;             /* the last state whose loop was asked for */
    struct ld_loop loop;          /* less the bytes after which its ending may complete a phrase */
    uint32_t needed_in_loop;
    bool is_pressed; /* it has no token to spare, and so tries no detour */
    uint64_t step_count;
    struct transition *steps; /* a direct-mapped cache, once the walk is long */
};

static const ld_memo_kinds verdicts_by_state;
static const ld_memo_kinds first_verdicts;

static const struct ld_tail *ending_at(struct judge *judge, struct ld_origin at) {
    const struct ld_tail *tail = ld_ending_from(judge->endings, at);
    judge->verdict.meets_ban |= tail == NULL;
    return tail != NULL ? tail : &ld_no_ending;
}

static bool goes_on(const struct judge *judge) {
    return ld_meter_ok(judge->meter) && !judge->verdict.meets_ban;
}

/* ---- The walk ---- */

static struct ld_loop loop_of(struct judge *judge, ld_state state) {
    if (judge->looping != state) {
        judge->looping = state;
        const struct ld_tail *tail = ending_at(judge, (struct ld_origin){.state = state});
        struct ld_loop loop = ld_loop_of(judge->endings, state);
        loop.classes &= ~ld_ending_exposure(judge->endings, tail);
        judge->loop = loop;
        judge->needed_in_loop = tail->token_count;
    }
    return judge->loop;
}

/* A long walk has few states, and so takes the same steps again and again. */
static struct transition take_step(struct judge *judge, ld_state state, uint8_t byte,
                                   bool ends_token) {
    if (++judge->step_count == STEPS_BEFORE_CACHING) {
        judge->steps = calloc(1 << CACHE_BITS, sizeof *judge->steps);
        ld_meter_allocated(judge->meter, judge->steps != NULL);
    }
    struct transition once = {0};
    uint64_t slot = (state * UINT64_C(0x9E3779B97F4A7C15) >> (64 - CACHE_BITS)) ^ byte;
    struct transition *step = judge->steps == NULL ? &once : &judge->steps[slot];
    if (step->from != state || step->byte != byte) {
        *step =
            (struct transition){state, ld_endings_step(judge->endings, state, byte), .byte = byte};
    }
    if (ends_token && !step->is_counted && step->to != LD_DEAD) {
        step->needed = ending_at(judge, (struct ld_origin){.state = step->to})->token_count;
        step->is_counted = true;
    }
    return *step;
}

/* Narrows the verdict's range, and says whether tokens that need so many more are to be listed. */
static bool is_listed(struct judge *judge, uint32_t needed) {
    struct ld_verdict *verdict = &judge->verdict;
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

/* Walks the branches below the node, but for those whose first byte is in `passed`, if given. */
static void walk(struct judge *judge, uint32_t node, struct ld_origin at, bool loops,
                 const struct ld_byte_set *passed) {
    const struct ld_trie *trie = judge->trie;
    ld_state state = at.state;
    uint32_t first = trie->nodes[node].first_child;
    uint32_t end = trie->nodes[node + 1].first_child;
    loops &= judge->below != NULL;
    struct ld_byte_set next = {0};
    bool has_next = judge->is_pressed && ld_guide_direct_bytes(judge->recogniser, state, &next);
    if (!has_next && !loops && end - first > FEW_CHILDREN) {
        next = ld_recogniser_next_bytes(judge->recogniser, state);
        has_next = true;
    }
    struct ld_loop loop = loops ? loop_of(judge, state) : (struct ld_loop){0};
    uint32_t needed = judge->needed_in_loop;
    for (uint32_t child = first; child < end && goes_on(judge); child++) {
        uint8_t byte = trie->bytes[child];
        if ((has_next && !ld_bitset_has(next.bits, byte)) ||
            (passed != NULL && ld_bitset_has(passed->bits, byte))) {
            continue;
        }
        if (loops && (judge->below[child] & ~loop.classes) == 0) {
            judge_branch(judge, child, needed, ld_distance_of(needed + loop.unfinished));
            continue;
        }
        bool ends_token = ld_trie_id_count(trie, child) > 0;
        struct transition step = take_step(judge, state, byte, ends_token);
        if (step.to == LD_DEAD) {
            continue;
        }
        struct ld_origin after = {step.to, ld_phrases_step(judge->phrases, at.phrase, byte)};
        if (ends_token) {
            judge_node(judge, child,
                       after.phrase == LD_SEARCH_START ? step.needed
                                                       : ending_at(judge, after)->token_count);
        }
        if (ld_trie_child_count(trie, child) > 0) {
            walk(judge, child, after, step.to == state || step.to == judge->looping, NULL);
        }
    }
}

/* For a state in which plain text loops. The tokens that stay there are never listed. */
static void walk_exits(struct judge *judge) {
    struct ld_endings *endings = judge->endings;
    struct ld_loop loop = loop_of(judge, judge->start.state);
    struct ld_exits *exits =
        ld_exits_get(endings->machine->index, endings->summary, loop, judge->meter);
    if (exits == NULL) {
        return;
    }
    uint32_t needed = judge->needed_in_loop;
    is_listed(judge, needed);
    if (exits->broken.count > 0 && is_listed(judge, ld_distance_of(needed + loop.unfinished))) {
        ld_meter_allocated(judge->meter, LD_ARRAY_APPEND(&judge->listed.added, exits->broken.items,
                                                         exits->broken.count));
    }
    judge->trie = &exits->trie;
    judge->below = NULL;
    walk(judge, LD_TRIE_ROOT, judge->start, false, NULL);
    ld_entry_release(&exits->entry);
}

/* Takes over another state's verdict, for the branches that the two enter alike. */
static void walk_beside(struct judge *judge, ld_state twin, const struct ld_verdict *known) {
    const struct ld_index *index = judge->endings->machine->index;
    struct ld_byte_set alike = {0};
    /* Inside a character the two still differ, so one step would not show it. */
    bool meet_past_ascii = ld_meet_past_ascii(judge->endings, judge->start.state, twin);
    for (uint32_t i = 0; i < ld_trie_child_count(judge->trie, LD_TRIE_ROOT); i++) {
        uint8_t byte = judge->trie->bytes[judge->trie->nodes[LD_TRIE_ROOT].first_child + i];
        if ((meet_past_ascii && byte > INT8_MAX) ||
            ld_endings_step(judge->endings, judge->start.state, byte) ==
                ld_endings_step(judge->endings, twin, byte)) {
            ld_bitset_add(alike.bits, byte);
        }
    }
    struct ld_verdict *verdict = &judge->verdict;
    verdict->least = known->least > verdict->least ? known->least : verdict->least;
    verdict->most = known->most < verdict->most ? known->most : verdict->most;
    verdict->lists_fitting = known->lists_fitting;
    verdict->meets_ban |= known->meets_ban;
    judge->is_pressed &= known->lists_fitting;
    ld_ids *listed = &judge->listed.added;
    ld_meter_allocated(judge->meter,
                       known->listed == NULL || ld_token_set_list(known->listed, listed));
    size_t kept = 0;
    for (size_t i = 0; i < listed->count; i++) {
        uint32_t token = listed->items[kept] = listed->items[i];
        kept += index->roles[token] == LD_ROLE_TEXT &&
                ld_bitset_has(alike.bits, ld_index_piece(index, token).data[0]);
    }
    listed->count = kept;
    walk(judge, LD_TRIE_ROOT, judge->start, false, &alike);
}

/* This overrules what the walk has said of the token. */
static void judge_token(struct judge *judge, uint32_t token, ld_state after) {
    if (after != LD_DEAD && ld_meter_work(judge->meter, 1)) {
        struct ld_bytes text = ld_text_of_token(judge->endings->machine->index, token);
        struct ld_origin at = {ld_endings_abstract(judge->endings, after),
                               ld_phrases_read(judge->phrases, judge->start.phrase, text).state};
        uint32_t needed = ending_at(judge, at)->token_count;
        ld_ids *list = is_listed(judge, needed) ? &judge->listed.added : &judge->listed.removed;
        ld_meter_allocated(judge->meter, LD_ARRAY_PUSH(list, token));
    }
}

/* ---- Verdicts ---- */

static struct judge start_judging(struct ld_endings *endings, struct ld_origin at, uint32_t left) {
    struct ld_machine *machine = endings->machine;
    struct judge judge = {endings,
                          machine->recogniser,
                          &machine->meter,
                          &machine->index->text,
                          endings->alphabet->phrases,
                          at,
                          left,
                          .verdict.most = UINT32_MAX,
                          .below = endings->summary->below};
    /* With no token to spare, few fit. Otherwise few do not. */
    uint32_t needed = ending_at(&judge, at)->token_count;
    judge.verdict.lists_fitting = needed > left;
    judge.is_pressed = needed > left && !ld_endings_avoid_bans(endings);
    is_listed(&judge, needed);
    return judge;
}

static const struct ld_verdict *recall(const struct ld_endings *endings, const void *kind,
                                       ld_state state, uint32_t left) {
    const struct ld_verdict *verdict = ld_memo_find_memory(&endings->memo, kind, state);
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
static const struct ld_verdict *conclude(struct judge *judge, const void *kind, ld_state state) {
    struct ld_memo *memo = &judge->endings->memo;
    if (judge->listed.added.count > 0 && goes_on(judge)) {
        judge->verdict.listed = make_listed(judge);
    }
    free(judge->listed.added.items);
    free(judge->listed.removed.items);
    free(judge->steps);
    struct ld_verdict *verdict = ld_memo_allocate(memo, 1, sizeof *verdict);
    if (verdict != NULL) {
        *verdict = judge->verdict;
        verdict->next = ld_memo_find_memory(memo, kind, state);
        ld_memo_put(memo, kind, state, (uintptr_t)verdict);
    }
    return ld_meter_ok(judge->meter) ? verdict : NULL;
}

static const struct ld_verdict *verdict_at(struct ld_endings *endings, struct ld_origin at,
                                           uint32_t left) {
    ld_state state = at.state;
    const void *kind = ld_endings_kind(endings, &verdicts_by_state, at.phrase);
    const struct ld_verdict *known = recall(endings, kind, state, left);
    if (known != NULL || state == LD_DEAD) {
        return known;
    }
    struct judge judge = start_judging(endings, at, left);
    bool is_direct = judge.is_pressed &&
                     ld_guide_direct_bytes(judge.recogniser, state, &(struct ld_byte_set){0});
    ld_state twin = is_direct ? LD_DEAD : ld_loop_ahead(endings, state);
    struct ld_loop loop = twin == LD_DEAD ? (struct ld_loop){0} : loop_of(&judge, twin);
    known = twin == LD_DEAD || twin == state
                ? NULL
                : verdict_at(endings, (struct ld_origin){twin, at.phrase}, left);
    if (known != NULL) {
        walk_beside(&judge, twin, known);
    } else if (twin == state && judge.phrases == NULL &&
               ld_endings_step(endings, state, ' ') == state &&
               __builtin_popcountll(loop.classes) >= WIDE_LOOP) {
        walk_exits(&judge);
    } else {
        walk(&judge, LD_TRIE_ROOT, at, twin == state, NULL);
    }
    ld_ids wholes = {0};
    ld_endings_list_wholes(endings, state, &wholes);
    for (size_t i = 0; i < wholes.count; i++) {
        judge_token(&judge, wholes.items[i], ld_endings_take(endings, state, wholes.items[i]));
    }
    free(wholes.items);
    return conclude(&judge, kind, state);
}

/* A first token may lose its space, so each is taken by itself. */
static const struct ld_verdict *first_verdict(struct ld_endings *endings, uint32_t phrase,
                                              uint32_t left) {
    struct ld_machine *machine = endings->machine;
    const void *kind = ld_endings_kind(endings, &first_verdicts, phrase);
    const struct ld_verdict *known = recall(endings, kind, 0, left);
    struct ld_token_set *mask = known != NULL ? NULL : ld_first_space_mask(machine);
    if (mask == NULL) {
        return known;
    }
    struct judge judge =
        start_judging(endings, (struct ld_origin){machine->start.state, phrase}, left);
    ld_ids tokens = {0};
    ld_meter_allocated(judge.meter, ld_token_set_list(mask, &tokens));
    ld_entry_release(&mask->entry);
    struct ld_state_history start;
    ld_state_history_start(&start, machine->start);
    for (size_t i = 0; i < tokens.count; i++) {
        judge_token(&judge, tokens.items[i],
                    ld_machine_step(machine, &start, tokens.items[i]).state);
    }
    free(tokens.items);
    return conclude(&judge, kind, 0);
}

const struct ld_verdict *ld_verdict_after(struct ld_endings *endings,
                                          const struct ld_state_history *history, uint32_t phrase,
                                          uint32_t left) {
    left = left < LD_FAR ? left : LD_FAR - 1;
    ld_state state = ld_state_history_last(history).state;
    const struct ld_verdict *verdict =
        endings->machine->drops_first_space && history->length == 0
            ? first_verdict(endings, phrase, left)
            : verdict_at(endings, (struct ld_origin){ld_endings_abstract(endings, state), phrase},
                         left);
    return verdict != NULL && verdict->meets_ban
               ? ld_verdict_after(endings->avoiding, history, phrase, left)
               : verdict;
}

static bool may_end_inside_character(struct ld_bytes text) {
    return text.size > 0 &&
           (ld_utf8_valid_prefix(text) < text.size || memchr(text.data, '\\', text.size) != NULL);
}

static ld_state abstraction_after(struct ld_endings *endings, ld_state state, struct ld_bytes text,
                                  enum ld_captured_text captured) {
    struct ld_recogniser *recogniser = endings->machine->recogniser;
    if (ld_piece_reopens(text) || (captured == LD_CAPTURED_KEPT && may_end_inside_character(text) &&
                                   ld_guide_has_captured(recogniser, state))) {
        return ld_endings_abstract(endings, ld_recogniser_read(recogniser, state, text));
    }
    state = ld_endings_abstract_as(endings, state, captured);
    for (size_t i = 0; i < text.size; i++) {
        state = ld_endings_step_as(endings, state, text.data[i], captured);
    }
    return state;
}

const struct ld_tail *ld_ending_as(struct ld_endings *endings, struct ld_origin at,
                                   struct ld_bytes text, enum ld_captured_text captured) {
    struct ld_origin after = {abstraction_after(endings, at.state, text, captured),
                              ld_phrases_read(endings->alphabet->phrases, at.phrase, text).state};
    if (after.state == LD_DEAD && text.size > 0) {
        return NULL;
    }
    const struct ld_tail *tail = ld_ending_from(endings, after);
    const struct ld_tail *other =
        endings->avoiding == NULL ? NULL : ld_ending_as(endings->avoiding, at, text, captured);
    /* Either set may have judged it. */
    return tail == NULL || (other != NULL && other->token_count < tail->token_count) ? other : tail;
}

const struct ld_tail *ld_ending_after(struct ld_endings *endings, struct ld_origin at,
                                      struct ld_bytes text) {
    const struct ld_tail *tail =
        text.size > 0 && ld_guide_has_captured(endings->machine->recogniser, at.state)
            ? ld_ending_as(endings, at, text, LD_CAPTURED_NARROWED)
            : NULL;
    return tail != NULL && tail->size < LD_FAR ? tail
                                               : ld_ending_as(endings, at, text, LD_CAPTURED_KEPT);
}
