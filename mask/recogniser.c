#include "mask/recogniser.h"

#include "base/array.h"

struct ld_byte_set ld_recogniser_next_bytes(struct ld_recogniser *recogniser, ld_state state) {
    struct ld_byte_set bytes = {0};
    if (recogniser->type->next_bytes == NULL) {
        memset(&bytes, 0xFF, sizeof bytes);
    } else {
        recogniser->type->next_bytes(recogniser, state, &bytes);
    }
    return bytes;
}

struct ld_token_list ld_recogniser_next_specials(struct ld_recogniser *recogniser, ld_state state,
                                                 struct ld_token_list all) {
    const struct ld_recogniser_type *type = recogniser->type;
    if (type->step_special == NULL) {
        return (struct ld_token_list){0};
    }
    return type->next_specials == NULL ? all : type->next_specials(recogniser, state, all);
}

static bool takes_whole_token(struct ld_recogniser *recogniser, ld_state state,
                              struct ld_token_list all) {
    const struct ld_recogniser_type *type = recogniser->type;
    if (type->add_whole_tokens != NULL && type->add_whole_tokens(recogniser, state, NULL)) {
        return true;
    }
    struct ld_token_list tokens = ld_recogniser_next_specials(recogniser, state, all);
    for (size_t i = 0; i < tokens.count; i++) {
        if (recogniser->type->step_special(recogniser, state, tokens.ids[i]) != LD_DEAD) {
            return true;
        }
    }
    return false;
}

/* Steps by the one byte that can come next. LD_DEAD when there are several, or none. */
static ld_state step_only_byte(struct ld_recogniser *recogniser, ld_state state, uint8_t *byte) {
    struct ld_byte_set candidates = ld_recogniser_next_bytes(recogniser, state);
    ld_state only = LD_DEAD;
    for (uint32_t word = 0; word < LD_COUNT_OF(candidates.bits); word++) {
        for (uint32_t bits = candidates.bits[word]; bits != 0; bits &= bits - 1) {
            uint8_t candidate = (uint8_t)(word * 32 + (uint32_t)__builtin_ctz(bits));
            ld_state next = recogniser->type->step(recogniser, state, candidate);
            if (next != LD_DEAD && only != LD_DEAD) {
                return LD_DEAD;
            }
            if (next != LD_DEAD) {
                only = next;
                *byte = candidate;
            }
        }
    }
    return only;
}

size_t ld_recogniser_forced_text(struct ld_recogniser *recogniser, ld_state state,
                                 struct ld_token_list specials, uint8_t *text, size_t capacity) {
    size_t size = 0;
    while (size < capacity && state != LD_DEAD && ld_meter_work(recogniser->meter, 1) &&
           !recogniser->type->is_match(recogniser, state) &&
           !takes_whole_token(recogniser, state, specials)) {
        state = step_only_byte(recogniser, state, &text[size]);
        size += state != LD_DEAD;
    }
    return size;
}

void ld_recogniser_free(struct ld_recogniser *recogniser) {
    if (recogniser != NULL) {
        recogniser->type->free(recogniser);
    }
}
