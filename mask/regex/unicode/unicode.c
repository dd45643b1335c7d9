#include "mask/regex/unicode/unicode.h"

#include <stdio.h>

#include "mask/regex/node.h"
#include "mask/regex/unicode/tables.h"

#define NAME_SIZE 80

/* What a name may start with, and what the tables have in its place. */
static const struct {
    const char *written;
    const char *stored;
} prefixes[] = {
    {"", ""},
    {"", "gc="},
    {"", "sc="},
    {"is", ""},
    {"is", "gc="},
    {"is", "sc="},
    {"script=", "sc="},
    {"scriptextensions=", "scx="},
    {"generalcategory=", "gc="},
};

static bool simplify(struct ld_bytes name, char simple[NAME_SIZE]) {
    size_t size = 0;
    for (size_t i = 0; i < name.size; i++) {
        uint8_t byte = name.data[i];
        if (byte == '\0' || size == NAME_SIZE - 1) {
            return false;
        }
        if (strchr(" _-", byte) == NULL) {
            simple[size++] = (char)(byte >= 'A' && byte <= 'Z' ? byte - 'A' + 'a' : byte);
        }
    }
    simple[size] = '\0';
    return true;
}

static int compare_property(const void *name, const void *property) {
    return strcmp(name, ((const struct ld_unicode_property *)property)->name);
}

bool ld_unicode_property(struct ld_pool *pool, struct ld_bytes name, ld_term *set) {
    char simple[NAME_SIZE];
    if (!simplify(name, simple)) {
        return false;
    }
    for (size_t i = 0; i < LD_COUNT_OF(prefixes); i++) {
        size_t skipped = strlen(prefixes[i].written);
        if (strncmp(simple, prefixes[i].written, skipped) != 0) {
            continue;
        }
        char stored[2 * NAME_SIZE];
        snprintf(stored, sizeof stored, "%s%s", prefixes[i].stored, simple + skipped);
        const struct ld_unicode_property *found =
            bsearch(stored, ld_unicode_properties, ld_unicode_property_count, sizeof *found,
                    compare_property);
        if (found != NULL) {
            *set = ld_term_set(pool, ld_unicode_ranges + found->start, found->count);
            return true;
        }
    }
    return false;
}

static size_t count_cases_below(uint32_t character) {
    size_t below = 0;
    for (size_t end = ld_unicode_case_count; below < end;) {
        size_t middle = (below + end) / 2;
        if (ld_unicode_cases[middle].character < character) {
            below = middle + 1;
        } else {
            end = middle;
        }
    }
    return below;
}

uint32_t ld_unicode_fold(uint32_t character) {
    size_t at = count_cases_below(character);
    bool has_case = at < ld_unicode_case_count && ld_unicode_cases[at].character == character;
    return has_case ? ld_unicode_cases[at].folded : character;
}

ld_term ld_unicode_ignore_case(struct ld_pool *pool, ld_term set, uint32_t last) {
    const struct ld_term_node *node = ld_node_of(pool, set);
    for (uint32_t i = 0; i < node->set.count; i++) {
        struct ld_range range = node->set.ranges[i];
        ld_set_gather(pool, range);
        size_t end = count_cases_below((uint32_t)ld_lesser(range.last, last) + 1);
        for (size_t start = count_cases_below(range.first); start < end; start++) {
            for (size_t at = ld_unicode_cases[start].next; at != start;
                 at = ld_unicode_cases[at].next) {
                uint32_t other = ld_unicode_cases[at].character;
                if (other <= last) {
                    ld_set_gather(pool, (struct ld_range){other, other});
                }
            }
        }
    }
    return ld_set_gathered(pool);
}
