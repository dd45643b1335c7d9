/* A mask is the union of its threads' masks. Free text allows nearly all tokens, so beside it only
 * the rest are looked at. */
#include "mask/compose/free_text.h"
#include "mask/compose/network.h"
#include "mask/tokens/nodes.h"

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
        const struct ld_part_frame *frame = ld_frame_at(network, thread.frame);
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
        const struct ld_part_frame *frame = ld_frame_at(network, thread.frame);
        if (frame->role == LD_FRAME_LITERAL || frame->role == LD_FRAME_GATE) {
            walk_marker(network, thread, LD_TRIE_ROOT, builder);
        } else if (frame->is_spent) {
            ld_mask_walk_all(recogniser, state_of(network, thread), builder);
        } else if (thread.frame != LD_ROOT_FRAME) {
            ld_leaf_add_tokens(network, thread, builder);
        }
    }
}
