#include "cli/catalog/names.h"

#include <ctype.h>

#include "cli/catalog/numbers.h"

static bool is_in_word(uint8_t byte) {
    return isalnum(byte) || !isascii(byte);
}

/* Takes the name's next letter or digit, in lower case; or 0 at its end. */
static int take_letter(struct ld_bytes *name) {
    while (name->size > 0) {
        uint8_t byte = *name->data++;
        name->size--;
        if (is_in_word(byte)) {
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

bool ld_names_id(struct ld_bytes name) {
    return is_among(name, (const char *[]){"id", "item_id", "item", NULL});
}

bool ld_names_id_if_first(struct ld_bytes name) {
    const uint8_t *end = name.data + name.size;
    bool ends_in_id = name.size > 2 && tolower(end[-2]) == 'i' && tolower(end[-1]) == 'd' &&
                      (!is_in_word(end[-3]) || (islower(end[-3]) && end[-2] == 'I'));
    return ends_in_id ? !ld_names_tuple(name)
                      : is_among(name, (const char *[]){"sku", "asin", NULL});
}

bool ld_names_tuple(struct ld_bytes name) {
    static const char *const usual[] = {"tokens",       "token_ids", "codes", "semantic_id",
                                        "semantic_ids", "sid",       "sids",  NULL};
    return is_among(name, usual);
}

bool ld_names_no_item(struct ld_bytes name) {
    static const char *const usual[] = {"total", "totals", "grand total", "null",
                                        "none",  "nan",    "n/a",         NULL};
    return is_among(name, usual) || ld_bytes_is(name, "\\N");
}

bool ld_names_level(struct ld_bytes name, struct ld_level_column *level) {
    size_t size = name.size;
    while (size > 0 && isdigit(name.data[size - 1])) {
        size--;
    }
    int64_t number;
    if (ld_read_integer((struct ld_bytes){name.data + size, name.size - size}, &number)) {
        *level = (struct ld_level_column){{name.data, size}, false, (size_t)number};
        return true;
    }
    if (size == 0 || !isalpha(name.data[size - 1]) ||
        (size > 1 && is_in_word(name.data[size - 2]))) {
        return false;
    }
    *level = (struct ld_level_column){
        {name.data, size - 1}, true, (size_t)(tolower(name.data[size - 1]) - 'a')};
    return true;
}
