/* Any text is refused with a message, or is a grammar in which a walk meets no dead end. */
#pragma once

#include <stdlib.h>

#include "mask/grammar/recogniser.h"
#include "tests/mask/fuzz/message.h"
#include "tests/mask/fuzz/walk.h"

enum {
    STEPS = 24
};

static inline int walk_grammar(ld_front_end *parse, const uint8_t *data, size_t size) {
    struct ld_meter meter = {"fuzzing", .work_limit = 300000, .memory_limit = 16 << 20};
    struct ld_recogniser *grammar =
        ld_grammar_recogniser_new(parse, (struct ld_bytes){data, size}, NULL, &meter);
    if (grammar == NULL) {
        if (!is_one_line(meter.error.message)) {
            abort();
        }
        return 0;
    }
    bool may_want_token = grammar->type->step_special != NULL; /* and there is no vocabulary */
    ld_state state = grammar->start;
    for (size_t i = 0; i < STEPS && state != LD_DEAD && !may_want_token; i++) {
        state = take_any(grammar, state, data[size - 1 - i % size]);
    }
    ld_recogniser_free(grammar);
    return 0;
}
