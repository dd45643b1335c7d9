/* Any text gives a tree whose strings are UTF-8, or an error that says where. */
#include <stdlib.h>

#include "base/json.h"
#include "base/utf8.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static bool is_utf8(struct ld_bytes text) {
    return ld_utf8_valid_prefix(text) == text.size;
}

static bool is_sound(const struct ld_json *value) {
    bool sound = value->type != LD_JSON_STRING || is_utf8(ld_json_text(value));
    for (size_t i = 0; value->type == LD_JSON_ARRAY && i < value->count; i++) {
        sound &= is_sound(&value->items[i]);
    }
    for (size_t i = 0; value->type == LD_JSON_OBJECT && i < value->count; i++) {
        sound &= is_utf8(value->members[i].key) && is_sound(&value->members[i].value);
    }
    return sound;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    struct ld_arena arena = {0};
    struct ld_error error = {0};
    const struct ld_json *root = ld_json_parse((struct ld_bytes){data, size}, &arena, &error);
    if (root != NULL ? !is_sound(root) : strstr(error.message, ", column ") == NULL) {
        abort();
    }
    ld_arena_free(&arena);
    return 0;
}
