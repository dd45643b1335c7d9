/* An abstraction forgets the whitespace so far, the room left in a string, and the text of a name
 * that no ending would come to write again. Where only the ending counts, an object also forgets
 * the keys that it did not need. */
#include "base/utf8.h"
#include "mask/json/branches.h"
#include "mask/json/guide.h"
#include "mask/json/name.h"
#include "mask/json/spare.h"
#include "mask/json/string.h"
#include "mask/regex/distance.h"

enum {
    LONGEST_EXAMINED = 64,
    ROOM_FOR_A_LABEL = 64,
    SOME_WIDE_CHARACTER = 0xE9,
};

/* An ending is much quicker to find without the text, so it goes wherever a short one is left. A
 * way round by another label would take the whole slack, and lead the search in circles. */
static ld_term loosen_captured(struct ld_pool *pool, struct ld_strings rest,
                               struct ld_abstraction_limits limits) {
    if (limits.captured != LD_CAPTURED_KEPT) {
        return limits.captured == LD_CAPTURED_NARROWED ? ld_term_narrow_captured(pool, rest.term)
                                                       : ld_term_widen_captured(pool, rest.term);
    }
    ld_term narrow = ld_term_narrow_captured(pool, rest.term);
    ld_term wide = ld_term_widen_captured(pool, rest.term);
    uint32_t most = ld_term_distance(pool, wide, rest.min_length) + LD_COMPLETION_SLACK - 1;
    most = most < rest.max_length ? most : rest.max_length;
    return ld_term_has_length(pool, narrow, rest.min_length, most) ? narrow : rest.term;
}

static bool pads_label(struct ld_pool *pool, struct ld_strings rest) {
    return ld_term_pads_label(
        pool, (struct ld_bounded_term){rest.term, rest.min_length, rest.max_length});
}

/* An ending goes by the wide term, as an octet limit's own steps do. Where the two would end in
 * different ways, the octet limit is treated as captured text. */
static ld_term loosen_limits(struct ld_pool *pool, struct ld_strings rest,
                             struct ld_abstraction_limits limits) {
    if (!ld_term_has_octet_limit(pool, rest.term)) {
        return rest.term;
    }
    ld_term wide = ld_term_widen_limits(pool, rest.term);
    if (limits.captured == LD_CAPTURED_NARROWED || ld_term_has_captured(pool, rest.term) ||
        ld_term_is_empty(pool, wide)) {
        return ld_term_narrow_limits(pool, rest.term);
    }
    return limits.captured == LD_CAPTURED_KEPT && pads_label(pool, rest) ? rest.term : wide;
}

/* Near a weighted length's maximum, the shortest ending may be too heavy. */
static struct ld_strings loosen_weights(struct ld_pool *pool, struct ld_strings rest,
                                        struct ld_abstraction_limits limits) {
    struct ld_bounded_term loose = ld_weights_within(
        pool, (struct ld_bounded_term){rest.term, rest.min_length, rest.max_length},
        limits.horizon);
    return (struct ld_strings){loose.term, loose.min, loose.max, rest.listed};
}

/* An ending for captured text is not always the shortest, and so must be told how long it may be.
 */
static bool needs_room(const struct ld_pool *pool, struct ld_strings rest,
                       struct ld_abstraction_limits limits) {
    return limits.captured != LD_CAPTURED_KEPT || ld_term_has_captured(pool, rest.term) ||
           (rest.max_length <= (uint64_t)limits.horizon + ROOM_FOR_A_LABEL &&
            ld_term_may_capture(pool, rest.term));
}

static ld_state loosen_string(struct ld_json_machine *machine, ld_state state,
                              struct ld_abstraction_limits limits) {
    struct ld_strings rest = ld_string_rest(machine, state);
    struct ld_strings loose = rest;
    loose.term = loosen_limits(machine->pool, rest, limits);
    loose = loosen_weights(machine->pool, loose, limits);
    if (ld_term_has_captured(machine->pool, loose.term) &&
        (limits.only_ends || limits.captured != LD_CAPTURED_KEPT)) {
        loose.term = loosen_captured(machine->pool, loose, limits);
    }
    if (!needs_room(machine->pool, rest, limits) &&
        (limits.is_alone || rest.max_length > limits.horizon)) {
        loose.max_length = LD_UNBOUNDED;
    }
    if (loose.max_length == LD_UNBOUNDED && rest.min_length == 0) {
        loose.term = ld_term_abstract(machine->pool, loose.term, limits);
    }
    return loose.term == rest.term && loose.max_length == rest.max_length
               ? state
               : ld_json_with_extra(ld_string_start(machine, &loose), ld_json_extra(state));
}

/* What is known of the names that an ending may write in a frame, after the one that is open. It
 * writes the shortest that are free, each with the first characters that will do. */
struct later_names {
    uint32_t count; /* with those that are taken */
    uint32_t longest;
    bool are_owed;
    ld_continuation after; /* the open name, once that is forgotten; LD_DEAD if it cannot be */
};

/* A length within which the term has that many matches, or all that it has. */
static uint32_t length_for(struct ld_pool *pool, ld_term term, uint64_t count) {
    uint32_t bits = 64 - (uint32_t)__builtin_clzll(count);
    if (term == LD_TERM_ANYTHING) {
        return 1 + bits / 6;
    }
    uint32_t length = ld_distance_of((uint64_t)ld_term_distance(pool, term, 0) + bits);
    for (; length < ld_term_longest(pool, term) && ld_meter_ok(pool->meter); length *= 2) {
        ld_term lengths = ld_term_repeat(pool, LD_TERM_ANY_CHARACTER, 0, length);
        if (ld_term_count(pool, ld_term_and(pool, term, lengths), count) == count) {
            break;
        }
    }
    return length;
}

static struct later_names find_later_names(struct ld_json_machine *machine,
                                           const struct ld_name_rules *rules) {
    const struct ld_frame *frame = rules->frame;
    uint32_t min_count = ld_frame_min_count(frame);
    uint64_t count = UINT64_C(1) + ld_seen_count((struct ld_seen_place){.node = frame->seen}) +
                     (min_count > frame->count ? min_count - frame->count : 0) +
                     ld_count_bits(frame->unmet);
    ld_term term = ld_term_widen_limits(machine->pool, rules->term);
    uint32_t longest = length_for(machine->pool, term, count);
    for (uint32_t i = 0; i < rules->property_count; i++) {
        count += rules->properties[i]->name.size <= longest;
    }
    return (struct later_names){ld_distance_of(count), longest,
                                min_count > frame->count + 1 || frame->unmet != 0,
                                ld_name_after_any(machine, rules)};
}

static bool is_preferred(uint32_t character) {
    return character <= INT8_MAX && ld_byte_is_among((uint8_t)character, LD_PREFERRED_CHARACTERS);
}

/* Whether that many characters which an ending prefers would do as well. */
static bool is_passed_over(struct ld_pool *pool, ld_term term, uint32_t character, uint32_t count) {
    ld_term next = ld_term_step(pool, term, character);
    for (const char *other = LD_PREFERRED_CHARACTERS;
         *other != '\0' && (uint32_t)*other != character && count > 0; other++) {
        count -= ld_term_step(pool, term, (uint32_t)*other) == next;
    }
    return count == 0;
}

/* Whether all characters past ASCII lead where that one does. */
static bool stands_for_all(struct ld_pool *pool, ld_term term, uint32_t character) {
    ld_term next = ld_term_step(pool, term, character);
    bool is_alike = ld_term_is_blind_past_ascii(pool, term);
    for (size_t i = 0; i < LD_WIDE_SPACE_RANGES && term != LD_TERM_ANYTHING; i++) {
        for (uint32_t space = ld_wide_spaces[i][0]; space <= ld_wide_spaces[i][1]; space++) {
            is_alike = is_alike && ld_term_step(pool, term, space) == next;
        }
    }
    return is_alike;
}

/* Whether an ending might write a name that starts with the text, and then `more` unless it is 0.
 */
static bool may_come_again(struct ld_pool *pool, const struct ld_name_cursor *cursor, uint32_t more,
                           const struct later_names *later) {
    uint32_t length = cursor->text.length - 1; /* its first letter is the class */
    if (length + (more != 0) > later->longest || length >= LONGEST_EXAMINED) {
        return length + (more != 0) <= later->longest;
    }
    if (ld_term_has_captured(pool, cursor->term)) { /* each other character is a new state */
        return later->are_owed &&
               length + ld_term_distance(pool, cursor->term, 0) <= later->longest;
    }
    uint32_t text[LONGEST_EXAMINED];
    const struct ld_letter *letter = &cursor->text;
    for (uint32_t i = length; i-- > 0; letter = letter->previous) {
        text[i] = letter->character;
    }
    text[length] = more;
    ld_term term = ld_term_widen_limits(pool, cursor->rules->term);
    for (uint32_t i = 0; i < length + (more != 0); i++) {
        bool is_avoided = (cursor->rules->is_free_text && !is_preferred(text[i])) ||
                          (is_passed_over(pool, term, text[i], later->count) &&
                           (i < length || stands_for_all(pool, term, more)));
        if (is_avoided && !ld_is_markup(text[i])) {
            return false;
        }
        term = ld_term_step(pool, term, text[i]);
    }
    return true;
}

/* A plain string in place of the name, if that is safe. Unless `more` is 0, some character past
 * ASCII is about to follow, for which it stands. */
static ld_state forget_name(struct ld_json_machine *machine, ld_state state, uint32_t more,
                            struct ld_memo *memo) {
    const struct ld_name_cursor *cursor = ld_json_record(machine, state);
    if (cursor->term == LD_TERM_EMPTY || cursor->rules->listed) {
        return state;
    }
    struct later_names *later = ld_memo_find_memory(memo, cursor->rules, 0);
    if (later == NULL && (later = ld_memo_allocate(memo, 1, sizeof *later)) != NULL) {
        *later = find_later_names(machine, cursor->rules);
        ld_memo_put(memo, cursor->rules, 0, (uintptr_t)later);
    }
    if (later == NULL || later->after == LD_DEAD ||
        (!cursor->rules->is_uncounted && may_come_again(machine->pool, cursor, more, later))) {
        return state;
    }
    struct ld_strings rest = {cursor->term, .max_length = LD_UNBOUNDED};
    return ld_json_with_extra(ld_string_start(machine, &rest), later->after);
}

/* A name that keeps its text can still do without its octet limit. */
static ld_state loosen_limited_name(struct ld_json_machine *machine, ld_state state,
                                    struct ld_abstraction_limits limits, struct ld_memo *memo) {
    const struct ld_name_cursor *cursor = ld_json_record(machine, state);
    struct ld_strings rest = {cursor->term, .max_length = LD_UNBOUNDED};
    ld_term term = loosen_limits(machine->pool, rest, limits);
    uint64_t loose = state;
    if (term != cursor->term && !ld_memo_find(memo, cursor, term, &loose)) {
        loose = ld_memo_put(memo, cursor, term, ld_name_with_term(machine, cursor, term));
    }
    return loose;
}

static ld_state loosen_name(struct ld_json_machine *machine, ld_state state,
                            struct ld_abstraction_limits limits, struct ld_memo *memo) {
    if (!ld_name_is_known(ld_json_record(machine, state))) {
        state = forget_name(machine, state, 0, memo);
    }
    if (ld_json_phase(state) == LD_PHASE_STRING) {
        return loosen_string(machine, state, limits);
    }
    state = loosen_limited_name(machine, state, limits, memo);
    if (state == LD_DEAD) {
        return state;
    }
    /* An ending for each such name would cost too much, so none is found. */
    if (limits.captured != LD_CAPTURED_KEPT && !ld_name_is_known(ld_json_record(machine, state)) &&
        ld_json_has_captured(machine, state)) {
        return ld_string_start(machine,
                               &(struct ld_strings){LD_TERM_EMPTY, .max_length = LD_UNBOUNDED});
    }
    return limits.takes_spare && ld_json_phase(state) == LD_PHASE_NAME
               ? ld_spare_after_name(machine, state, memo)
               : state;
}

static bool knows_wide_name(struct ld_json_machine *machine, ld_state name) {
    struct ld_byte_set next = {0};
    ld_name_known_bytes(machine, ld_json_record(machine, name), &next);
    return (next.bits[6] | next.bits[7]) != 0;
}

static ld_state loosen_partial(struct ld_json_machine *machine, ld_state state,
                               struct ld_abstraction_limits limits, struct ld_memo *memo) {
    ld_state whole = ld_spelling_whole(machine, state);
    ld_state loose = whole;
    if (ld_json_phase(whole) != LD_PHASE_NAME) {
        /* In a label that is nearly full, only the octet limit can say how a character may end. */
        bool is_kept = limits.captured == LD_CAPTURED_KEPT &&
                       ld_term_is_cramped(machine->pool, ld_string_rest(machine, whole).term);
        loose = is_kept ? whole : loosen_string(machine, whole, limits);
    } else if (!ld_spelling_in_escape(state) && !knows_wide_name(machine, whole)) {
        loose = forget_name(machine, whole, SOME_WIDE_CHARACTER, memo);
    }
    if (limits.takes_spare && ld_json_phase(loose) == LD_PHASE_NAME) {
        loose = ld_spare_after_name(machine, loose, memo);
    }
    return loose == whole ? state : ld_spelling_like(machine, loose, state);
}

static ld_state forget_optional_keys(struct ld_json_machine *machine, ld_state state,
                                     struct ld_memo *memo) {
    const struct ld_frame *frame = ld_json_record(machine, state);
    const struct ld_objects *objects = &frame->shape->objects;
    if ((uint64_t)frame->count + frame->required < objects->min_count || frame->unmet != 0) {
        return state;
    }
    uint64_t known;
    if (ld_memo_find(memo, frame, 1, &known)) {
        return known;
    }
    struct ld_frame bare = *frame;
    bare.seen = NULL;
    if (machine->style.key_order != LD_KEY_ORDER_SCHEMA) {
        bare.passed = 0;
        for (uint32_t i = 0; i < objects->property_count; i++) {
            if (objects->properties[i].required && ld_marks_have(machine, frame->passed, i)) {
                bare.passed = ld_marks_with(machine, bare.passed, i, objects->property_count);
            }
        }
    }
    return ld_memo_put(memo, frame, 1, ld_frame_state(machine, &bare));
}

/* Whether two members of a union are sure to run out of room together. Gaps all have the same. */
static bool read_alike(const struct ld_json_machine *machine, ld_state a, ld_state b) {
    a = ld_spelling_whole(machine, a);
    b = ld_spelling_whole(machine, b);
    return (uint32_t)a == (uint32_t)b ||
           (ld_json_phase(a) <= LD_PHASE_ITEM_DONE && ld_json_phase(b) <= LD_PHASE_ITEM_DONE);
}

static ld_state loosen_union(struct ld_json_machine *machine, ld_state state,
                             struct ld_abstraction_limits limits, struct ld_memo *memo) {
    const void *record = ld_json_record(machine, state);
    uint64_t key = 1 + ld_abstraction_kind(limits);
    uint64_t known;
    if (ld_memo_find(memo, record, key, &known)) {
        return known;
    }
    struct ld_states members = ld_branches_of(machine, &state);
    size_t begin = ld_branches_begin(machine);
    for (size_t i = 1; i < members.count; i++) {
        limits.is_alone &= read_alike(machine, members.states[0], members.states[i]);
    }
    for (size_t i = 0; i < members.count; i++) {
        ld_branches_add(machine, ld_json_abstract(machine, members.states[i], limits, memo));
    }
    return ld_memo_put(memo, record, key, ld_branches_end(machine, begin));
}

ld_state ld_json_abstract(struct ld_json_machine *machine, ld_state state,
                          struct ld_abstraction_limits limits, struct ld_memo *memo) {
    enum ld_json_phase phase = ld_json_phase(state);
    /* A comma leads from a number straight to the next key, past the gap that would forget. */
    if (limits.only_ends && phase == LD_PHASE_NUMBER &&
        ld_json_phase(ld_json_extra(state)) == LD_PHASE_MEMBER_DONE) {
        ld_state after = forget_optional_keys(machine, ld_json_extra(state), memo);
        return after == LD_DEAD ? LD_DEAD : ld_json_with_extra(state, (ld_continuation)after);
    }
    switch (phase) {
    case LD_PHASE_STRING:
    case LD_PHASE_COUNTED_STRING:
        return loosen_string(machine, state, limits);
    case LD_PHASE_NAME:
        return loosen_name(machine, state, limits, memo);
    case LD_PHASE_NUMERAL:
        return limits.takes_spare ? ld_spare_after_name(machine, state, memo) : state;
    case LD_PHASE_PARTIAL:
        return loosen_partial(machine, state, limits, memo);
    case LD_PHASE_UNION:
        return loosen_union(machine, state, limits, memo);
    default:
        if (phase == LD_PHASE_MEMBER_DONE && limits.only_ends) {
            state = forget_optional_keys(machine, state, memo);
        }
        return phase <= LD_PHASE_ITEM_DONE && (limits.is_alone || limits.only_ends)
                   ? ld_json_with_extra(state, 0)
                   : state;
    }
}

bool ld_json_is_blind_past_ascii(struct ld_json_machine *machine, ld_state state) {
    struct ld_states members = ld_branches_of(machine, &state);
    for (size_t i = 0; i < members.count; i++) {
        enum ld_json_phase phase = ld_json_phase(members.states[i]);
        bool in_string = phase == LD_PHASE_STRING || phase == LD_PHASE_COUNTED_STRING;
        if (phase == LD_PHASE_NAME || phase == LD_PHASE_PARTIAL ||
            (in_string && !ld_term_is_blind_past_ascii(
                              machine->pool, ld_string_rest(machine, members.states[i]).term))) {
            return false;
        }
    }
    return true;
}

bool ld_json_has_captured(struct ld_json_machine *machine, ld_state state) {
    struct ld_states members = ld_branches_of(machine, &state);
    bool has = false;
    for (size_t i = 0; i < members.count && !has; i++) {
        ld_state whole = ld_spelling_whole(machine, members.states[i]);
        enum ld_json_phase phase = ld_json_phase(whole);
        struct ld_strings rest = {LD_TERM_EMPTY, .max_length = LD_UNBOUNDED};
        if (phase == LD_PHASE_NAME) {
            rest.term = ((const struct ld_name_cursor *)ld_json_record(machine, whole))->term;
        } else if (phase == LD_PHASE_STRING || phase == LD_PHASE_COUNTED_STRING) {
            rest = ld_string_rest(machine, whole);
        }
        has = ld_term_has_captured(machine->pool, rest.term) ||
              ld_term_is_cramped(machine->pool, rest.term) || pads_label(machine->pool, rest);
    }
    return has;
}

static struct ld_estimate estimate(struct ld_recogniser *recogniser, ld_state state,
                                   struct ld_memo *memo) {
    return ld_json_estimate((struct ld_json_machine *)recogniser, state, memo);
}

static ld_state abstract(struct ld_recogniser *recogniser, ld_state state,
                         struct ld_abstraction_limits limits, struct ld_memo *memo) {
    return ld_json_abstract((struct ld_json_machine *)recogniser, state, limits, memo);
}

static bool is_blind_past_ascii(struct ld_recogniser *recogniser, ld_state state) {
    return ld_json_is_blind_past_ascii((struct ld_json_machine *)recogniser, state);
}

static uint32_t farthest(struct ld_recogniser *recogniser, ld_state state, struct ld_reach reach,
                         struct ld_memo *memo) {
    return ld_json_farthest((struct ld_json_machine *)recogniser, state, reach, memo);
}

static bool direct_bytes(struct ld_recogniser *recogniser, ld_state state,
                         struct ld_byte_set *bytes) {
    return ld_json_direct_bytes((struct ld_json_machine *)recogniser, state, bytes);
}

static bool has_captured(struct ld_recogniser *recogniser, ld_state state) {
    return ld_json_has_captured((struct ld_json_machine *)recogniser, state);
}

const struct ld_guide ld_json_guide = {estimate, abstract,     is_blind_past_ascii,
                                       farthest, direct_bytes, has_captured};
