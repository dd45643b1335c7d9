/* What the readers share, and the names of what people get in place of a tokenizer file. */
#include "mask/vocabulary/reading.h"

#include <ctype.h>
#include <malloc.h>

#include "base/utf8.h"

struct ld_tokenizer_reading ld_reading_start(struct ld_error *error) {
    return (struct ld_tokenizer_reading){.arena.limit = 4 * LD_MAX_TOKENIZER_FILE_SIZE,
                                         .error = error};
}

struct ld_vocabulary *ld_reading_finish(struct ld_tokenizer_reading *reading, bool succeeded,
                                        const struct ld_vocabulary_options *options) {
    ld_arena_free(&reading->arena);
    struct ld_vocabulary *vocabulary =
        succeeded ? ld_vocabulary_from_listing(&reading->listing, options, reading->error) : NULL;
    ld_listing_free(&reading->listing);
    /* Reading takes over ten times the memory that stays, and malloc would keep it all. */
    malloc_trim(0);
    return vocabulary;
}

struct ld_bytes ld_skip_leading_space(struct ld_bytes file) {
    struct ld_bytes text = ld_utf8_skip_mark(file);
    while (text.size > 0 && isspace(text.data[0])) {
        text = (struct ld_bytes){text.data + 1, text.size - 1};
    }
    return text;
}

static const char *find_mistake(struct ld_bytes file) {
    static const char not_utf8[] = "is UTF-16 or UTF-32 text; save it as UTF-8";
    static const char *const signatures[][2] = {
        {"version https://git-lfs", "is a Git LFS pointer; fetch the real one with git lfs pull"},
        {"<", "is an HTML or XML page; download the raw file instead"},
        {"\xFF\xFE", not_utf8},
        {"\xFE\xFF", not_utf8},
        {"\x1F\x8B", "is compressed with gzip; unpack it first"},
        {"PK\x03\x04", "is a zip archive; unpack it first"},
        {"GGUF\x03", "is a GGUF model; use the tokenizer file that it was converted from"},
    };
    struct ld_bytes text = ld_skip_leading_space(file);
    if (text.size == 0) {
        return "is empty";
    }
    for (size_t i = 0; i < LD_COUNT_OF(signatures); i++) {
        size_t size = strlen(signatures[i][0]);
        if (text.size >= size && memcmp(text.data, signatures[i][0], size) == 0) {
            return signatures[i][1];
        }
    }
    bool is_wide = file.size >= 4 && (file.data[0] == 0) != (file.data[1] == 0) &&
                   (file.data[2] == 0) != (file.data[3] == 0);
    return is_wide ? not_utf8 : NULL;
}

bool ld_check_text_file(struct ld_tokenizer_reading *reading, struct ld_bytes file) {
    if (file.size > LD_MAX_TOKENIZER_FILE_SIZE) {
        return LD_FAIL(reading->error, LD_LIMIT_EXCEEDED, "the file is over the limit of %zu MiB",
                       LD_MAX_TOKENIZER_FILE_SIZE >> 20);
    }
    const char *mistake = find_mistake(file);
    return mistake == NULL || LD_FAIL(reading->error, LD_INVALID_ARGUMENT, "the file %s", mistake);
}

const struct ld_json *ld_read_object(struct ld_tokenizer_reading *reading, struct ld_bytes file) {
    if (!ld_check_text_file(reading, file)) {
        return NULL;
    }
    const struct ld_json *root = ld_json_parse(file, &reading->arena, reading->error);
    if (root != NULL && root->type != LD_JSON_OBJECT) {
        ld_error_set(reading->error, LD_INVALID_ARGUMENT, "the file must hold a JSON object");
        return NULL;
    }
    return root;
}

/* Overwrites such a word with an object, which no field that is read takes in place of a number. */
static void hide_non_finite(uint8_t *text, size_t size) {
    static const char *const words[] = {"NaN", "Infinity", "-Infinity"};
    for (size_t i = 0; i < LD_COUNT_OF(words); i++) {
        if (size >= strlen(words[i]) && memcmp(text, words[i], strlen(words[i])) == 0) {
            memset(text, ' ', strlen(words[i]));
            text[0] = '{';
            text[1] = '}';
        }
    }
}

const struct ld_json *ld_read_config_object(struct ld_tokenizer_reading *reading,
                                            struct ld_bytes file) {
    if (!ld_check_text_file(reading, file)) {
        return NULL;
    }
    uint8_t *text = ld_arena_copy(&reading->arena, file.data, file.size, 1);
    if (text == NULL) {
        ld_out_of_memory(reading->error);
        return NULL;
    }
    bool in_string = false;
    for (size_t i = 0; i < file.size; i += in_string && text[i] == '\\' ? 2 : 1) {
        in_string ^= text[i] == '"';
        if (!in_string) {
            hide_non_finite(text + i, file.size - i);
        }
    }
    return ld_read_object(reading, (struct ld_bytes){text, file.size});
}
