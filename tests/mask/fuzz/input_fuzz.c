/* The first line is a grammar in Lark, and the rest starts a call's input, in each style. Its bytes
 * that are refused are skipped, and where it runs out, a walk goes on without a dead end. */
#include <stdlib.h>

#include "mask/arguments/input.h"
#include "mask/grammar/recogniser.h"
#include "mask/lark/lark.h"
#include "tests/mask/fuzz/message.h"
#include "tests/mask/fuzz/walk.h"

enum {
    STEPS = 24
};

static void walk_input(struct ld_bytes lark, struct ld_bytes text, enum ld_argument_style style) {
    struct ld_meter meter = {"fuzzing", .work_limit = 300000, .memory_limit = 16 << 20};
    struct ld_recogniser *input = ld_input_recogniser_new(
        ld_grammar_recogniser_new(ld_lark_parse, lark, NULL, &meter), style);
    if (input == NULL) {
        if (!is_one_line(meter.error.message)) {
            abort();
        }
        return;
    }
    const char *before = style == LD_ARGUMENTS_JSON ? "{\"input\":\"" : "<parameter=input>\n";
    ld_state state = ld_recogniser_read(input, input->start, ld_bytes_of(before));
    for (size_t i = 0; i < text.size; i++) {
        ld_state next = ld_recogniser_read(input, state, (struct ld_bytes){text.data + i, 1});
        state = next == LD_DEAD ? state : next;
    }
    for (size_t i = 0; i < STEPS && text.size > 0 && state != LD_DEAD; i++) {
        state = take_any(input, state, text.data[i % text.size]);
    }
    ld_recogniser_free(input);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    const uint8_t *end = size == 0 ? NULL : memchr(data, '\n', size - 1);
    if (end != NULL) {
        struct ld_bytes lark = {data, (size_t)(end - data)};
        struct ld_bytes text = {end + 1, size - lark.size - 1};
        walk_input(lark, text, LD_ARGUMENTS_JSON);
        walk_input(lark, text, LD_ARGUMENTS_QWEN_XML);
    }
    return 0;
}
