/* Recognisers joined end to start: where one part matches, the text may go on in another. */
#pragma once

#include "base/arena.h"
#include "mask/recogniser.h"
#include "mask/tokens/index.h"

enum ld_part_kind {
    LD_PART_MARKERS, /* a choice of markers, with an exit for each */
    LD_PART_FREE,    /* text until one of some markers, with an exit for each */
    LD_PART_CONTENT, /* any language, with one exit */
};

struct ld_part;

/* One reading of the text so far. Where content could end or go on, there are several. */
struct ld_branch {
    const struct ld_part *part;
    ld_state state; /* of the part's recogniser */
};

struct ld_part {
    enum ld_part_kind kind;
    struct ld_recogniser *recogniser;
    /* NULL when the output ends with this part. No cycle of exits may match the empty text. */
    const struct ld_branch *exits;
    bool is_optional; /* the output may end anywhere in this free text */

    /* Free text's marker, if it has only one; or the marker that follows content. */
    struct ld_bytes end;
    struct ld_byte_set last_bytes; /* of content */

    /* Optional: the markers that take over once the budget of reasoning is spent. From free text,
     * they spell `end`; from markers, they spell the same. */
    const struct ld_part *hurried;
};

struct ld_tag_network_state {
    uint32_t first_branch;
    uint32_t branch_count;
    bool is_match;
};

typedef LD_ARRAY(struct ld_branch) ld_branch_array;

struct ld_tag_network {
    struct ld_recogniser recogniser;
    struct ld_arena arena; /* holds the parts, their exits and their markers */
    LD_ARRAY(struct ld_part *) parts;
    ld_ids named; /* the special tokens of its markers */

    LD_ARRAY(struct ld_tag_network_state) states;
    ld_branch_array branches; /* those of each state, sorted */
    struct ld_table numbers;
    ld_branch_array pending; /* of the state that is being worked out */
};

/* Both return NULL with the cause in the meter's error. */
struct ld_tag_network *ld_tag_network_new(struct ld_meter *meter);
/* Takes over the recogniser, which is NULL when making it has failed. */
struct ld_part *ld_tag_network_add(struct ld_tag_network *network, enum ld_part_kind kind,
                                   struct ld_recogniser *recogniser);

/* Once every part is complete. */
void ld_tag_network_start(struct ld_tag_network *network, const struct ld_part *first);
