#include "cli/catalog/import.h"

#include <ctype.h>

/* Above this, a number that has been through floating point may have lost digits. */
#define MOST_EXACT_REAL (INT64_C(1) << 53)

/* Three zeros are left out, since 12.000 may be twelve thousand. */
static bool is_empty_fraction(struct ld_bytes text) {
    size_t zeros = 0;
    while (1 + zeros < text.size && text.data[1 + zeros] == '0') {
        zeros++;
    }
    return text.data[0] == '.' && 1 + zeros == text.size && zeros != 3;
}

bool ld_read_integer(struct ld_bytes text, int64_t *number) {
    int sign = text.size > 0 && text.data[0] == '-' ? -1 : 1;
    size_t start = sign < 0;
    size_t end = start;
    for (*number = 0; end < text.size && isdigit(text.data[end]); end++) {
        if (__builtin_mul_overflow(*number, 10, number) ||
            __builtin_add_overflow(*number, sign * (text.data[end] - '0'), number)) {
            return false;
        }
    }
    return end > start &&
           (end == text.size ||
            (-MOST_EXACT_REAL < *number && *number < MOST_EXACT_REAL &&
             is_empty_fraction((struct ld_bytes){text.data + end, text.size - end})));
}

bool ld_import_id(struct ld_import *import, struct ld_bytes text, int64_t *id) {
    return ld_read_integer(text, id) ||
           LD_FAIL(import->error, LD_INVALID_ARGUMENT,
                   "the id is %s; an id is a whole number of at most 64 bits, in plain digits",
                   ld_quote(text).text);
}

bool ld_import_token(struct ld_import *import, struct ld_bytes text) {
    int64_t token;
    if (!ld_read_integer(text, &token) || token < 0 || token >= LD_MAX_VOCABULARY_SIZE) {
        return LD_FAIL(import->error, LD_INVALID_ARGUMENT,
                       "a token is %s; a token is a whole number from 0 to %u, in plain digits",
                       ld_quote(text).text, LD_MAX_VOCABULARY_SIZE - 1);
    }
    if (import->tuple.count == LD_MAX_TUPLE_LENGTH) {
        return LD_FAIL(import->error, LD_LIMIT_EXCEEDED, "the item has more than %d tokens",
                       LD_MAX_TUPLE_LENGTH);
    }
    return LD_ARRAY_PUSH(&import->tuple, (uint32_t)token) || ld_out_of_memory(import->error);
}

bool ld_import_item(struct ld_import *import, int64_t id) {
    struct ld_token_list tuple = {import->tuple.items, import->tuple.count};
    import->tuple.count = 0;
    return ld_catalog_builder_add(&import->builder,
                                  import->numbers_items ? (int64_t)import->builder.ids.count : id,
                                  tuple, import->error);
}

/* Takes the name's next letter or digit, in lower case; or 0 at its end. */
static int take_letter(struct ld_bytes *name) {
    while (name->size > 0) {
        uint8_t byte = *name->data++;
        name->size--;
        if (isalnum(byte) || !isascii(byte)) {
            return tolower(byte);
        }
    }
    return 0;
}

bool ld_names_match(struct ld_bytes a, struct ld_bytes b) {
    int letter;
    while ((letter = take_letter(&a)) == take_letter(&b)) {
        if (letter == 0) {
            return true;
        }
    }
    return false;
}

static bool is_among(struct ld_bytes name, const char *const *names) {
    while (*names != NULL && !ld_names_match(name, ld_bytes_of(*names))) {
        names++;
    }
    return *names != NULL;
}

bool ld_import_names_id(const struct ld_import *import, struct ld_bytes name) {
    static const char *const usual[] = {"id", "item_id", "item", NULL};
    return is_among(name, import->id_field == NULL ? usual : (const char *[]){import->id_field, 0});
}

bool ld_names_tuple(struct ld_bytes name) {
    static const char *const usual[] = {"tokens", "token_ids", "codes", "semantic_id", "sid", NULL};
    return is_among(name, usual);
}
