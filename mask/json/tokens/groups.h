/* The groups into which JSON's own syntax sorts a vocabulary, whatever the schema. */
#pragma once

#include "mask/json/machine.h"
#include "mask/tokens/nodes.h"

/* Outside a string, every token that can ever be allowed is in one of the first four. All but the
 * first may start with whitespace. */
enum ld_token_group {
    LD_GROUP_BLANK,       /* whitespace alone */
    LD_GROUP_QUOTED,      /* opens a string */
    LD_GROUP_NUMERIC,     /* stays inside a number */
    LD_GROUP_PUNCTUATION, /* starts with a bracket, comma, colon or literal, or ends a number */
    LD_GROUP_TWO_NAMES,   /* could hold some of one name, its end, and some of the next */
    LD_GROUP_FAR_NAMES,   /* those of them that could hold more than a brief start of the next */
};

/* In bytes, none of them a quote. */
#define LD_BRIEF_START 3

const struct ld_trie *ld_group_trie(struct ld_mask_builder *builder, enum ld_token_group group);

/* Whether text that follows a name's closing quote reaches as far as tokens of one of the last two
 * groups do. */
bool ld_reaches_next_name(struct ld_bytes text, enum ld_token_group group);

/* A node of a trie, and the number of bytes that lead to it. */
struct ld_start {
    uint32_t node;
    uint32_t depth;
};

/* The tokens from which a string or number takes its bytes: each spells them below a start. */
struct ld_group_source {
    const struct ld_trie *trie;
    LD_ARRAY(struct ld_start) starts; /* for the caller to free */
};

/* The group, starting past each run of up to `room` whitespace characters, and past the quote too
 * in LD_GROUP_QUOTED. Less room gives the same starts or fewer, so their count names them. */
struct ld_group_source ld_group_source(struct ld_mask_builder *builder, enum ld_token_group group,
                                       uint32_t room);

/* Keys of this recogniser's sets and tries differ from all others by their first word. */
enum ld_json_key_use {
    LD_JSON_KEY_GROUP = 0x4A534F00,
    LD_JSON_KEY_BLANKS,
    LD_JSON_KEY_STRING,
    LD_JSON_KEY_COMMAS,
};
