/* A leaf adds the tokens that stay inside it in its own fast way. Those that cross into the next
 * part are found here, among the few that can: in [0-9]+ before "px", those with a "p" past their
 * first byte. */
#include "mask/compose/network.h"
#include "mask/tokens/fringe.h"
#include "mask/tokens/nodes.h"
#include "mask/tokens/walk.h"

enum {
    FEW_BYTES = 8,
    MANY_BYTES = 64,
    MOST_FORCED = 1,
};

/* A trie with every token that can go on past a match of the leaf. */
static const struct ld_trie *tokens_past(const struct ld_leaf *leaf,
                                         struct ld_mask_builder *builder) {
    return ld_byte_set_count(&leaf->last_bytes) > MANY_BYTES
               ? ld_mask_all(builder)
               : ld_mask_junctions(builder, &leaf->last_bytes, (struct ld_bytes){0});
}

static ld_state exit_of(struct ld_network *network, uint32_t frame) {
    if (ld_frame_at(network, frame)->exit == LD_DEAD) {
        struct ld_front *front = &network->fronts[0];
        ld_front_reset(front, 0, false);
        ld_front_leave(front, frame, 0);
        ld_state exit = ld_network_number(front);
        network->frames.items[frame].exit = exit;
    }
    return ld_frame_at(network, frame)->exit;
}

struct crossing {
    struct ld_mask_builder *builder;
    struct ld_network *network;
    ld_state exit;
};

static void walk_on(const struct ld_walk *walk, uint32_t node) {
    const struct crossing *crossing = walk->context;
    ld_mask_walk_from(crossing->builder, walk->trie, node, &crossing->network->recogniser,
                      crossing->exit);
}

static void walk_across(const struct ld_trie *tokens, struct ld_recogniser *leaf, ld_state state,
                        struct crossing *crossing) {
    struct ld_walk walk = {tokens, leaf, leaf->meter, .on_match = walk_on, .context = crossing};
    ld_walk_below(&walk, LD_TRIE_ROOT, state);
}

/* The tokens that can cross from a leaf into a text that starts with `after`. */
struct junction {
    const struct ld_leaf *leaf;
    ld_state state;
    struct ld_bytes after;
};

/* Lists what each of them has after a match. */
static void list_rests(struct ld_mask_builder *builder, const void *context, ld_spellings *list) {
    const struct junction *junction = context;
    struct ld_recogniser *leaf = junction->leaf->recogniser;
    ld_ids tokens = {0};
    ld_mask_list_subtree(builder,
                         ld_mask_junctions(builder, &junction->leaf->last_bytes, junction->after),
                         LD_TRIE_ROOT, &tokens);
    for (size_t i = 0; i < tokens.count; i++) {
        struct ld_spelling rest = ld_index_spelling(ld_mask_index(builder), tokens.items[i]);
        ld_state state = junction->state;
        while (rest.size > 1 && state != LD_DEAD && ld_meter_work(leaf->meter, 1)) {
            state = leaf->type->step(leaf, state, *rest.data);
            rest.data++;
            rest.size--;
            if (state != LD_DEAD && *rest.data == *junction->after.data &&
                leaf->type->is_match(leaf, state)) {
                ld_meter_allocated(leaf->meter, LD_ARRAY_PUSH(list, rest));
            }
        }
    }
    free(tokens.items);
}

static void cross_junction(const struct ld_leaf *leaf, struct ld_near_end near,
                           struct ld_bytes after, struct crossing *crossing) {
    struct ld_mask_builder *builder = crossing->builder;
    if (near.has_key) {
        struct junction junction = {leaf, near.state, after};
        struct ld_key key = ld_key_with_bytes(near.key, after.data, after.size);
        ld_mask_walk(builder, ld_mask_shared_trie(builder, key, list_rests, &junction),
                     &crossing->network->recogniser, crossing->exit);
    } else {
        walk_across(ld_mask_junctions(builder, &leaf->last_bytes, after), leaf->recogniser,
                    near.state, crossing);
    }
}

/* Any leaf, as a lexeme. */
struct leaf_reader {
    struct ld_lexeme_reader lexeme;
    struct ld_recogniser *leaf;
};

static ld_state step_leaf(struct ld_recogniser *reader, ld_state state, uint8_t byte) {
    struct ld_recogniser *leaf = ((struct leaf_reader *)reader)->leaf;
    return leaf->type->step(leaf, state, byte);
}

static bool is_leaf_match(struct ld_recogniser *reader, ld_state state) {
    struct ld_recogniser *leaf = ((struct leaf_reader *)reader)->leaf;
    return leaf->type->is_match(leaf, state);
}

static const struct ld_fringe *fringe_of(const struct ld_leaf *leaf, ld_state state,
                                         const struct crossing *crossing) {
    static const struct ld_recogniser_type type = {.step = step_leaf, .is_match = is_leaf_match};
    struct ld_recogniser *recogniser = leaf->recogniser;
    if (recogniser->type->fringe != NULL) {
        return recogniser->type->fringe(recogniser, state, crossing->builder);
    }
    struct leaf_reader reader = {{.base = {&type, .meter = recogniser->meter}}, recogniser};
    struct ld_fringe all = ld_mask_first_fringe(crossing->builder);
    struct ld_key key = ld_key_with_bytes(crossing->network->key, &leaf->key, sizeof leaf->key);
    return ld_mask_advance(crossing->builder, &all, ld_key_with(key, state), &reader.lexeme, state);
}

/* A fringe, as a recogniser to hand to a filler. */
struct fringe_source {
    struct ld_recogniser recogniser;
    struct ld_recogniser *network;
    const struct ld_fringe *fringe;
};

static void fill_from_fringe(struct ld_recogniser *recogniser, ld_state exit,
                             struct ld_mask_builder *builder) {
    const struct fringe_source *source = (struct fringe_source *)recogniser;
    ld_mask_walk_fringe(builder, source->fringe, source->network, exit);
}

/* Where a leaf may end after any byte and be followed by many, a token can be cut in as many ways
 * as it has bytes. So only the branches are walked that the leaf does not take by itself. */
static void cross_by_fringe(const struct ld_leaf *leaf, ld_state state, struct crossing *crossing) {
    struct fringe_source source = {.network = &crossing->network->recogniser,
                                   .fringe = fringe_of(leaf, state, crossing)};
    if (source.fringe != NULL) {
        struct ld_key key = ld_key_with(crossing->network->key, crossing->exit);
        key = ld_key_with_bytes(key, &source.fringe->key, sizeof key);
        ld_mask_add_shared(crossing->builder, key, &source.recogniser, crossing->exit,
                           fill_from_fringe);
    }
}

void ld_leaf_add_tokens(struct ld_network *network, struct ld_thread thread,
                        struct ld_mask_builder *builder) {
    const struct ld_leaf *leaf = ld_element_of(network, thread.frame)->leaf;
    const struct ld_recogniser_type *type = leaf->recogniser->type;
    ld_mask_add_state(leaf->recogniser, thread.state, builder);
    struct ld_near_end near = type->near_end == NULL
                                  ? (struct ld_near_end){.state = thread.state}
                                  : type->near_end(leaf->recogniser, thread.state, builder);
    if (near.state == LD_DEAD) {
        return;
    }
    struct crossing crossing = {builder, network, exit_of(network, thread.frame)};
    if (crossing.exit == LD_DEAD) {
        return;
    }
    struct ld_byte_set firsts = ld_recogniser_next_bytes(&network->recogniser, crossing.exit);
    if (type->add_tokens == NULL) {
        walk_across(ld_mask_all(builder), leaf->recogniser, near.state, &crossing);
        return;
    }
    if (ld_byte_set_count(&firsts) > FEW_BYTES) {
        const struct ld_trie *tokens = tokens_past(leaf, builder);
        if (tokens == ld_mask_all(builder) && type->near_end == NULL) {
            cross_by_fringe(leaf, near.state, &crossing);
        } else {
            walk_across(tokens, leaf->recogniser, near.state, &crossing);
        }
        return;
    }
    for (uint32_t byte = 0; (byte = ld_byte_set_next(&firsts, byte)) <= UINT8_MAX; byte++) {
        uint8_t text[1 + MOST_FORCED] = {(uint8_t)byte};
        ld_state next =
            ld_recogniser_read(&network->recogniser, crossing.exit, (struct ld_bytes){text, 1});
        if (next != LD_DEAD) {
            size_t size =
                1 + ld_recogniser_forced_text(&network->recogniser, next, (struct ld_token_list){0},
                                              text + 1, MOST_FORCED);
            cross_junction(leaf, near, (struct ld_bytes){text, size}, &crossing);
        }
    }
}
