/* An ending makes an item differ from its rivals by the first of the equally good bytes that none
 * of them has there, and then goes straight on. So the text is read again from its start, counting
 * the choices at each byte, as in a pigeonhole argument. With 3 rivals an ending may write "a" to
 * "d", but neither "e" nor "ab". */
#include "mask/json/unique/rewriting.h"

#include <stdio.h>

#include "mask/json/escapes.h"
#include "mask/json/guide.h"

enum {
    FIRST_WIDE_BYTE = 0x80
};

struct replay {
    struct ld_json_machine *machine;
    struct ld_memo *memo;
    ld_state state;
    uint32_t rivals; /* that may have the same text so far */
    uint32_t twins;  /* bytes that an ending tries before the last one, and that lead here too */
};

/* The bytes that lead no farther from a match than one does, or than the state is. */
struct choices {
    uint16_t all;
    uint16_t earlier; /* than that one, in the order in which an ending tries them */
    uint16_t twins;
};

static uint32_t distance_of(const struct replay *replay, ld_state state) {
    return ld_json_estimate(replay->machine, state, replay->memo).distance;
}

/* In a list of unique strings each text is a state, until the list has no use for it. */
static ld_state step(const struct replay *replay, ld_state state, uint8_t byte) {
    state = ld_json_step(replay->machine, state, byte);
    struct ld_abstraction_limits exact = {.horizon = LD_UNBOUNDED};
    return ld_json_phase(state) == LD_PHASE_NAME
               ? ld_json_abstract(replay->machine, state, exact, replay->memo)
               : state;
}

static struct choices count_choices(const struct replay *replay, uint8_t byte) {
    const size_t preferred_count = sizeof LD_PREFERRED_CHARACTERS - 1;
    size_t count = preferred_count + (byte > FIRST_WIDE_BYTE ? byte - FIRST_WIDE_BYTE : 0);
    ld_state next = step(replay, replay->state, byte);
    uint32_t before = distance_of(replay, replay->state);
    uint32_t after = distance_of(replay, next);
    struct choices choices = {0};
    bool is_earlier = true;
    for (size_t i = 0; i < count; i++) {
        uint8_t other = i < preferred_count ? (uint8_t)LD_PREFERRED_CHARACTERS[i]
                                            : (uint8_t)(FIRST_WIDE_BYTE + i - preferred_count);
        ld_state state = step(replay, replay->state, other);
        is_earlier &= other != byte;
        if (distance_of(replay, state) <= (before > after ? before : after)) {
            choices.all++;
            choices.earlier += is_earlier;
            choices.twins += is_earlier && state == next;
        }
    }
    return choices;
}

static struct choices choices_for(const struct replay *replay, uint8_t byte) {
    static const char choices_by_state[UINT8_MAX + 1]; /* a kind of memo entry for each byte */
    uint64_t known = 0;
    struct choices choices;
    if (ld_memo_find(replay->memo, &choices_by_state[byte], replay->state, &known)) {
        memcpy(&choices, &known, sizeof choices);
    } else {
        choices = count_choices(replay, byte);
        memcpy(&known, &choices, sizeof choices);
        ld_memo_put(replay->memo, &choices_by_state[byte], replay->state, known);
    }
    return choices;
}

/* Whether an ending might take the byte, or the escape that starts with it. */
static bool may_choose(struct replay *replay, uint8_t byte) {
    struct ld_estimate estimate = ld_json_estimate(replay->machine, replay->state, replay->memo);
    struct choices choices = choices_for(replay, byte);
    /* It comes here with a tie only if rivals have every choice after each twin. */
    uint64_t spent = (uint64_t)replay->twins * choices.all;
    uint32_t rivals = spent < replay->rivals ? replay->rivals - (uint32_t)spent : 0;
    /* And it goes on with one only if they have every other choice here. */
    uint32_t others = choices.all - (choices.all > 0);
    replay->rivals = others < rivals ? rivals - others : 0;
    replay->twins = choices.twins;
    if (estimate.move == LD_BYTE_MOVE(byte)) {
        replay->twins = 0;
        return true;
    }
    return rivals > 0
               ? choices.earlier <= rivals
               : estimate.move == LD_NO_MOVE &&
                     distance_of(replay, step(replay, replay->state, byte)) < estimate.distance;
}

/* The same for a byte of the decoded text, which it then reads. */
static bool may_write(struct replay *replay, uint8_t byte) {
    char spelling[sizeof "\\u0000"] = {(char)byte};
    if (byte != '/' && ld_escape_letter(byte) != 0) {
        snprintf(spelling, sizeof spelling, "\\%c", ld_escape_letter(byte));
    } else if (byte < ' ') {
        snprintf(spelling, sizeof spelling, "\\u%04x", byte);
    }
    if (replay->state != LD_DEAD && !ld_is_markup(byte) &&
        !may_choose(replay, (uint8_t)spelling[0])) {
        return false;
    }
    for (const char *next = spelling; *next != '\0'; next++) {
        replay->state = step(replay, replay->state, (uint8_t)*next);
    }
    return true;
}

/* 1.0, -0 and 100 may each be a value that an ending spells in another way, as 1, 0 and 1e2. */
static bool has_one_short_spelling(const struct ld_json_machine *machine, uint32_t word) {
    const struct ld_value *text = ld_value_at(machine, word);
    bool is_plain = text->last >= '1' && text->last <= '9';
    for (; text->length > 0 && is_plain; text = ld_value_at(machine, text->before)) {
        is_plain =
            (text->last >= '0' && text->last <= '9') || (text->last == '-' && text->length == 1);
    }
    return is_plain;
}

bool ld_may_be_rewritten(struct ld_json_machine *machine, const struct ld_json_place *place,
                         uint32_t rivals, struct ld_memo *memo) {
    if (place->position == LD_IN_WORD && !has_one_short_spelling(machine, place->text)) {
        return true;
    }
    uint32_t length = ld_value_at(machine, place->text)->length;
    uint8_t *text = malloc(length + 1);
    if (text == NULL) {
        ld_meter_allocated(memo->meter, false);
        return true;
    }
    for (uint32_t i = length, id = place->text; i-- > 0; id = ld_value_at(machine, id)->before) {
        text[i] = (uint8_t)ld_value_at(machine, id)->last;
    }
    ld_state start =
        place->position == LD_IN_WORD ? place->gap : ld_json_step(machine, place->gap, '"');
    struct replay replay = {machine, memo, start, .rivals = rivals};
    bool may = ld_meter_work(memo->meter, length / 16);
    /* An unfinished escape is left out, since it may stand for any character. */
    for (uint32_t i = 0; i < length && may; i++) {
        may = may_write(&replay, text[i]);
    }
    free(text);
    return may;
}
