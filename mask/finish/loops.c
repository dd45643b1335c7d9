#include "mask/finish/loops.h"

#include "base/utf8.h"

enum {
    LONGEST_UNFINISHED = 3, /* the bytes that a character can lack */
    SOME_WIDE_CHARACTER = 0xE9,
};

/* Its address stands for a kind of memo entry. */
static const char loops_by_state;

static ld_state after_character(struct ld_endings *endings, ld_state state, uint32_t character) {
    uint8_t bytes[4];
    size_t size = ld_utf8_encode(character, bytes);
    for (size_t i = 0; i < size; i++) {
        state = ld_endings_step(endings, state, bytes[i]);
    }
    return state;
}

/* A token that leads nowhere is not in the mask, so it does not matter what is said of it. */
static bool leaves(ld_state state, ld_state next) {
    return next != state && next != LD_DEAD;
}

static bool some_wide_space_leaves(struct ld_endings *endings, ld_state state) {
    for (size_t i = 0; i < LD_WIDE_SPACE_RANGES; i++) {
        for (uint32_t space = ld_wide_spaces[i][0]; space <= ld_wide_spaces[i][1]; space++) {
            if (leaves(state, after_character(endings, state, space))) {
                return true;
            }
        }
    }
    return false;
}

static struct ld_loop find_loop(struct ld_endings *endings, ld_state state) {
    struct ld_loop loop = {.classes = UINT64_MAX};
    for (uint32_t byte = 0; byte <= UINT8_MAX; byte++) {
        ld_byte_classes class = endings->summary->of_byte[byte];
        if ((loop.classes & class) != 0 &&
            leaves(state, ld_endings_step(endings, state, (uint8_t)byte))) {
            loop.classes &= ~class;
        }
    }
    if ((loop.classes & LD_CLASS_WIDE) != 0) {
        return loop;
    }
    loop.classes &= ~(LD_CLASS_BROKEN | LD_CLASS_WIDE_SPACE);
    loop.unfinished = LONGEST_UNFINISHED;
    if (after_character(endings, state, SOME_WIDE_CHARACTER) == state &&
        ld_guide_is_blind_past_ascii(endings->machine->recogniser, state)) {
        loop.classes |= LD_CLASS_WIDE;
        loop.classes |= endings->alphabet->spells_any_text ? LD_CLASS_BROKEN : 0;
        loop.classes |= some_wide_space_leaves(endings, state) ? 0 : LD_CLASS_WIDE_SPACE;
    }
    return loop;
}

struct ld_loop ld_loop_of(struct ld_endings *endings, ld_state state) {
    struct ld_loop *known = ld_memo_find_memory(&endings->memo, &loops_by_state, state);
    if (known != NULL) {
        return *known;
    }
    struct ld_loop loop = find_loop(endings, state);
    known = ld_memo_allocate(&endings->memo, 1, sizeof *known);
    if (known != NULL) {
        *known = loop;
        ld_memo_put(&endings->memo, &loops_by_state, state, (uintptr_t)known);
    }
    return loop;
}

ld_state ld_loop_ahead(struct ld_endings *endings, ld_state state) {
    for (const char *letter = "xqzZ~"; *letter != '\0'; letter++) {
        ld_state next = ld_endings_step(endings, state, (uint8_t)*letter);
        if (next != LD_DEAD && ld_endings_step(endings, next, 'x') == next) {
            return next;
        }
    }
    return LD_DEAD;
}

bool ld_meet_past_ascii(struct ld_endings *endings, ld_state a, ld_state b) {
    struct ld_recogniser *recogniser = endings->machine->recogniser;
    if (!ld_guide_is_blind_past_ascii(recogniser, a) ||
        !ld_guide_is_blind_past_ascii(recogniser, b)) {
        return false;
    }
    ld_state next = after_character(endings, a, SOME_WIDE_CHARACTER);
    bool meet = next != LD_DEAD && next == after_character(endings, b, SOME_WIDE_CHARACTER);
    for (size_t i = 0; i < LD_WIDE_SPACE_RANGES; i++) {
        for (uint32_t space = ld_wide_spaces[i][0]; meet && space <= ld_wide_spaces[i][1];
             space++) {
            meet = after_character(endings, a, space) == after_character(endings, b, space);
        }
    }
    return meet;
}
