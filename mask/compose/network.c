/* Numbers the states, and makes a recogniser of them. */
#include "mask/compose/network.h"

#include "mask/compose/compose.h"
#include "mask/compose/guide.h"

/* With its share of the table, and with the slack of growing arrays. */
enum {
    MEMORY_PER_STATE = 96,
    MEMORY_PER_THREAD = 2 * sizeof(struct ld_thread)
};

static struct ld_network *self_of(struct ld_recogniser *recogniser) {
    return (struct ld_network *)recogniser;
}

static ld_state add_state(struct ld_network *network, const ld_threads *threads, uint64_t hash) {
    struct ld_meter *meter = network->recogniser.meter;
    struct ld_network_state added = {(uint32_t)network->threads.count, (uint32_t)threads->count,
                                     .is_match = false};
    for (size_t i = 0; i < threads->count; i++) {
        added.is_match |= threads->items[i].frame == LD_ROOT_FRAME;
    }
    ld_state state = network->states.count + 1;
    if (!ld_meter_memory(meter, MEMORY_PER_STATE + threads->count * MEMORY_PER_THREAD) ||
        !ld_meter_allocated(
            meter, LD_ARRAY_RESERVE(&network->states, 1) &&
                       LD_ARRAY_APPEND(&network->threads, threads->items, threads->count) &&
                       ld_table_insert(&network->state_numbers, hash, state))) {
        return LD_DEAD;
    }
    network->states.items[network->states.count++] = added;
    return state;
}

ld_state ld_network_number(struct ld_front *front) {
    struct ld_network *network = front->network;
    const ld_threads *threads = &front->threads;
    ld_front_close(front);
    if (threads->count == 0) {
        return LD_DEAD;
    }
    for (size_t i = 0; i < threads->count; i++) {
        threads->items[i].history = 0;
    }
    size_t size = threads->count * sizeof *threads->items;
    uint64_t hash = ld_hash(threads->items, size);
    struct ld_probe probe = ld_table_probe(&network->state_numbers, hash);
    while (ld_table_next(&network->state_numbers, &probe)) {
        if (ld_thread_count(network, probe.value) == threads->count &&
            memcmp(ld_threads_of(network, probe.value), threads->items, size) == 0) {
            return probe.value;
        }
    }
    return add_state(network, threads, hash);
}

static ld_state follow(struct ld_network *network, ld_state state, struct ld_symbol symbol) {
    struct ld_front *front = &network->fronts[0];
    ld_front_reset(front, 0, false);
    ld_front_step(front, ld_threads_of(network, state), ld_thread_count(network, state), symbol);
    return ld_network_number(front);
}

/* A walk through free text takes the same few steps over and over. */
static ld_state step(struct ld_recogniser *recogniser, ld_state state, uint8_t byte) {
    struct ld_network *network = self_of(recogniser);
    struct ld_known_step *known = &network->known_steps[(state * 131 + byte) % LD_KNOWN_STEPS];
    if (known->from == state && known->byte == byte) {
        return known->to;
    }
    ld_state next = follow(network, state, (struct ld_symbol){.value = byte});
    if (ld_meter_ok(recogniser->meter)) {
        *known = (struct ld_known_step){(uint32_t)state, (uint32_t)next, byte};
    }
    return next;
}

static ld_state step_special(struct ld_recogniser *recogniser, ld_state state, uint32_t token) {
    return follow(self_of(recogniser), state, (struct ld_symbol){token, .is_whole = true});
}

static bool is_match(struct ld_recogniser *recogniser, ld_state state) {
    return self_of(recogniser)->states.items[state - 1].is_match;
}

static void next_bytes(struct ld_recogniser *recogniser, ld_state state,
                       struct ld_byte_set *bytes) {
    const struct ld_network *network = self_of(recogniser);
    for (uint32_t i = 0; i < ld_thread_count(network, state) && ld_meter_work(recogniser->meter, 1);
         i++) {
        struct ld_thread thread = ld_threads_of(network, state)[i];
        if (thread.frame == LD_ROOT_FRAME) {
            continue;
        }
        struct ld_recogniser *leaf = ld_frame_at(network, thread.frame)->recogniser;
        ld_byte_set_unite(bytes, ld_recogniser_next_bytes(leaf, thread.state));
    }
}

static struct ld_token_list next_specials(struct ld_recogniser *recogniser, ld_state state,
                                          struct ld_token_list all) {
    struct ld_network *network = self_of(recogniser);
    ld_ids *specials = &network->specials;
    bool has_marker = false;
    bool has_all = false;
    specials->count = 0;
    for (uint32_t i = 0; i < ld_thread_count(network, state); i++) {
        struct ld_thread thread = ld_threads_of(network, state)[i];
        const struct ld_part_frame *frame = ld_frame_at(network, thread.frame);
        bool is_marker = frame->role == LD_FRAME_LITERAL || frame->role == LD_FRAME_GATE;
        has_marker |= is_marker || frame->role == LD_FRAME_DISPATCH_TEXT;
        if (is_marker || thread.frame == LD_ROOT_FRAME) {
            continue;
        }
        struct ld_token_list more =
            ld_recogniser_next_specials(frame->recogniser, thread.state, all);
        if ((more.ids != all.ids || !has_all) && ld_meter_work(recogniser->meter, more.count)) {
            ld_meter_allocated(recogniser->meter, LD_ARRAY_APPEND(specials, more.ids, more.count));
        }
        has_all |= more.ids == all.ids;
    }
    if (has_marker) {
        ld_meter_allocated(recogniser->meter,
                           LD_ARRAY_APPEND(specials, network->named.items, network->named.count));
    }
    return (struct ld_token_list){specials->items, specials->count};
}

static bool add_whole_tokens(struct ld_recogniser *recogniser, ld_state state,
                             struct ld_mask_builder *builder) {
    const struct ld_network *network = self_of(recogniser);
    bool has_any = false;
    for (uint32_t i = 0; i < ld_thread_count(network, state); i++) {
        struct ld_thread thread = ld_threads_of(network, state)[i];
        struct ld_recogniser *leaf = ld_frame_at(network, thread.frame)->recogniser;
        if (leaf != NULL && leaf->type->add_whole_tokens != NULL) {
            has_any |= leaf->type->add_whole_tokens(leaf, thread.state, builder);
        }
    }
    return has_any;
}

static void destroy(struct ld_recogniser *recogniser) {
    struct ld_network *network = self_of(recogniser);
    for (size_t i = 0; i < network->owned.count; i++) {
        ld_recogniser_free(network->owned.items[i]);
    }
    for (size_t i = 0; i < LD_COUNT_OF(network->fronts); i++) {
        ld_front_free(&network->fronts[i]);
    }
    free(network->elements.items);
    free(network->owned.items);
    free(network->named.items);
    free(network->frames.items);
    free(network->states.items);
    free(network->threads.items);
    free(network->events.items);
    free(network->marks.items);
    free(network->specials.items);
    ld_table_free(&network->leaves);
    ld_table_free(&network->names);
    ld_table_free(&network->frame_numbers);
    ld_memo_free(&network->memo);
    ld_table_free(&network->state_numbers);
    ld_table_free(&network->readings);
    ld_arena_free(&network->arena);
    free(network);
}

static const struct ld_recogniser_type type = {
    .step = step,
    .is_match = is_match,
    .next_bytes = next_bytes,
    .step_special = step_special,
    .next_specials = next_specials,
    .add_tokens = ld_network_add_tokens,
    .add_whole_tokens = add_whole_tokens,
    .guide = &ld_network_guide,
    .free = destroy,
};

struct ld_network *ld_network_of(struct ld_recogniser *recogniser) {
    return recogniser->type == &type ? self_of(recogniser) : NULL;
}

struct ld_network *ld_network_new(const struct ld_index *index, struct ld_meter *meter) {
    struct ld_network *network = calloc(1, sizeof *network);
    if (network == NULL || !LD_ARRAY_PUSH(&network->frames, (struct ld_part_frame){0})) {
        ld_meter_allocated(meter, false);
        free(network);
        return NULL;
    }
    network->recogniser = (struct ld_recogniser){&type, meter, LD_DEAD};
    network->index = index;
    network->memo.meter = meter;
    network->key = ld_key_unique();
    for (size_t i = 0; i < LD_COUNT_OF(network->fronts); i++) {
        network->fronts[i].network = network;
    }
    ld_meter_memory(meter, sizeof *network);
    return network;
}

void *ld_network_allocate(struct ld_network *network, size_t count, size_t item_size) {
    struct ld_meter *meter = network->recogniser.meter;
    void *memory = ld_meter_memory(meter, count * item_size)
                       ? ld_arena_allocate(&network->arena, count, item_size)
                       : NULL;
    ld_meter_allocated(meter, memory != NULL);
    return memory;
}

struct ld_recogniser *ld_network_own(struct ld_network *network, struct ld_recogniser *recogniser) {
    struct ld_meter *meter = network->recogniser.meter;
    if (recogniser == NULL || !ld_meter_ok(meter) ||
        !ld_meter_allocated(meter, LD_ARRAY_PUSH(&network->owned, recogniser))) {
        ld_recogniser_free(recogniser);
        return NULL;
    }
    return recogniser;
}
