/* Any text is refused with a message, or is a structural tag in which a walk meets no dead end. */
#include "mask/compose/compose.h"
#include "tests/mask/fuzz/message.h"
#include "tests/mask/fuzz/walk.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

enum {
    STEPS = 120
};

/* Without a vocabulary, no text has a token's id. */
static bool may_need_ids(const uint8_t *data, size_t size) {
    for (size_t i = 0; i + 5 <= size; i++) {
        if (memcmp(data + i, "token", 5) == 0 || data[i] == '\\') {
            return true;
        }
    }
    return false;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    struct ld_meter meter = {"fuzzing", .work_limit = 300000, .memory_limit = 16 << 20};
    struct ld_constraint_source source = {
        .language = {LD_LANGUAGE_STRUCTURAL_TAG, .text = {data, size}}};
    struct ld_recogniser *tag = ld_source_compile(&source, NULL, &meter);
    if (tag == NULL) {
        if (!is_one_line(meter.error.message)) {
            abort();
        }
        return 0;
    }
    ld_state state = may_need_ids(data, size) ? LD_DEAD : tag->start;
    for (size_t i = 0; i < STEPS && state != LD_DEAD; i++) {
        state = take_any(tag, state, data[size - 1 - i % size]);
    }
    ld_recogniser_free(tag);
    return 0;
}
