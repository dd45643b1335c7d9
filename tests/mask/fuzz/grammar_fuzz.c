/* Any text is refused with a message, or is a grammar in which a walk meets no dead end. */
#include <stdlib.h>

#include "base/bitset.h"
#include "mask/grammar/recogniser.h"
#include "tests/mask/fuzz/message.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

enum {
    STEPS = 24
};

/* Takes the first byte that is accepted, counting from `first`. */
static ld_state take_any(struct ld_recogniser *grammar, ld_state state, uint8_t first) {
    struct ld_byte_set promised = ld_recogniser_next_bytes(grammar, state);
    for (unsigned i = 0; i < 256; i++) {
        uint8_t byte = (uint8_t)(first + i);
        ld_state next = grammar->type->step(grammar, state, byte);
        if (next != LD_DEAD) {
            if (!ld_bitset_has(promised.bits, byte) && ld_meter_ok(grammar->meter)) {
                abort();
            }
            return next;
        }
    }
    if (!grammar->type->is_match(grammar, state) && ld_meter_ok(grammar->meter)) {
        abort();
    }
    return LD_DEAD;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    struct ld_meter meter = {"fuzzing", .work_limit = 300000, .memory_limit = 16 << 20};
    struct ld_recogniser *grammar =
        ld_grammar_recogniser_new((struct ld_bytes){data, size}, &meter);
    if (grammar == NULL) {
        if (!is_one_line(meter.error.message)) {
            abort();
        }
        return 0;
    }
    ld_state state = grammar->start;
    for (size_t i = 0; i < STEPS && state != LD_DEAD; i++) {
        state = take_any(grammar, state, data[size - 1 - i % size]);
    }
    ld_recogniser_free(grammar);
    return 0;
}
