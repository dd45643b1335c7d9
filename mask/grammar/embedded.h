/* The terminals of a grammar that are not regular: JSON Schemas, and sets of whole tokens.
 *
 * A parser's item is labelled with what it has yet to read. That is a term, or else a number from
 * LD_FIRST_EMBEDDED on, which stands for a set of tokens or for a schema in one of its states. None
 * of these matches the empty text, and each has a match. */
#pragma once

#include "base/table.h"
#include "mask/regex/regex.h"
#include "mask/tokens/builder.h"
#include "mask/tokens/index.h"

#define LD_FIRST_EMBEDDED (UINT32_C(1) << LD_TERM_BITS)

typedef LD_ARRAY(struct ld_range) ld_range_array;

struct ld_embedding {
    struct ld_key key;            /* of its source */
    uint32_t first_label;         /* with which it starts */
    struct ld_recogniser *schema; /* NULL for a set of tokens */
    struct ld_byte_set last_bytes;
    ld_range_array ids; /* ascending and disjoint */
    bool is_complement; /* any other token, but no end token */
    bool has_text_tokens;
};

struct ld_embedded_state {
    uint32_t embedding;
    ld_state state;
};

/* All zeros but for the first two members is empty. */
struct ld_embeddings {
    const struct ld_index *index; /* NULL when there is no vocabulary */
    struct ld_meter *meter;
    LD_ARRAY(struct ld_embedding) all;
    struct ld_table by_key;
    LD_ARRAY(struct ld_embedded_state) states; /* by label */
    struct ld_table labels;
    size_t set_count;
    bool reserves_markers; /* one that a set lists is not also text, where that set can come */
    bool has_text_or_end;  /* some set has a token that is not special */
    ld_ids named;          /* the special and end tokens that are in some set, each once */
    uint32_t *is_named;    /* the same as a bitset */
};

static inline bool ld_label_is_term(uint32_t label) {
    return label < LD_FIRST_EMBEDDED;
}

static inline ld_state ld_embedded_state(const struct ld_embeddings *embeddings, uint32_t label) {
    return embeddings->states.items[label - LD_FIRST_EMBEDDED].state;
}

static inline const struct ld_embedding *ld_embedding_of(const struct ld_embeddings *embeddings,
                                                         uint32_t label) {
    return &embeddings->all.items[embeddings->states.items[label - LD_FIRST_EMBEDDED].embedding];
}

/* Both return a label, or LD_TERM_EMPTY with the cause in the meter's error. The ranges of ids may
 * overlap, and be in any order. */
uint32_t ld_embed_schema(struct ld_embeddings *embeddings, struct ld_bytes schema);
uint32_t ld_embed_tokens(struct ld_embeddings *embeddings, const struct ld_range *ids, size_t count,
                         bool is_complement);

/* These take any label that is not a term. A step gives LD_TERM_EMPTY where no match goes on. */
uint32_t ld_embedded_step(struct ld_embeddings *embeddings, uint32_t label, uint8_t byte);
/* The label of another state of the same schema. */
uint32_t ld_embedded_label_at(struct ld_embeddings *embeddings, uint32_t label, ld_state state);
bool ld_embedded_is_match(const struct ld_embeddings *embeddings, uint32_t label);
bool ld_embedded_has_token(const struct ld_embeddings *embeddings, uint32_t label, uint32_t token);
/* Whether the set lists the token, and it is written like <think>. */
bool ld_embedded_has_marker(const struct ld_embeddings *embeddings, uint32_t label, uint32_t token);
void ld_embedded_next_bytes(const struct ld_embeddings *embeddings, uint32_t label,
                            struct ld_byte_set *bytes);
/* Adds the text tokens of a set, and says whether there are any. The builder may be NULL. */
bool ld_embedded_add_set(struct ld_embeddings *embeddings, uint32_t label,
                         struct ld_mask_builder *builder);

void ld_embeddings_free(struct ld_embeddings *embeddings);
