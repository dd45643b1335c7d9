/* Any file, in any of the three formats, gives a sound vocabulary or a one-line message. What
 * follows a form feed and "config" serves as all three config files. */
#include <stdlib.h>

#include "mask/vocabulary/vocabulary.h"
#include "tests/mask/fuzz/message.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static bool is_sound(const struct ld_vocabulary *vocabulary) {
    struct ld_token_list ends = ld_vocabulary_end_tokens(vocabulary);
    bool sound = ld_vocabulary_size(vocabulary) > 0;
    for (size_t i = 0; i < ends.count; i++) {
        sound &= ld_vocabulary_kind(vocabulary, ends.ids[i]) == LD_TOKEN_SPECIAL;
    }
    for (uint32_t id = 0; id < ld_vocabulary_size(vocabulary); id++) {
        bool is_padding = ld_vocabulary_kind(vocabulary, id) == LD_TOKEN_PADDING;
        sound &= ld_vocabulary_piece(vocabulary, id).size <= (is_padding ? 0 : LD_MAX_PIECE_SIZE);
    }
    return sound;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    struct ld_error error = {0};
    struct ld_bytes file = {data, size};
    struct ld_bytes config = {0};
    struct ld_bytes divider = ld_bytes_of("\fconfig");
    const uint8_t *end = memmem(data, size, divider.data, divider.size);
    if (end != NULL) {
        file.size = (size_t)(end - data);
        config = (struct ld_bytes){end + divider.size, size - file.size - divider.size};
    }
    struct ld_vocabulary_options options = {.config_files = {config, config, config}};
    struct ld_vocabulary *vocabulary = ld_vocabulary_parse(file, &options, &error);
    if (vocabulary != NULL ? !is_sound(vocabulary) : !is_one_line(error.message)) {
        abort();
    }
    ld_vocabulary_release(vocabulary);
    return 0;
}
