/* One walk finds both the tokens that a lexeme takes and the fringe that it leaves, and the cache
 * keeps them together. */
#include "mask/tokens/fringe.h"

#include "base/bitset.h"
#include "mask/tokens/assembly.h"
#include "mask/tokens/extents.h"
#include "mask/tokens/nodes.h"

struct advance {
    struct ld_entry entry;
    struct ld_token_set *taken; /* a reference */
    struct ld_fringe fringe;
    uint32_t nodes[];
};

struct fringe_walk {
    const struct ld_trie *trie;
    struct ld_recogniser *lexeme;
    struct ld_meter *meter;
    struct ld_set_recipe taken;
    ld_ids left;
    const uint8_t *extents; /* if there are any, `taken` has the branches of up to `most` */
    uint32_t most;
};

struct ld_fringe ld_mask_first_fringe(const struct ld_mask_builder *builder) {
    const struct ld_trie *trie = ld_mask_all(builder);
    struct ld_fringe fringe = {
        .key = ld_mask_cache_key(builder, LD_KEY_FRINGE, (struct ld_key){{0}}),
        .count = ld_trie_child_count(trie, LD_TRIE_ROOT),
    };
    memset(&fringe.bytes, 0xFF, sizeof fringe.bytes);
    return fringe;
}

bool ld_fringe_includes(struct ld_mask_builder *builder, const struct ld_fringe *outer,
                        const struct ld_fringe *inner) {
    uint32_t found = 0;
    uint32_t i = 0;
    for (; found < inner->count && outer->count - i >= inner->count - found; i++) {
        found += outer->nodes[i] == inner->nodes[found];
    }
    return ld_meter_work(builder->meter, i / 16) && found == inner->count;
}

/* Is true if the lexeme takes the whole branch, which then needs no other way to be read. It
 * recurses once for each byte of a token. */
static bool enter(struct fringe_walk *walk, uint32_t node, ld_state state) {
    const struct ld_trie *trie = walk->trie;
    const struct ld_recogniser_type *type = walk->lexeme->type;
    if (walk->extents != NULL && walk->extents[node] <= walk->most) {
        return true;
    }
    for (uint32_t i = 0; i < ld_trie_id_count(trie, node); i++) {
        ld_meter_allocated(walk->meter,
                           LD_ARRAY_PUSH(&walk->taken.added, ld_trie_ids(trie, node)[i]));
    }
    uint32_t first = trie->nodes[node].first_child;
    uint32_t end = first + ld_trie_child_count(trie, node);
    if (first == end || !ld_meter_work(walk->meter, end - first)) {
        return true;
    }
    bool is_match = type->is_match(walk->lexeme, state);
    bool takes_all = true;
    for (uint32_t child = first; child < end; child++) {
        ld_state next = type->step(walk->lexeme, state, trie->bytes[child]);
        if (next == LD_DEAD || !enter(walk, child, next)) {
            takes_all = false;
            ld_meter_allocated(walk->meter, !is_match || LD_ARRAY_PUSH(&walk->left, child));
        }
    }
    return takes_all;
}

/* The first branch from `start` on whose byte is greater, or else the count. */
static uint32_t first_above(const struct ld_trie *trie, const struct ld_fringe *fringe,
                            uint32_t start, int byte) {
    for (uint32_t end = fringe->count; start < end;) {
        uint32_t middle = start + (end - start) / 2;
        if (trie->bytes[ld_fringe_node(fringe, middle)] <= byte) {
            start = middle + 1;
        } else {
            end = middle;
        }
    }
    return start;
}

/* Where the branches that start like the one at `start` end. */
static uint32_t end_of_byte(const struct ld_trie *trie, const struct ld_fringe *fringe,
                            uint32_t start) {
    return fringe->nodes == NULL
               ? start + 1
               : first_above(trie, fringe, start + 1, trie->bytes[fringe->nodes[start]]);
}

struct ld_fringe_span ld_fringe_starting_with(const struct ld_mask_builder *builder,
                                              const struct ld_fringe *fringe, uint8_t byte) {
    uint32_t first = first_above(ld_mask_all(builder), fringe, 0, byte - 1);
    return (struct ld_fringe_span){first, first_above(ld_mask_all(builder), fringe, first, byte)};
}

static void enter_all(struct fringe_walk *walk, const struct ld_fringe *fringe, ld_state state) {
    for (uint32_t start = 0, end; start < fringe->count; start = end) {
        end = end_of_byte(walk->trie, fringe, start);
        uint8_t byte = walk->trie->bytes[ld_fringe_node(fringe, start)];
        ld_state next = walk->lexeme->type->step(walk->lexeme, state, byte);
        for (uint32_t i = start; ld_meter_work(walk->meter, 1) && next != LD_DEAD && i < end; i++) {
            enter(walk, ld_fringe_node(fringe, i), next);
        }
    }
}

void ld_mask_walk_fringe(struct ld_mask_builder *builder, const struct ld_fringe *fringe,
                         struct ld_recogniser *recogniser, ld_state state) {
    const struct ld_trie *trie = ld_mask_all(builder);
    struct ld_byte_set bytes = ld_recogniser_next_bytes(recogniser, state);
    for (uint32_t start = 0, end; start < fringe->count && ld_meter_work(builder->meter, 1);
         start = end) {
        end = end_of_byte(trie, fringe, start);
        uint8_t byte = trie->bytes[ld_fringe_node(fringe, start)];
        ld_state next = ld_bitset_has(bytes.bits, byte)
                            ? recogniser->type->step(recogniser, state, byte)
                            : LD_DEAD;
        for (uint32_t i = start; next != LD_DEAD && i < end; i++) {
            ld_mask_walk_from(builder, trie, ld_fringe_node(fringe, i), recogniser, next);
        }
    }
}

static uint8_t digit_of(const struct ld_trie *trie, uint32_t node, unsigned place) {
    return place < sizeof node ? (uint8_t)(node >> (8 * place)) : trie->bytes[node];
}

/* A radix sort by byte and then by number, whose odd count of passes ends in `sorted`. */
static void sort_nodes(const struct ld_trie *trie, ld_ids *nodes, uint32_t *sorted) {
    for (unsigned place = 0; place <= sizeof *sorted && nodes->count > 0; place++) {
        const uint32_t *from = place % 2 == 0 ? nodes->items : sorted;
        uint32_t *to = place % 2 == 0 ? sorted : nodes->items;
        uint32_t ends[256] = {0};
        for (size_t i = 0; i < nodes->count; i++) {
            ends[digit_of(trie, from[i], place)]++;
        }
        for (size_t digit = 1; digit < LD_COUNT_OF(ends); digit++) {
            ends[digit] += ends[digit - 1];
        }
        for (size_t i = nodes->count; i-- > 0;) {
            to[--ends[digit_of(trie, from[i], place)]] = from[i];
        }
    }
}

static uint32_t count_tokens(const struct ld_trie *trie, uint32_t node) {
    uint32_t count = 0;
    for (uint32_t end = node + 1; node < end;) {
        count += trie->nodes[end].first_id - trie->nodes[node].first_id;
        node = trie->nodes[node].first_child;
        end = trie->nodes[end].first_child;
    }
    return count;
}

static void fill_fringe(const struct ld_mask_builder *builder, struct advance *advance,
                        ld_ids *left) {
    const struct ld_trie *trie = ld_mask_all(builder);
    struct ld_fringe fringe = {.nodes = advance->nodes};
    sort_nodes(trie, left, advance->nodes);
    for (size_t i = 0; i < left->count; i++) {
        uint32_t node = advance->nodes[i];
        if (fringe.count == 0 || advance->nodes[fringe.count - 1] != node) {
            advance->nodes[fringe.count++] = node;
            ld_bitset_add(fringe.bytes.bits, trie->bytes[node]);
            fringe.token_count += count_tokens(trie, node);
        }
    }
    struct ld_key content = ld_key_of(fringe.nodes, fringe.count * sizeof *fringe.nodes);
    fringe.key = ld_mask_cache_key(builder, LD_KEY_FRINGE, content);
    advance->fringe = fringe;
}

static void destroy(void *object) {
    struct advance *advance = object;
    ld_entry_release(&advance->taken->entry);
    free(advance);
}

/* Returns a reference, or NULL when memory runs out. */
static struct advance *publish(struct ld_mask_builder *builder, struct ld_key key,
                               struct fringe_walk *walk) {
    const struct ld_index *index = builder->index;
    size_t size = sizeof(struct advance) + walk->left.count * sizeof(uint32_t);
    struct advance *advance = malloc(size);
    if (advance == NULL) {
        return NULL;
    }
    struct ld_key taken_key = ld_set_recipe_key(index, &walk->taken);
    advance->taken = ld_token_set_from_recipe(index, taken_key, &walk->taken);
    if (advance->taken == NULL) {
        free(advance);
        return NULL;
    }
    fill_fringe(builder, advance, &walk->left);
    advance->entry = (struct ld_entry){.key = key, .size = size, .destroy = destroy};
    return ld_cache_add(index->entry.cache, &advance->entry);
}

/* Spares a walk of most of the trie, which a counted repeat would need after each character. */
static void take_short_runs(struct ld_mask_builder *builder, struct fringe_walk *walk,
                            struct ld_lexeme_reader *lexeme, ld_state state) {
    struct ld_character_class characters;
    uint32_t most;
    if (!lexeme->find_run(&lexeme->base, state, &characters, &most)) {
        return;
    }
    struct ld_token_set *runs = ld_mask_class_tokens(builder, characters, most);
    if (runs != NULL &&
        ld_meter_allocated(builder->meter, LD_ARRAY_PUSH(&walk->taken.sets, runs))) {
        walk->extents = ld_mask_extents(builder, characters);
        walk->most = most < LD_NO_EXTENT ? most : LD_NO_EXTENT - 1;
    }
}

static struct advance *make_advance(struct ld_mask_builder *builder, const struct ld_fringe *fringe,
                                    struct ld_key key, struct ld_lexeme_reader *lexeme,
                                    ld_state state) {
    struct fringe_walk walk = {ld_mask_all(builder), &lexeme->base, .meter = builder->meter};
    if (fringe->nodes == NULL && lexeme->find_run != NULL) {
        take_short_runs(builder, &walk, lexeme, state);
    }
    enter_all(&walk, fringe, state);
    struct advance *advance =
        ld_meter_work(walk.meter, 64 + walk.left.count) ? publish(builder, key, &walk) : NULL;
    free(walk.taken.sets.items);
    free(walk.taken.added.items);
    free(walk.left.items);
    return advance;
}

const struct ld_fringe *ld_mask_advance(struct ld_mask_builder *builder,
                                        const struct ld_fringe *fringe, struct ld_key key,
                                        struct ld_lexeme_reader *lexeme, ld_state state) {
    if (!ld_meter_work(builder->meter, 8)) {
        return NULL;
    }
    key = ld_key_of((struct ld_key[]){fringe->key, key}, 2 * sizeof key);
    struct advance *advance = ld_mask_recall(builder, key);
    if (advance == NULL) {
        uint64_t work = ld_meter_cold_work(builder->meter);
        advance =
            ld_mask_note_work(builder, make_advance(builder, fringe, key, lexeme, state), work);
    }
    if (!ld_mask_hold(builder, advance == NULL ? NULL : &advance->entry) || advance == NULL) {
        return NULL;
    }
    if (advance->taken->count > 0) {
        ld_mask_add_held(builder, advance->taken);
    }
    return advance->fringe.count > 0 ? &advance->fringe : NULL;
}
