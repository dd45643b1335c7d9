/* Far from the budget, the guide's bound shows that every token fits, and the mask is the ordinary
 * one. Nearer, or where there is no such bound, a verdict says which tokens to take out. */
#include "mask/finish/fitting.h"

#include "mask/finish/captured.h"
#include "mask/finish/splice.h"
#include "mask/finish/verdict.h"
#include "mask/first_space.h"

/* Where each byte is a token, an ending has no more tokens than moves. */
static bool surely_fits(struct ld_endings *endings, ld_state state, uint32_t left) {
    struct ld_recogniser *recogniser = endings->machine->recogniser;
    uint32_t most =
        endings->alphabet->spells_any_text
            ? ld_guide_farthest(recogniser, state, endings->summary->reach, &endings->memo)
            : LD_FAR;
    return most <= left && most <= LD_MAX_ENDING_SIZE && ld_meter_ok(&endings->machine->meter);
}

/* Returns a reference, or NULL once the meter has failed. It takes a verdict of NULL then. */
static struct ld_token_set *select_fitting(struct ld_machine *machine, struct ld_token_set *mask,
                                           const struct ld_verdict *verdict) {
    if (verdict == NULL) {
        ld_meter_allocated(&machine->meter, false);
        return NULL;
    }
    struct ld_token_set *set =
        ld_token_set_select(machine->index, mask, verdict->listed, verdict->lists_fitting);
    ld_meter_allocated(&machine->meter, set != NULL);
    return set;
}

/* The same. If the tokens that it leaves out have no ending at all, it counts them. */
static struct ld_token_set *select_by_verdict(struct ld_machine *machine, struct ld_token_set *mask,
                                              const struct ld_verdict *verdict,
                                              uint32_t *hopeless) {
    if (verdict != NULL && verdict->most == UINT32_MAX) {
        ld_entry_retain(&mask->entry);
        return mask;
    }
    struct ld_token_set *fitting = select_fitting(machine, mask, verdict);
    *hopeless = fitting != NULL && verdict->most >= LD_FAR - 1 ? mask->count - fitting->count : 0;
    return fitting;
}

/* Takes out the tokens of reopening.h that only seem to fit. It takes over the reference to the
 * set, and returns one to what is left; or NULL, when memory runs out. */
static struct ld_token_set *without_misjudged(struct ld_endings *endings, struct ld_origin at,
                                              struct ld_token_set *fitting, uint32_t left) {
    const struct ld_index *index = endings->machine->index;
    const ld_ids *tokens = &endings->summary->reopening;
    struct ld_set_recipe late = {0};
    for (size_t i = 0; i < tokens->count; i++) {
        uint32_t token = tokens->items[i];
        const struct ld_tail *tail =
            ld_token_set_has(fitting, token)
                ? ld_ending_after(endings, at, ld_index_piece(index, token))
                : NULL;
        if (tail != NULL && tail->token_count > left) {
            ld_meter_allocated(&endings->machine->meter, LD_ARRAY_PUSH(&late.added, token));
        }
    }
    if (late.added.count == 0) {
        return fitting;
    }
    struct ld_token_set *listed =
        ld_token_set_from_recipe(index, ld_set_recipe_key(index, &late), &late);
    struct ld_token_set *rest =
        listed == NULL ? NULL : ld_token_set_select(index, fitting, listed, false);
    if (listed != NULL) {
        ld_entry_release(&listed->entry);
    }
    ld_entry_release(&fitting->entry);
    free(late.added.items);
    return rest;
}

static struct ld_origin origin_at(const struct ld_endings *endings,
                                  const struct ld_state_history *history,
                                  struct ld_token_budget budget, size_t length) {
    return (struct ld_origin){ld_state_history_back(history, history->length - length).state,
                              ld_phrases_state_at(budget.alphabet->phrases, endings->machine->index,
                                                  budget.first_phrase, history, length)};
}

/* The ending by which the token that led to a position was judged. */
static const struct ld_tail *ending_at(struct ld_endings *endings,
                                       const struct ld_state_history *history,
                                       struct ld_token_budget budget, size_t position) {
    struct ld_history_entry entry = ld_state_history_back(history, history->length - position);
    const struct ld_index *index = endings->machine->index;
    const struct ld_tail *tail = NULL;
    if (position > 0 && !entry.dropped_space && index->roles[entry.token] == LD_ROLE_TEXT) {
        tail = ld_ending_after(endings, origin_at(endings, history, budget, position - 1),
                               ld_index_piece(index, entry.token));
    }
    return tail != NULL ? tail
                        : ld_ending_after(endings, origin_at(endings, history, budget, position),
                                          (struct ld_bytes){0});
}

/* The ending from part way along an ending need not be the rest of it, and may be longer. If no
 * token fits for that reason, the output keeps to the last ending that did fit. */
static struct ld_token_set *keep_to_ending(struct ld_endings *endings,
                                           const struct ld_state_history *history,
                                           struct ld_token_budget budget) {
    size_t position = history->length;
    const struct ld_tail *tail = ending_at(endings, history, budget, position);
    while (position > 0 && tail->token_count > budget.max_tokens - position) {
        tail = ending_at(endings, history, budget, --position);
    }
    tail = ld_ending_spliced(
        endings, ld_state_history_back(history, history->length - position).state, tail);
    for (; position < history->length && tail->after_first_token != NULL; position++) {
        tail = tail->after_first_token;
    }
    uint32_t token = tail->first_token;
    bool is_taken = tail->after_first_token != NULL &&
                    ld_machine_step(endings->machine, history, token).state != LD_DEAD;
    struct ld_set_recipe recipe = {.added = {&token, .count = is_taken}};
    const struct ld_index *index = endings->machine->index;
    return ld_token_set_from_recipe(index, ld_set_recipe_key(index, &recipe), &recipe);
}

struct ld_token_set *ld_fitting_mask(struct ld_machine *machine,
                                     const struct ld_state_history *history,
                                     struct ld_token_set *mask, struct ld_token_budget budget,
                                     bool *binds) {
    struct ld_endings *endings = ld_endings_of(machine, budget.alphabet);
    if (endings == NULL) {
        ld_entry_release(&mask->entry);
        return NULL;
    }
    uint32_t left = budget.max_tokens - (uint32_t)history->length - 1;
    if (surely_fits(endings, ld_state_history_last(history).state, left)) {
        return mask;
    }
    struct ld_origin at = origin_at(endings, history, budget, history->length);
    uint32_t count = mask->count;
    left = left < LD_FAR ? left : LD_FAR - 1;
    uint32_t hopeless = 0;
    struct ld_token_set *fitting =
        ld_guide_has_captured(machine->recogniser, at.state)
            ? ld_fitting_in_captured(endings, at, mask, left, &hopeless)
            : select_by_verdict(machine, mask, ld_verdict_after(endings, history, at.phrase, left),
                                &hopeless);
    ld_entry_release(&mask->entry);
    /* A token that leads only into what is banned is no loss to the budget. */
    uint32_t unbound = count - (budget.alphabet->has_bans ? hopeless : 0);
    if (fitting != NULL) {
        fitting = without_misjudged(endings, at, fitting, left);
    }
    if (fitting != NULL && fitting->count < count &&
        !ld_alphabet_has_any(budget.alphabet, machine->index, fitting, at.phrase) &&
        !ld_state_history_last(history).is_match) {
        ld_entry_release(&fitting->entry);
        fitting = keep_to_ending(endings, history, budget);
    }
    if (fitting != NULL && !ld_meter_ok(&machine->meter)) {
        ld_entry_release(&fitting->entry);
        return NULL;
    }
    *binds = ld_meter_allocated(&machine->meter, fitting != NULL) && fitting->count < unbound;
    return fitting;
}

/* Some first token may have a shorter ending than the rest of the one that takes `enough`. */
static uint32_t least_budget(struct ld_endings *endings, uint32_t phrase, uint32_t enough) {
    struct ld_machine *machine = endings->machine;
    struct ld_state_history start;
    ld_state_history_start(&start, machine->start);
    struct ld_token_set *mask = machine->drops_first_space
                                    ? ld_first_space_mask(machine)
                                    : ld_machine_mask(machine, machine->start.state);
    if (mask == NULL) {
        return enough;
    }
    for (uint64_t left = 0; left + 1 < enough && ld_meter_ok(&machine->meter);) {
        const struct ld_verdict *verdict =
            ld_verdict_after(endings, &start, phrase, (uint32_t)left);
        struct ld_token_set *fitting = select_fitting(machine, mask, verdict);
        if (fitting != NULL) {
            enough = ld_alphabet_has_any(endings->alphabet, machine->index, fitting, phrase)
                         ? (uint32_t)left + 1
                         : enough;
            left = verdict->most + UINT64_C(1);
            ld_entry_release(&fitting->entry);
        }
    }
    ld_entry_release(&mask->entry);
    return enough;
}

bool ld_fitting_can_finish(struct ld_machine *machine, struct ld_token_budget budget,
                           uint32_t *enough) {
    struct ld_endings *endings = ld_endings_of(machine, budget.alphabet);
    uint32_t max_tokens = budget.max_tokens;
    *enough = 0;
    if (endings == NULL) {
        return false;
    }
    if (surely_fits(endings, machine->start.state, max_tokens - 1)) {
        return true;
    }
    struct ld_origin start = {machine->start.state, budget.first_phrase};
    uint32_t needed = ld_ending_after(endings, start, (struct ld_bytes){0})->token_count;
    needed = needed <= max_tokens && needed < LD_FAR ? needed
                                                     : least_budget(endings, start.phrase, needed);
    *enough = needed < LD_FAR ? needed : 0;
    return needed <= max_tokens && needed < LD_FAR;
}
