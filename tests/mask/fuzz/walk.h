/* A step of a fuzzer's walk, which aborts at a dead end. */
#pragma once

#include <stdlib.h>

#include "base/bitset.h"
#include "mask/recogniser.h"

/* Takes the first byte that is accepted, counting from `first`. */
static inline ld_state take_any(struct ld_recogniser *recogniser, ld_state state, uint8_t first) {
    struct ld_byte_set promised = ld_recogniser_next_bytes(recogniser, state);
    for (unsigned i = 0; i < 256; i++) {
        uint8_t byte = (uint8_t)(first + i);
        ld_state next = recogniser->type->step(recogniser, state, byte);
        if (next != LD_DEAD) {
            if (!ld_bitset_has(promised.bits, byte) && ld_meter_ok(recogniser->meter)) {
                abort();
            }
            return next;
        }
    }
    if (!recogniser->type->is_match(recogniser, state) && ld_meter_ok(recogniser->meter)) {
        abort();
    }
    return LD_DEAD;
}
