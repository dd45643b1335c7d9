/* Marks must be in the order of their classes, and none may join the letter before it. A mark is
 * kept from its letter by one of the same class between them. */
#include "mask/regex/unicode/normalization.h"

#include <stdlib.h>

#include "mask/regex/unicode/tables.h"

static int compare_characters(const void *character, const void *entry) {
    uint32_t a = *(const uint32_t *)character;
    uint32_t b = ((const struct ld_unicode_composition *)entry)->character;
    return (a > b) - (a < b);
}

static struct ld_unicode_composition facts_of(uint32_t character) {
    const struct ld_unicode_composition *found =
        bsearch(&character, ld_unicode_compositions, ld_unicode_composition_count, sizeof *found,
                compare_characters);
    return found != NULL ? *found : (struct ld_unicode_composition){.character = character};
}

/* A mark also gets past one of a higher class that the letter holds: a dot below joins the "e" of
 * "é". */
static bool joins(uint32_t letter, struct ld_unicode_composition mark) {
    for (size_t i = 0; i < ld_unicode_composition_count; i++) {
        if (ld_unicode_compositions[i].first == letter &&
            ld_unicode_compositions[i].second == mark.character) {
            return true;
        }
    }
    struct ld_unicode_composition parts = facts_of(letter);
    return parts.first != 0 && mark.combining_class != 0 &&
           facts_of(parts.second).combining_class > mark.combining_class &&
           joins(parts.first, mark);
}

bool ld_unicode_is_normalized(const uint32_t *characters, size_t count) {
    uint32_t letter = 0;
    uint8_t last_class = 0;
    for (size_t i = 0; i < count; i++) {
        struct ld_unicode_composition next = facts_of(characters[i]);
        bool is_out_of_order = next.combining_class != 0 && next.combining_class < last_class;
        bool is_blocked = last_class != 0 && last_class >= next.combining_class;
        if (is_out_of_order ||
            (next.is_second && !is_blocked && letter != 0 && joins(letter, next))) {
            return false;
        }
        last_class = next.combining_class;
        letter = last_class == 0 ? characters[i] : letter;
    }
    return true;
}
