#include "mask/regex/octet_limit.h"

#include "mask/regex/syntax/rules.h"

static const char separators[] = ".@<>";

ld_term ld_term_octet_limit(struct ld_pool *pool, const struct ld_octets *octets) {
    struct ld_term_hash hash = ld_recipe_hash(
        pool,
        (struct ld_recipe){LD_KIND_OCTET_LIMIT,
                           .parts = {ld_pool_hash(pool, octets, ld_octets_key_size(octets))}});
    ld_term known = ld_pool_find(pool, hash);
    if (known != LD_TERM_EMPTY) {
        return known;
    }
    return ld_pool_add(pool, &(struct ld_term_node){
                                 .hash = hash,
                                 .kind = LD_KIND_OCTET_LIMIT,
                                 .octets = ld_pool_keep(pool, octets, 1, sizeof *octets),
                                 .first = LD_ALL_ASCII,
                                 .first_wide = true,
                                 .alphabet = LD_ALL_ASCII,
                                 .has_wide = true,
                                 .longest = LD_INFINITE_LENGTH,
                                 .nullable = octets->part == LD_IN_LABEL,
                                 .has_capture = true,
                                 .has_octet_limit = true,
                             });
}

ld_term ld_octet_limit_derive(struct ld_pool *pool, const struct ld_term_node *node,
                              uint32_t character, struct ld_alike *alike) {
    ld_ascii others = LD_ALL_ASCII;
    for (const char *separator = separators; *separator != '\0'; separator++) {
        others &= ~ld_ascii_of((uint8_t)*separator);
    }
    if (character >= LD_FIRST_WIDE) {
        alike->wide = (struct ld_range){character, character};
    } else {
        alike->ascii &= ld_octets_is_separator(character) ? ld_ascii_of(character) : others;
    }
    if (character == '>' && node->nullable) {
        return LD_TERM_EPSILON;
    }
    struct ld_octets octets = *node->octets;
    return ld_octets_add(&octets, character) ? ld_term_octet_limit(pool, &octets) : LD_TERM_EMPTY;
}

/* ---- A term's octet limits ---- */

static void gather_limits(const struct ld_pool *pool, const struct ld_term_node *node,
                          struct ld_octet_limits *limits) {
    if (node->kind == LD_KIND_OCTET_LIMIT) {
        bool is_new = limits->count < LD_COUNT_OF(limits->items);
        for (uint32_t i = 0; i < limits->count; i++) {
            is_new &=
                memcmp(&limits->items[i], node->octets, ld_octets_key_size(node->octets)) != 0;
        }
        if (is_new) {
            limits->items[limits->count++] = *node->octets;
        }
    } else if (node->has_octet_limit && node->kind == LD_KIND_NOT) {
        gather_limits(pool, ld_node_of(pool, node->inner), limits);
    } else {
        for (uint32_t i = 0; node->has_octet_limit && i < node->list.count; i++) {
            gather_limits(pool, ld_node_of(pool, node->list.items[i]), limits);
        }
    }
}

void ld_octet_limits_of(const struct ld_pool *pool, ld_term term, struct ld_octet_limits *limits) {
    limits->count = 0;
    gather_limits(pool, ld_node_of(pool, term), limits);
}

bool ld_octet_limits_add(struct ld_pool *pool, struct ld_octet_limits *limits, uint32_t character) {
    bool fits = true;
    for (uint32_t i = 0; i < limits->count && fits; i++) {
        fits = ld_meter_work(pool->meter, 1 + limits->items[i].count / 16U) &&
               ld_octets_add(&limits->items[i], character);
    }
    return fits;
}

/* ---- The regular terms ---- */

static ld_term up_to(struct ld_pool *pool, ld_term term, int most) {
    return most < 0 ? LD_TERM_EMPTY : ld_term_repeat(pool, term, 0, (uint32_t)most);
}

static ld_term ascii_rest(struct ld_pool *pool, const struct ld_octets *label) {
    int room = label->has_wide ? -1 : LD_LABEL_OCTETS - label->length;
    return up_to(pool, ld_rule(pool, "_ascii-in-label"), room);
}

static ld_term narrow_label(struct ld_pool *pool, const struct ld_octets *label) {
    if (label->has_rare) {
        return LD_TERM_EMPTY;
    }
    int head = 0;
    while (head < label->count && head < LD_SHORT_HEAD && label->label[head] == 0) {
        head++;
    }
    int longest = head + LD_SHORT_TAIL > LD_SHORT_LABEL ? head + LD_SHORT_TAIL : LD_SHORT_LABEL;
    ld_term common = ld_rule(pool, "_common-in-label");
    ld_term more_head = up_to(pool, ld_rule(pool, "_ascii-in-label"),
                              label->has_wide ? -1 : LD_SHORT_HEAD - label->length);
    ld_term forms[] = {ascii_rest(pool, label), up_to(pool, common, longest - label->length),
                       ld_term_concat(pool, more_head, up_to(pool, common, LD_SHORT_TAIL))};
    return ld_term_or_all(pool, forms, LD_COUNT_OF(forms));
}

static ld_term wide_label(struct ld_pool *pool, const struct ld_octets *label) {
    ld_term any = ld_term_repeat(pool, ld_rule(pool, "_in-label"), 0, LD_UNBOUNDED);
    ld_term wide = ld_term_concat(pool, ld_rule(pool, "_wide-in-label"), any);
    return label->has_wide ? any
                           : ld_term_concat(pool, ascii_rest(pool, label),
                                            ld_term_or(pool, LD_TERM_EPSILON, wide));
}

/* Each character takes at least an octet, unless normalizing joins it to another. */
static ld_term counted_label(struct ld_pool *pool, const struct ld_octets *label) {
    return up_to(pool, ld_rule(pool, "_in-label"), LD_LABEL_OCTETS - label->length);
}

typedef ld_term label_former(struct ld_pool *pool, const struct ld_octets *label);

static ld_term labels(struct ld_pool *pool, label_former *form, const struct ld_octets *first) {
    ld_term later = ld_term_concat(pool, ld_rule(pool, "_dot"), form(pool, &(struct ld_octets){0}));
    ld_term rest = ld_term_concat(pool, ld_term_repeat(pool, later, 0, LD_UNBOUNDED),
                                  ld_rule(pool, "_bracket"));
    return ld_term_concat(pool, form(pool, first), rest);
}

static ld_term narrow_form(struct ld_pool *pool, const struct ld_octets *octets) {
    if (octets->part == LD_IN_DISPLAY_NAME) {
        struct ld_octets address = ld_octets_start(LD_IN_LOCAL_PART);
        return ld_term_concat(pool, ld_rule(pool, "_display-name"), narrow_form(pool, &address));
    }
    ld_term parts = LD_TERM_EMPTY;
    if (octets->part == LD_IN_LABEL) {
        parts = labels(pool, narrow_label, octets);
    } else if (!octets->has_rare) {
        parts = ld_term_concat(pool, ld_rule(pool, "_common-local-part"),
                               labels(pool, narrow_label, &(struct ld_octets){0}));
    }
    return ld_term_and(pool, parts,
                       up_to(pool, LD_TERM_ANY_CHARACTER, ld_octets_sure_room(octets)));
}

static ld_term wide_form(struct ld_pool *pool, const struct ld_octets *octets) {
    if (octets->part == LD_IN_LABEL) {
        return labels(pool, wide_label, octets);
    }
    ld_term address = ld_term_concat(pool, ld_rule(pool, "_local-part"),
                                     labels(pool, wide_label, &(struct ld_octets){0}));
    return octets->part == LD_IN_LOCAL_PART
               ? address
               : ld_term_concat(pool, ld_rule(pool, "_display-name"), address);
}

/* For the narrow term's complements, which then have the names that are plainly too long. */
static ld_term counted_form(struct ld_pool *pool, const struct ld_octets *octets) {
    return octets->is_address ? wide_form(pool, octets) : labels(pool, counted_label, octets);
}

/* The narrow term has a wider form under a complement. The wide term has one form everywhere. */
static ld_term replaced(struct ld_pool *pool, ld_term term, bool is_negated, void *narrows) {
    struct ld_term_node *node = ld_node_of(pool, term);
    if (!node->has_octet_limit) {
        return term;
    }
    static ld_term (*const forms[])(struct ld_pool *, const struct ld_octets *) = {
        wide_form, narrow_form, counted_form};
    size_t form = *(bool *)narrows ? 1 + is_negated : 0;
    ld_term *known = &node->without_limits[form];
    if (*known == 0 && ld_meter_work(pool->meter, 1)) {
        ld_term result =
            node->kind == LD_KIND_OCTET_LIMIT
                ? forms[form](pool, node->octets)
                : ld_term_rebuild(pool, term, is_negated, (struct ld_rewriter){replaced, narrows});
        *known = ld_meter_ok(pool->meter) ? result + 1 : 0;
    }
    return ld_meter_ok(pool->meter) ? *known - 1 : LD_TERM_EMPTY;
}

bool ld_term_has_octet_limit(const struct ld_pool *pool, ld_term term) {
    return ld_node_of(pool, term)->has_octet_limit;
}

ld_term ld_term_narrow_limits(struct ld_pool *pool, ld_term term) {
    return replaced(pool, term, false, &(bool){true});
}

ld_term ld_term_widen_limits(struct ld_pool *pool, ld_term term) {
    return replaced(pool, term, false, &(bool){false});
}

/* ---- Rules ---- */

static ld_term start_at(struct ld_pool *pool, enum ld_name_part part) {
    struct ld_octets octets = ld_octets_start(part);
    return ld_term_octet_limit(pool, &octets);
}

static ld_term name_that_fits(struct ld_pool *pool) {
    return start_at(pool, LD_IN_LABEL);
}

static ld_term address_that_fits(struct ld_pool *pool) {
    return start_at(pool, LD_IN_LOCAL_PART);
}

static ld_term mailbox_that_fits(struct ld_pool *pool) {
    return start_at(pool, LD_IN_DISPLAY_NAME);
}

#define SEPARATORS ".@<>" LD_WIDE_DOTS
#define RARE LD_ACCENTS "\\u{10000}-\\u{10FFFF}"

const struct ld_format_rule ld_octet_limit_rules[] = {
    {"_dot", "[." LD_WIDE_DOTS "]"},
    {"_bracket", ">?"},
    {"_in-label", "[^" SEPARATORS "]"},
    {"_ascii-in-label", "[^" SEPARATORS "\\x80-\\u{10FFFF}]"},
    {"_wide-in-label", "[^" SEPARATORS "\\x00-\\x7F]"},
    {"_common-in-label", "[^" SEPARATORS RARE "]"},
    {"_display-name", "[^<]*<"},
    {"_local-part", "[^@]*@"},
    {"_common-local-part", "[^@" RARE "]*@"},
    {0},
};

const struct ld_built_rule ld_octet_limit_built_rules[] = {
    {"_name-that-fits", name_that_fits},
    {"_address-that-fits", address_that_fits},
    {"_mailbox-that-fits", mailbox_that_fits},
    {0},
};
