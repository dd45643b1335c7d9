/* Counts what a host name or an address takes once its labels are in Punycode. A label may have 63
 * octets, a name 253, and an address 254. "bücher.de" takes 16, as xn--bcher-kva.de does.
 *
 * Punycode's size depends on where ASCII characters stand, but not on which they are. So those are
 * kept as zeros, and all ASCII texts with the same lengths have one count. */
#pragma once

#include "mask/regex/unicode/normalization.h"

#define LD_LABEL_OCTETS 63

/* The members of classes, for patterns. */
#define LD_WIDE_DOTS "\\u3002\\uFF0E\\uFF61"
#define LD_ACCENTS "\\u0300-\\u036F"

/* A short label has no accent or character past U+FFFF, and is sure to fit. It has up to
 * LD_SHORT_LABEL characters, or a head of ASCII and then a tail, with at most 6 digits for each. */
#define LD_SHORT_LABEL 10
#define LD_SHORT_HEAD 22
#define LD_SHORT_TAIL 6

enum ld_name_part {
    LD_IN_DISPLAY_NAME, /* ends with "<", and is not counted */
    LD_IN_LOCAL_PART,   /* ends with "@" */
    LD_IN_LABEL,        /* ends with a dot */
};

/* Two are equal if their first ld_octets_key_size bytes are. */
struct ld_octets {
    uint8_t part; /* the open one; an ld_name_part */
    /* For that part and all after it: in Punycode, and in UTF-8. */
    uint8_t octets_left;
    uint8_t bytes_left;
    /* Its labels are made small and normalized first, and it must fit in UTF-8 too. */
    bool is_address;

    /* Of the open part. */
    uint8_t octets;
    uint8_t bytes;   /* as it is written or once it is normalized, whichever is more */
    uint8_t written; /* bytes */
    uint8_t length;  /* in characters, as it is written */
    bool has_wide;
    bool has_rare;  /* an accent, or a character past U+FFFF */
    bool is_unsure; /* an accent may have joined one of the zeros */
    uint8_t count;  /* in `label`, which is empty for the other parts */
    uint32_t label[LD_LABEL_OCTETS + LD_MOST_NORMALIZED_GROWTH];
};

/* A name starts with a label, and an address with one of the other parts. */
struct ld_octets ld_octets_start(enum ld_name_part part);

size_t ld_octets_key_size(const struct ld_octets *octets);

/* Whether the character is one of ".@<>" or a wide dot, which alone may end a part. */
bool ld_octets_is_separator(uint32_t character);

/* False if the text no longer fits, and the count is then of no more use. */
bool ld_octets_add(struct ld_octets *octets, uint32_t character);

/* Whether the text would fit with that many more ASCII characters, at least one, in its part. */
bool ld_octets_take_ascii(const struct ld_octets *octets, uint32_t count);

/* How many octets the open part may yet grow by. */
int ld_octets_free(const struct ld_octets *octets);

/* How many more characters are sure to fit if no part has a rare one, and each label is ASCII or
 * short. It is negative if those so far are too many. */
int ld_octets_sure_room(const struct ld_octets *octets);

/* True only if no greater character takes less room than this one, separators aside. */
bool ld_octets_grows_from(const struct ld_octets *octets, uint32_t character);
