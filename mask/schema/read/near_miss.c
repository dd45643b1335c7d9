/* Names are compared by their optimal string alignment distance: the fewest insertions, deletions,
 * changes and swaps of neighbours that turn one into the other. "requried" is 1 from "required". */
#include "mask/schema/read/near_miss.h"

#include "mask/schema/read/keywords.h"

enum {
    LONGEST_NAME = 32,
    FAR = 3,
    SHORTEST_WITH_A_SLIP = 4, /* or "note" would be a slip for "not" */
    SHORTEST_WITH_TWO_SLIPS = 10,
};

/* In lower case, and without punctuation. */
struct bare_name {
    uint8_t bytes[LONGEST_NAME];
    size_t size;
};

static bool strip(struct ld_bytes name, struct bare_name *bare) {
    bare->size = 0;
    for (size_t i = 0; i < name.size && name.size <= LONGEST_NAME; i++) {
        uint8_t byte = name.data[i];
        if (!ld_byte_is_among(byte, "$-_ :")) {
            bare->bytes[bare->size++] = byte >= 'A' && byte <= 'Z' ? byte + ('a' - 'A') : byte;
        }
    }
    return bare->size > 0;
}

static unsigned least(unsigned a, unsigned b) {
    return a < b ? a : b;
}

static unsigned edits_between(const struct bare_name *a, const struct bare_name *b) {
    unsigned edits[LONGEST_NAME + 1][LONGEST_NAME + 1]; /* between starts of those sizes */
    for (unsigned i = 0; i <= a->size; i++) {
        for (unsigned j = 0; j <= b->size; j++) {
            if (i == 0 || j == 0) {
                edits[i][j] = i + j;
                continue;
            }
            unsigned changed = edits[i - 1][j - 1] + (a->bytes[i - 1] != b->bytes[j - 1]);
            edits[i][j] = least(changed, 1 + least(edits[i - 1][j], edits[i][j - 1]));
            if (i > 1 && j > 1 && a->bytes[i - 1] == b->bytes[j - 2] &&
                a->bytes[i - 2] == b->bytes[j - 1]) {
                edits[i][j] = least(edits[i][j], edits[i - 2][j - 2] + 1);
            }
        }
    }
    return edits[a->size][b->size];
}

/* FAR for more slips than a name of that size can bear. */
static unsigned distance(struct ld_bytes written, struct ld_bytes meant) {
    struct bare_name a;
    struct bare_name b;
    if (!strip(written, &a) || !strip(meant, &b) || a.size >= b.size + FAR ||
        b.size >= a.size + FAR) {
        return FAR;
    }
    unsigned most = b.size >= SHORTEST_WITH_TWO_SLIPS ? 2 : b.size >= SHORTEST_WITH_A_SLIP;
    unsigned edits = edits_between(&a, &b);
    return edits <= most ? edits : FAR;
}

bool ld_is_near_miss(struct ld_bytes written, struct ld_bytes meant) {
    return distance(written, meant) < FAR;
}

struct guess {
    const char *name;
    unsigned distance;
};

static void consider(struct guess *best, struct ld_bytes written, const char *name) {
    unsigned found = distance(written, ld_bytes_of(name));
    *best = found < best->distance ? (struct guess){name, found} : *best;
}

const char *ld_keyword_meant(const struct ld_json_member *member) {
    /* What other validators call them. The value's type tells these from annotations. */
    static const struct {
        const char *written;
        enum ld_json_type type;
        const char *meant;
    } synonyms[] = {
        {"min", LD_JSON_NUMBER, "minimum"},         {"max", LD_JSON_NUMBER, "maximum"},
        {"ge", LD_JSON_NUMBER, "minimum"},          {"le", LD_JSON_NUMBER, "maximum"},
        {"gt", LD_JSON_NUMBER, "exclusiveMinimum"}, {"lt", LD_JSON_NUMBER, "exclusiveMaximum"},
        {"regex", LD_JSON_STRING, "pattern"},       {"unique", LD_JSON_TRUE, "uniqueItems"},
        {"choices", LD_JSON_ARRAY, "enum"},         {"options", LD_JSON_ARRAY, "enum"},
        {"values", LD_JSON_ARRAY, "enum"},          {"fields", LD_JSON_OBJECT, "properties"},
        {"props", LD_JSON_OBJECT, "properties"},    {"property", LD_JSON_OBJECT, "properties"},
    };
    for (size_t i = 0; i < LD_COUNT_OF(synonyms); i++) {
        if (member->value.type == synonyms[i].type &&
            ld_bytes_is(member->key, synonyms[i].written)) {
            return synonyms[i].meant;
        }
    }
    struct guess best = {.distance = FAR};
    for (unsigned keyword = 0; keyword < LD_KEYWORDS; keyword++) {
        if ((LD_KEYWORD_BIT(keyword) & LD_KEYWORDS_THAT_ONLY_NAME) == 0) {
            consider(&best, member->key, ld_keyword_name(keyword));
        }
    }
    return best.name;
}

const char *ld_format_meant(struct ld_bytes name) {
    static const char *const synonyms[][2] = {
        {"url", "uri"},           {"guid", "uuid"},        {"timestamp", "date-time"},
        {"iso8601", "date-time"}, {"ip", "ipvanyaddress"}, {"byte", "base64"},
        {"domain", "hostname"},
    };
    for (size_t i = 0; i < LD_COUNT_OF(synonyms); i++) {
        if (distance(name, ld_bytes_of(synonyms[i][0])) == 0) {
            return synonyms[i][1];
        }
    }
    struct guess best = {.distance = FAR};
    for (size_t i = 0; ld_format_name(i) != NULL; i++) {
        consider(&best, name, ld_format_name(i));
    }
    return best.name;
}
