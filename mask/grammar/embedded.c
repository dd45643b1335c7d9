#include "mask/grammar/embedded.h"

#include "base/bitset.h"
#include "mask/json/recogniser.h"
#include "mask/json/tokens/tokens.h"
#include "mask/language.h"
#include "mask/tokens/assembly.h"

static uint32_t label_of(struct ld_embeddings *embeddings, struct ld_embedded_state wanted) {
    uint64_t hash = ld_hash((uint64_t[]){wanted.embedding, wanted.state}, 2 * sizeof(uint64_t));
    struct ld_probe probe = ld_table_probe(&embeddings->labels, hash);
    while (ld_table_next(&embeddings->labels, &probe)) {
        struct ld_embedded_state known = embeddings->states.items[probe.value];
        if (known.embedding == wanted.embedding && known.state == wanted.state) {
            return LD_FIRST_EMBEDDED + (uint32_t)probe.value;
        }
    }
    size_t number = embeddings->states.count;
    struct ld_meter *meter = embeddings->meter;
    bool kept = ld_meter_memory(meter, 2 * sizeof wanted + 3 * sizeof(struct ld_table_slot)) &&
                ld_meter_allocated(meter, LD_ARRAY_PUSH(&embeddings->states, wanted) &&
                                              ld_table_insert(&embeddings->labels, hash, number));
    return kept ? LD_FIRST_EMBEDDED + (uint32_t)number : LD_TERM_EMPTY;
}

static uint32_t find(const struct ld_embeddings *embeddings, struct ld_key key) {
    struct ld_probe probe = ld_table_probe(&embeddings->by_key, key.words[0]);
    while (ld_table_next(&embeddings->by_key, &probe)) {
        if (ld_key_equal(embeddings->all.items[probe.value].key, key)) {
            return embeddings->all.items[probe.value].first_label;
        }
    }
    return LD_TERM_EMPTY;
}

static void release(struct ld_embedding *embedding) {
    ld_recogniser_free(embedding->schema);
    free(embedding->ids.items);
}

/* Takes over what the embedding holds. */
static uint32_t add(struct ld_embeddings *embeddings, struct ld_embedding embedding) {
    struct ld_meter *meter = embeddings->meter;
    uint32_t number = (uint32_t)embeddings->all.count;
    ld_state start = embedding.schema == NULL ? LD_DEAD : embedding.schema->start;
    embedding.first_label = label_of(embeddings, (struct ld_embedded_state){number, start});
    size_t size = 2 * sizeof embedding + embedding.ids.capacity * sizeof *embedding.ids.items;
    if (!ld_meter_memory(meter, size) ||
        !ld_meter_allocated(meter, LD_ARRAY_PUSH(&embeddings->all, embedding))) {
        release(&embedding);
        return LD_TERM_EMPTY;
    }
    bool listed = ld_table_insert(&embeddings->by_key, embedding.key.words[0], number);
    return ld_meter_allocated(meter, listed) ? embedding.first_label : LD_TERM_EMPTY;
}

uint32_t ld_embed_schema(struct ld_embeddings *embeddings, struct ld_bytes schema) {
    /* As in llguidance, an integer has no ".0". */
    struct ld_language language = {LD_LANGUAGE_JSON_SCHEMA, .text = schema,
                                   .json_style.bare_integers = true};
    struct ld_embedding embedding = {.key = ld_key_of(schema.data, schema.size)};
    uint32_t known = find(embeddings, embedding.key);
    if (known != LD_TERM_EMPTY) {
        return known;
    }
    embedding.schema = ld_json_recogniser_new(schema, language.json_style, embeddings->meter);
    if (embedding.schema == NULL) {
        return LD_TERM_EMPTY;
    }
    if (embeddings->index != NULL && embeddings->all.count == embeddings->set_count) {
        ld_mask_prepare(embeddings->index, ld_json_prepare_tokens);
    }
    embedding.last_bytes = ld_language_last_bytes(&language, embedding.schema);
    return add(embeddings, embedding);
}

/* ---- Sets of tokens ---- */

static int compare_ranges(const void *left, const void *right) {
    const struct ld_range *a = left;
    const struct ld_range *b = right;
    return (a->first > b->first) - (a->first < b->first);
}

/* There is at least one range. */
static void join_ranges(ld_range_array *ids) {
    qsort(ids->items, ids->count, sizeof *ids->items, compare_ranges);
    struct ld_range *last = ids->items;
    for (size_t i = 1; i < ids->count; i++) {
        if (ids->items[i].first > last->last) {
            *++last = ids->items[i];
        } else if (ids->items[i].last > last->last) {
            last->last = ids->items[i].last;
        }
    }
    ids->count = (size_t)(last - ids->items) + 1;
}

static bool is_listed(const struct ld_embedding *set, uint32_t token) {
    size_t below = 0;
    for (size_t end = set->ids.count; below < end;) {
        size_t middle = (below + end) / 2;
        if (set->ids.items[middle].last < token) {
            below = middle + 1;
        } else {
            end = middle;
        }
    }
    return below < set->ids.count && set->ids.items[below].first <= token;
}

static bool has_token(const struct ld_index *index, const struct ld_embedding *set,
                      uint32_t token) {
    uint8_t role = index->roles[token];
    return role != LD_ROLE_NONE && is_listed(set, token) != set->is_complement &&
           (role != LD_ROLE_END || !set->is_complement);
}

static void name_token(struct ld_embeddings *embeddings, uint32_t token) {
    if (embeddings->is_named == NULL) {
        size_t words = ld_bitset_words(embeddings->index->size);
        embeddings->is_named = calloc(words, sizeof *embeddings->is_named);
        ld_meter_memory(embeddings->meter, words * sizeof *embeddings->is_named);
    }
    if (embeddings->is_named == NULL) {
        ld_meter_allocated(embeddings->meter, false);
    } else if (!ld_bitset_has(embeddings->is_named, token)) {
        ld_bitset_add(embeddings->is_named, token);
        ld_meter_allocated(embeddings->meter, LD_ARRAY_PUSH(&embeddings->named, token));
    }
}

/* Sorts the set's tokens into text and others, and fails if it has none. */
static bool examine(struct ld_embeddings *embeddings, struct ld_embedding *set) {
    const struct ld_index *index = embeddings->index;
    struct ld_meter *meter = embeddings->meter;
    struct ld_range all = {0, index->size - 1};
    if (set->ids.count > 0 && set->ids.items[set->ids.count - 1].last > all.last) {
        return LD_METER_FAIL(meter, LD_INVALID_ARGUMENT,
                             "there is no token %u; the vocabulary ends at %u",
                             set->ids.items[set->ids.count - 1].last, all.last);
    }
    const struct ld_range *ranges = set->is_complement ? &all : set->ids.items;
    bool has_others = false;
    for (size_t i = 0; i < (set->is_complement ? 1 : set->ids.count); i++) {
        ld_meter_work(meter, 1 + (ranges[i].last - ranges[i].first) / 16);
        for (uint32_t token = ranges[i].first; token <= ranges[i].last; token++) {
            if (index->roles[token] == LD_ROLE_TEXT) {
                set->has_text_tokens = set->has_text_tokens || has_token(index, set, token);
            } else if (has_token(index, set, token)) {
                has_others = true;
                embeddings->has_text_or_end |= index->roles[token] == LD_ROLE_END;
                name_token(embeddings, token);
            }
        }
    }
    embeddings->has_text_or_end |= set->has_text_tokens;
    return has_others || set->has_text_tokens ||
           LD_METER_FAIL(
               meter, LD_INVALID_ARGUMENT,
               "this set has no token that can be written; an id that the vocabulary leaves "
               "out must be given as a special token");
}

uint32_t ld_embed_tokens(struct ld_embeddings *embeddings, const struct ld_range *ids, size_t count,
                         bool is_complement) {
    struct ld_embedding set = {
        .key = ld_key_with_bytes((struct ld_key){{is_complement}}, ids, count * sizeof *ids),
        .is_complement = is_complement,
    };
    uint32_t known = find(embeddings, set.key);
    if (known != LD_TERM_EMPTY ||
        !ld_meter_allocated(embeddings->meter, LD_ARRAY_APPEND(&set.ids, ids, count))) {
        return known;
    }
    embeddings->set_count++;
    if (count > 0) {
        join_ranges(&set.ids);
    }
    if (embeddings->index != NULL) {
        examine(embeddings, &set);
    }
    return add(embeddings, set);
}

bool ld_embedded_has_token(const struct ld_embeddings *embeddings, uint32_t label, uint32_t token) {
    const struct ld_embedding *set = ld_embedding_of(embeddings, label);
    return set->schema == NULL && embeddings->index != NULL &&
           has_token(embeddings->index, set, token);
}

bool ld_embedded_has_marker(const struct ld_embeddings *embeddings, uint32_t label,
                            uint32_t token) {
    if (!ld_embedded_has_token(embeddings, label, token) ||
        ld_embedding_of(embeddings, label)->is_complement) {
        return false;
    }
    struct ld_bytes piece = ld_index_piece(embeddings->index, token);
    return piece.size > 2 && piece.data[0] == '<' && piece.data[piece.size - 1] == '>';
}

struct set_listing {
    struct ld_recogniser base; /* only passed back */
    const struct ld_embedding *set;
};

static void list_text_tokens(struct ld_recogniser *listing, ld_state state,
                             struct ld_mask_builder *builder) {
    (void)state;
    const struct ld_embedding *set = ((struct set_listing *)listing)->set;
    const struct ld_index *index = builder->index;
    uint32_t *bits = ld_mask_new_bits(builder);
    for (uint32_t token = 0; bits != NULL && token < index->size; token++) {
        if (index->roles[token] == LD_ROLE_TEXT && has_token(index, set, token)) {
            ld_bitset_add(bits, token);
        }
    }
    ld_meter_work(builder->meter, index->size / 8);
    ld_mask_add_bits(builder, bits);
    free(bits);
}

/* ---- Both kinds ---- */

uint32_t ld_embedded_step(struct ld_embeddings *embeddings, uint32_t label, uint8_t byte) {
    struct ld_embedded_state at = embeddings->states.items[label - LD_FIRST_EMBEDDED];
    struct ld_recogniser *schema = embeddings->all.items[at.embedding].schema;
    at.state = schema == NULL ? LD_DEAD : schema->type->step(schema, at.state, byte);
    return at.state == LD_DEAD ? LD_TERM_EMPTY : label_of(embeddings, at);
}

uint32_t ld_embedded_label_at(struct ld_embeddings *embeddings, uint32_t label, ld_state state) {
    uint32_t embedding = embeddings->states.items[label - LD_FIRST_EMBEDDED].embedding;
    return label_of(embeddings, (struct ld_embedded_state){embedding, state});
}

bool ld_embedded_is_match(const struct ld_embeddings *embeddings, uint32_t label) {
    struct ld_recogniser *schema = ld_embedding_of(embeddings, label)->schema;
    return schema != NULL && schema->type->is_match(schema, ld_embedded_state(embeddings, label));
}

void ld_embedded_next_bytes(const struct ld_embeddings *embeddings, uint32_t label,
                            struct ld_byte_set *bytes) {
    struct ld_recogniser *schema = ld_embedding_of(embeddings, label)->schema;
    if (schema == NULL) {
        return;
    }
    ld_byte_set_unite(bytes,
                      ld_recogniser_next_bytes(schema, ld_embedded_state(embeddings, label)));
}

bool ld_embedded_add_set(struct ld_embeddings *embeddings, uint32_t label,
                         struct ld_mask_builder *builder) {
    const struct ld_embedding *embedding = ld_embedding_of(embeddings, label);
    if (embedding->has_text_tokens && builder != NULL) {
        struct set_listing listing = {.set = embedding};
        ld_mask_add_shared(builder, embedding->key, &listing.base, label, list_text_tokens);
    }
    return embedding->has_text_tokens;
}

void ld_embeddings_free(struct ld_embeddings *embeddings) {
    for (size_t i = 0; i < embeddings->all.count; i++) {
        release(&embeddings->all.items[i]);
    }
    free(embeddings->all.items);
    free(embeddings->states.items);
    free(embeddings->named.items);
    free(embeddings->is_named);
    ld_table_free(&embeddings->by_key);
    ld_table_free(&embeddings->labels);
}
