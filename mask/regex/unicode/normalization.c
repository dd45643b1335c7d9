/* Marks must be in the order of their classes, and each joins the letter before it if it can. A
 * mark is kept from its letter by one of the same class between them.
 *
 * A new mark also gets past those of a higher class that the letter holds. So "é" and a dot below
 * are taken apart, into "e", the dot and the accent, and then joined as "ẹ" and the accent. */
#include "mask/regex/unicode/normalization.h"

#include <stdlib.h>
#include <string.h>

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

uint32_t ld_unicode_combining_class(uint32_t character) {
    return facts_of(character).combining_class;
}

/* What NFC makes of the two, or 0. */
static uint32_t composite_of(uint32_t letter, uint32_t mark) {
    size_t count = facts_of(mark).is_second ? ld_unicode_composition_count : 0;
    for (size_t i = 0; i < count; i++) {
        if (ld_unicode_compositions[i].first == letter &&
            ld_unicode_compositions[i].second == mark) {
            return ld_unicode_compositions[i].character;
        }
    }
    return 0;
}

/* A letter and its marks. Only at the start of a text may the letter be a mark too. */
struct cluster {
    uint32_t *characters;
    size_t count;
};

/* Puts a mark before the last ones, as far as their class is `least_passed` or more. */
static void insert(struct cluster *cluster, uint32_t mark, uint32_t least_passed) {
    size_t at = cluster->count++;
    for (; at > 0 && ld_unicode_combining_class(cluster->characters[at - 1]) >= least_passed;
         at--) {
        cluster->characters[at] = cluster->characters[at - 1];
    }
    cluster->characters[at] = mark;
}

static void part_marks_above(struct cluster *cluster, uint32_t class) {
    struct ld_unicode_composition parts = facts_of(cluster->characters[0]);
    for (; parts.first != 0 && ld_unicode_combining_class(parts.second) > class;
         parts = facts_of(parts.first)) {
        cluster->characters[0] = parts.first;
        insert(cluster, parts.second, ld_unicode_combining_class(parts.second));
    }
}

static void join_marks(struct cluster *cluster) {
    uint32_t *characters = cluster->characters;
    size_t kept = 1;
    for (size_t i = 1; i < cluster->count; i++) {
        bool is_blocked = kept > 1 && ld_unicode_combining_class(characters[kept - 1]) >=
                                          ld_unicode_combining_class(characters[i]);
        uint32_t composite = is_blocked ? 0 : composite_of(characters[0], characters[i]);
        if (composite != 0) {
            characters[0] = composite;
        } else {
            characters[kept++] = characters[i];
        }
    }
    cluster->count = kept;
}

size_t ld_unicode_append(uint32_t *characters, size_t count, uint32_t character) {
    struct ld_unicode_composition facts = facts_of(character);
    if (count == 0 || (facts.combining_class == 0 && !facts.is_second)) {
        characters[count] = character;
        return count + 1;
    }
    size_t start = count - 1;
    while (start > 0 && ld_unicode_combining_class(characters[start]) != 0) {
        start--;
    }
    struct cluster cluster = {characters + start, count - start};
    if (facts.combining_class == 0) {
        cluster.characters[cluster.count++] = character;
    } else {
        part_marks_above(&cluster, facts.combining_class);
        insert(&cluster, character, facts.combining_class + 1U);
    }
    join_marks(&cluster);
    return start + cluster.count;
}

bool ld_unicode_is_normalized(const uint32_t *characters, size_t count) {
    uint32_t normalized[LD_LONGEST_NORMALIZED + LD_MOST_NORMALIZED_GROWTH];
    for (size_t i = 0; i < count; i++) {
        if (ld_unicode_append(normalized, i, characters[i]) != i + 1 ||
            normalized[i] != characters[i]) {
            return false;
        }
    }
    return memcmp(normalized, characters, count * sizeof *characters) == 0;
}
