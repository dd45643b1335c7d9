#include "mask/grammar/schemas.h"

#include "base/bitset.h"
#include "mask/json/recogniser.h"
#include "mask/tokens/assembly.h"
#include "mask/tokens/nodes.h"
#include "mask/tokens/walk.h"

/* What a token holds if it leaves a value. It has no padding, so that it can be hashed. */
struct border {
    struct ld_byte_set before; /* the value's last byte */
    struct ld_byte_set after;  /* the one that follows */
    uint32_t needs_quote;      /* up to there, as the token starts in a string */
};

static bool crosses(const struct border *border, struct ld_bytes piece) {
    bool is_in_string = border->needs_quote;
    for (size_t i = 0; i + 1 < piece.size; i++) {
        is_in_string = is_in_string && piece.data[i] != '"';
        if (!is_in_string && ld_bitset_has(border->before.bits, piece.data[i]) &&
            ld_bitset_has(border->after.bits, piece.data[i + 1])) {
            return true;
        }
    }
    return false;
}

static void list_crossers(struct ld_mask_builder *builder, const void *context,
                          ld_spellings *list) {
    const struct border *border = context;
    ld_ids tokens = {0};
    ld_mask_list_subtree(builder, ld_mask_junctions(builder, &border->before, (struct ld_bytes){0}),
                         LD_TRIE_ROOT, &tokens);
    for (size_t i = 0; i < tokens.count && ld_meter_work(builder->meter, 1); i++) {
        if (crosses(border, ld_index_piece(builder->index, tokens.items[i]))) {
            ld_meter_allocated(
                builder->meter,
                LD_ARRAY_PUSH(list, ld_index_spelling(builder->index, tokens.items[i])));
        }
    }
    free(tokens.items);
}

struct schema_exit {
    struct ld_mask_builder *builder;
    struct ld_recogniser *parser;
    ld_state state;
};

static void walk_on(const struct ld_walk *walk, uint32_t node) {
    const struct schema_exit *exit = walk->context;
    ld_mask_walk_from(exit->builder, walk->trie, node, exit->parser, exit->state);
}

void ld_parser_read_schema(struct ld_parser *parser, const struct ld_item *items, size_t count,
                           struct ld_mask_builder *builder) {
    const struct ld_embeddings *embeddings = &parser->chart.embeddings;
    const struct ld_embedding *embedding = ld_embedding_of(embeddings, items->label);
    ld_state state = ld_embedded_state(embeddings, items->label);
    ld_mask_add_state(embedding->schema, state, builder);
    struct schema_exit exit = {builder, &parser->base,
                               ld_chart_after(&parser->chart, items, count)};
    struct border border = {embedding->last_bytes,
                            ld_recogniser_next_bytes(exit.parser, exit.state),
                            ld_json_is_in_string(embedding->schema, state)};
    if (ld_byte_set_count(&border.after) > 0) {
        const struct ld_trie *crossers =
            ld_mask_shared_trie(builder, ld_key_of(&border, sizeof border), list_crossers, &border);
        struct ld_walk walk = {crossers, embedding->schema, builder->meter, .on_match = walk_on,
                               .context = &exit};
        ld_walk_below(&walk, LD_TRIE_ROOT, state);
    }
}
