/* A mask is the union of its threads' masks. Each leaf adds the tokens that stay inside it in its
 * own fast way, and only the few that can cross into the next part are walked. Free text allows
 * nearly all tokens, so beside it only the rest are looked at. */
#include "base/bitset.h"
#include "mask/compose/free_text.h"
#include "mask/compose/network.h"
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

static void add_leaf(struct ld_network *network, struct ld_thread thread,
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
    bool is_narrow = type->add_tokens == NULL;
    if (is_narrow || ld_byte_set_count(&firsts) > FEW_BYTES) {
        walk_across(is_narrow ? ld_mask_all(builder) : tokens_past(leaf, builder), leaf->recogniser,
                    near.state, &crossing);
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

/* The state of one thread alone. */
static ld_state state_of(struct ld_network *network, struct ld_thread thread) {
    struct ld_front *front = &network->fronts[0];
    ld_front_reset(front, 0, false);
    ld_meter_allocated(network->recogniser.meter, LD_ARRAY_PUSH(&front->threads, thread));
    return ld_network_number(front);
}

/* Steps a literal or a gate by itself, and so makes no states, up to the byte that completes a
 * marker. It recurses once for each byte of a token. */
static void walk_marker(struct ld_network *network, struct ld_thread thread, uint32_t node,
                        struct ld_mask_builder *builder) {
    const struct ld_trie *trie = ld_mask_all(builder);
    struct ld_recogniser *marker = ld_frame_at(network, thread.frame)->recogniser;
    struct ld_byte_set bytes = ld_recogniser_next_bytes(marker, thread.state);
    for (uint32_t byte = 0; (byte = ld_byte_set_next(&bytes, byte)) <= UINT8_MAX; byte++) {
        uint32_t child = ld_trie_child(trie, node, (uint8_t)byte);
        struct ld_thread next = thread;
        next.state = child == LD_TRIE_ROOT || !ld_meter_work(marker->meter, 1)
                         ? LD_DEAD
                         : marker->type->step(marker, thread.state, (uint8_t)byte);
        if (next.state == LD_DEAD) {
            continue;
        }
        if (ld_trie_child_count(trie, child) == 0) {
            ld_mask_add_node(builder, trie, child);
        } else if (marker->type->is_match(marker, next.state)) {
            ld_state after = ld_recogniser_read(&network->recogniser, state_of(network, thread),
                                                (struct ld_bytes){&trie->bytes[child], 1});
            ld_mask_walk_from(builder, trie, child, &network->recogniser, after);
        } else {
            ld_mask_add_node(builder, trie, child);
            walk_marker(network, next, child, builder);
        }
    }
}

static bool add_beside_free_text(struct ld_network *network, ld_state state,
                                 struct ld_mask_builder *builder) {
    for (uint32_t i = 0; i < ld_thread_count(network, state); i++) {
        struct ld_thread thread = ld_threads_of(network, state)[i];
        const struct ld_frame *frame = ld_frame_at(network, thread.frame);
        bool is_text = frame->role == LD_FRAME_TEXT || frame->role == LD_FRAME_DISPATCH_TEXT;
        const struct ld_trie *rest =
            is_text ? ld_free_text_add_most(frame->recogniser, thread.state, builder) : NULL;
        if (rest != NULL) {
            ld_mask_walk(builder, rest, &network->recogniser, state);
            return true;
        }
    }
    return false;
}

void ld_network_add_tokens(struct ld_recogniser *recogniser, ld_state state,
                           struct ld_mask_builder *builder) {
    struct ld_network *network = (struct ld_network *)recogniser;
    if (add_beside_free_text(network, state, builder)) {
        return;
    }
    for (uint32_t i = 0; i < ld_thread_count(network, state) && ld_meter_ok(recogniser->meter);
         i++) {
        struct ld_thread thread = ld_threads_of(network, state)[i];
        const struct ld_frame *frame = ld_frame_at(network, thread.frame);
        if (frame->role == LD_FRAME_LITERAL || frame->role == LD_FRAME_GATE) {
            walk_marker(network, thread, LD_TRIE_ROOT, builder);
        } else if (frame->is_spent) {
            ld_mask_walk_all(recogniser, state_of(network, thread), builder);
        } else if (thread.frame != LD_ROOT_FRAME) {
            add_leaf(network, thread, builder);
        }
    }
}
