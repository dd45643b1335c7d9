/* Two Aho-Corasick searches run side by side, one for the triggers and one for the excludes. The
 * token sets depend on those lists alone, so all constraints with the same lists share them. */
#include "mask/compose/free_text.h"

#include "base/bitset.h"
#include "mask/compose/marker.h"
#include "mask/tokens/assembly.h"
#include "mask/tokens/nodes.h"
#include "mask/tokens/walk.h"

enum {
    NEVER_IN_MARKERS = 0xFE,
    /* A search cannot be stopped while it is built, so its most is charged beforehand. */
    MEMORY_PER_BYTE = 160,
    WORK_PER_BYTE = 4,
    FEW_LAST_BYTES = 4,
};

struct free_text {
    struct ld_recogniser recogniser;
    struct ld_search *trigger_search; /* either may be NULL */
    struct ld_search *exclude_search;
    const struct ld_bytes *triggers;
    size_t trigger_count;
    struct ld_byte_set last_bytes; /* of the markers that end in text */
    struct ld_key key;
    const struct ld_index *index;
    bool is_counted;
    bool any_special;
};

/* A state, unpacked. */
struct place {
    uint32_t trigger; /* in counted text, the characters that are left instead */
    uint32_t exclude;
    uint32_t owed; /* continuation bytes that belong to the last counted character */
};

static struct place place_of(ld_state state) {
    state--;
    return (struct place){(uint32_t)(state >> 32), (uint32_t)state >> 2, state & 3};
}

static ld_state state_of(struct place place) {
    return ((ld_state)place.trigger << 32 | place.exclude << 2 | place.owed) + 1;
}

static const struct free_text *self_of(const struct ld_recogniser *recogniser) {
    return (const struct free_text *)recogniser;
}

static struct ld_found found_by(const struct ld_search *search, uint32_t state) {
    return search == NULL ? (struct ld_found){0} : ld_search_found(search, state);
}

static struct place search_on(const struct free_text *text, struct place place, uint8_t byte) {
    if (text->trigger_search != NULL) {
        place.trigger = ld_search_step(text->trigger_search, place.trigger, byte);
    }
    if (text->exclude_search != NULL) {
        place.exclude = ld_search_step(text->exclude_search, place.exclude, byte);
    }
    return place;
}

static bool has_fired(const struct free_text *text, struct place place) {
    return found_by(text->trigger_search, place.trigger).size > 0;
}

static bool has_stopped(const struct free_text *text, struct place place) {
    return has_fired(text, place) || found_by(text->exclude_search, place.exclude).size > 0;
}

/* A trigger wins over an exclude that the same byte completes. */
static ld_state unless_excluded(const struct free_text *text, struct place place) {
    return has_stopped(text, place) && !has_fired(text, place) ? LD_DEAD : state_of(place);
}

struct ld_found ld_free_text_fired(const struct ld_recogniser *recogniser, ld_state state) {
    return found_by(self_of(recogniser)->trigger_search, place_of(state).trigger);
}

uint32_t ld_free_text_progress(const struct ld_recogniser *recogniser, ld_state state) {
    const struct ld_search *search = self_of(recogniser)->trigger_search;
    return search == NULL ? 0 : ld_search_depth(search, place_of(state).trigger);
}

static uint32_t search_through(const struct ld_search *search, struct ld_bytes marker) {
    uint32_t state = LD_SEARCH_START;
    for (size_t i = 0; i < marker.size; i++) {
        state = ld_search_step(search, state, marker.data[i]);
    }
    return state;
}

bool ld_free_text_repeats(const struct ld_recogniser *recogniser, size_t trigger) {
    const struct ld_search *search = self_of(recogniser)->trigger_search;
    return ld_search_found(search, search_through(search, self_of(recogniser)->triggers[trigger]))
               .index != trigger;
}

struct ld_bytes ld_free_text_begun(const struct ld_recogniser *recogniser, ld_state state) {
    const struct free_text *text = self_of(recogniser);
    uint32_t size = ld_free_text_progress(recogniser, state);
    for (size_t i = 0; i < text->trigger_count && ld_meter_work(recogniser->meter, size); i++) {
        struct ld_bytes start = {text->triggers[i].data, size};
        if (size <= text->triggers[i].size &&
            search_through(text->trigger_search, start) == place_of(state).trigger) {
            return start;
        }
    }
    return (struct ld_bytes){0};
}

bool ld_free_text_can_fire(struct ld_recogniser *recogniser) {
    const struct free_text *text = self_of(recogniser);
    for (size_t i = 0; i < text->trigger_count; i++) {
        struct place place = {0};
        for (size_t k = 0; !has_stopped(text, place); k++) {
            place = search_on(text, place, text->triggers[i].data[k]);
        }
        if (has_fired(text, place)) {
            return true;
        }
    }
    return false;
}

static bool is_match(struct ld_recogniser *recogniser, ld_state state) {
    const struct free_text *text = self_of(recogniser);
    return text->trigger_search == NULL || has_fired(text, place_of(state));
}

static struct place search_text(const struct free_text *text, ld_state state, uint8_t byte) {
    return search_on(text, place_of(state), byte == LD_CODE_LEAD ? NEVER_IN_MARKERS : byte);
}

/* False if the byte starts a character too many. */
static bool count_byte(struct place *place, uint8_t byte) {
    if (place->owed > 0 && (byte & 0xC0) == 0x80) {
        place->owed--;
        return true;
    }
    place->owed = (byte >= 0xC0) + (byte >= 0xE0) + (byte >= 0xF0);
    return place->trigger-- > 0;
}

static ld_state step(struct ld_recogniser *recogniser, ld_state state, uint8_t byte) {
    const struct free_text *text = self_of(recogniser);
    struct place place = search_text(text, state, byte);
    return text->is_counted && !count_byte(&place, byte) ? LD_DEAD : unless_excluded(text, place);
}

static ld_state step_special(struct ld_recogniser *recogniser, ld_state state, uint32_t token) {
    const struct free_text *text = self_of(recogniser);
    struct ld_token_code code = ld_token_code(token);
    struct place place = place_of(state);
    for (size_t i = 0; i < LD_CODE_SIZE; i++) {
        place = search_on(text, place, code.bytes[i]);
    }
    bool is_free = text->any_special && text->index->roles[token] == LD_ROLE_SPECIAL;
    bool is_in_trigger = ld_free_text_progress(recogniser, state_of(place)) > 0;
    return is_free || is_in_trigger ? unless_excluded(text, place) : LD_DEAD;
}

static struct ld_token_list next_specials(struct ld_recogniser *recogniser, ld_state state,
                                          struct ld_token_list all) {
    (void)state;
    return self_of(recogniser)->any_special ? all : (struct ld_token_list){0};
}

/* Matches where the text first stops, for whichever reason. */
struct stop_finder {
    struct ld_recogniser recogniser;
    const struct free_text *text;
    ld_ids tokens;
};

static bool is_stop(struct ld_recogniser *recogniser, ld_state state) {
    return has_stopped(((struct stop_finder *)recogniser)->text, place_of(state));
}

static ld_state step_to_stop(struct ld_recogniser *recogniser, ld_state state, uint8_t byte) {
    const struct free_text *text = ((struct stop_finder *)recogniser)->text;
    return is_stop(recogniser, state) ? LD_DEAD : state_of(search_text(text, state, byte));
}

static void note_stoppers(const struct ld_walk *walk, uint32_t node) {
    ld_walk_subtree(walk, node, &((struct stop_finder *)walk->recogniser)->tokens);
}

static void find_stoppers(struct stop_finder *finder, const struct ld_trie *candidates) {
    struct ld_walk walk = {candidates, &finder->recogniser, finder->recogniser.meter,
                           .on_match = note_stoppers};
    ld_walk_below(&walk, LD_TRIE_ROOT, finder->recogniser.start);
}

/* A token that completes a marker holds its last byte. One that holds two is listed twice. */
static void list_stoppers(struct ld_mask_builder *builder, const void *context,
                          ld_spellings *list) {
    struct stop_finder finder = *(const struct stop_finder *)context;
    const struct ld_byte_set *last_bytes = &finder.text->last_bytes;
    if (ld_byte_set_count(last_bytes) > FEW_LAST_BYTES) {
        find_stoppers(&finder, ld_mask_all(builder));
    } else {
        for (uint32_t byte = 0; byte <= UINT8_MAX; byte++) {
            if (ld_bitset_has(last_bytes->bits, byte)) {
                find_stoppers(&finder, ld_mask_containing(builder, (uint8_t)byte));
            }
        }
    }
    for (size_t i = 0; i < finder.tokens.count; i++) {
        struct ld_spelling token =
            ld_index_spelling(ld_mask_index(builder), finder.tokens.items[i]);
        ld_meter_allocated(ld_mask_meter(builder), LD_ARRAY_PUSH(list, token));
    }
    free(finder.tokens.items);
}

/* Names the searches' place, whatever the count. */
static struct ld_key key_of_searches(const struct free_text *text, ld_state state) {
    struct place place = place_of(state);
    return ld_key_with(
        text->key, text->is_counted ? state_of((struct place){.exclude = place.exclude}) : state);
}

static const struct ld_trie *stoppers_from(const struct free_text *text, ld_state state,
                                           struct ld_mask_builder *builder) {
    static const struct ld_recogniser_type type = {.step = step_to_stop, .is_match = is_stop};
    struct stop_finder finder = {{&type, text->recogniser.meter, state}, .text = text};
    return ld_mask_shared_trie(builder, key_of_searches(text, state), list_stoppers, &finder);
}

const struct ld_trie *ld_free_text_add_most(struct ld_recogniser *recogniser, ld_state state,
                                            struct ld_mask_builder *builder) {
    const struct free_text *text = self_of(recogniser);
    if (text->is_counted && place_of(state).trigger < ld_mask_longest_piece(builder)) {
        return NULL;
    }
    const struct ld_trie *stoppers = stoppers_from(text, state, builder);
    ld_mask_add_all_but(builder, key_of_searches(text, state), stoppers);
    return stoppers;
}

static bool fits(struct ld_bytes piece, struct place place) {
    size_t taken = piece.size <= place.trigger ? piece.size : 0;
    while (taken < piece.size && count_byte(&place, piece.data[taken])) {
        taken++;
    }
    return taken == piece.size;
}

static void add_fitting(struct ld_recogniser *recogniser, ld_state state,
                        struct ld_mask_builder *builder) {
    const struct ld_index *index = ld_mask_index(builder);
    uint32_t *bits =
        ld_meter_work(recogniser->meter, index->size / 4) ? ld_mask_new_bits(builder) : NULL;
    if (bits == NULL) {
        return;
    }
    for (uint32_t token = 0; token < index->size; token++) {
        if (index->roles[token] == LD_ROLE_TEXT &&
            fits(ld_index_piece(index, token), place_of(state))) {
            ld_bitset_add(bits, token);
        }
    }
    ld_mask_add_bits(builder, bits);
    free(bits);
}

/* Only counted text near its limit comes here. What fits the count is the same for any excludes. */
static void add_tokens(struct ld_recogniser *recogniser, ld_state state,
                       struct ld_mask_builder *builder) {
    struct place count = place_of(state);
    count.exclude = LD_SEARCH_START;
    struct ld_key key = {{(uintptr_t)recogniser->type, state_of(count)}};
    struct ld_mask_mark mark = ld_mask_mark(builder);
    ld_mask_add_shared(builder, key, recogniser, state, add_fitting);
    ld_ids excluded = {0};
    ld_mask_list_subtree(builder, stoppers_from(self_of(recogniser), state, builder), LD_TRIE_ROOT,
                         &excluded);
    ld_mask_take_back(builder, mark, &excluded);
    free(excluded.items);
}

static void destroy(struct ld_recogniser *recogniser) {
    ld_search_free(self_of(recogniser)->trigger_search);
    ld_search_free(self_of(recogniser)->exclude_search);
    free(recogniser);
}

static struct ld_search *search_for(struct free_text *text, const struct ld_bytes *markers,
                                    size_t count) {
    struct ld_meter *meter = text->recogniser.meter;
    size_t bytes = 0;
    for (size_t i = 0; i < count; i++) {
        const uint8_t *end = markers[i].data + markers[i].size;
        if (markers[i].size < LD_CODE_SIZE || end[-LD_CODE_SIZE] != LD_CODE_LEAD) {
            ld_bitset_add(text->last_bytes.bits, end[-1]);
        }
        bytes += markers[i].size;
    }
    text->key = ld_key_with_strings(ld_key_with(text->key, count), markers, count);
    if (count == 0 || !ld_meter_memory(meter, 1024 + bytes * MEMORY_PER_BYTE) ||
        !ld_meter_work(meter, bytes * WORK_PER_BYTE)) {
        return NULL;
    }
    struct ld_search *search = ld_search_new(markers, count);
    ld_meter_allocated(meter, search != NULL);
    return search;
}

/* An exclude that names a special token is excluded in letters too. */
static const struct ld_bytes *read_excludes(struct ld_composer *composer,
                                            const struct ld_node *text, size_t *count) {
    const struct ld_bytes *markers =
        ld_markers_read(composer, "exclude", text->strings, text->string_count);
    struct ld_bytes *all = ld_composer_allocate(composer, 2 * text->string_count, sizeof *all);
    for (size_t i = 0; all != NULL && i < text->string_count; i++) {
        all[(*count)++] = markers[i];
        if (markers[i].data != text->strings[i].data) {
            all[(*count)++] = text->strings[i];
        }
    }
    return all;
}

struct ld_recogniser *ld_free_text_new(struct ld_composer *composer, const struct ld_node *node,
                                       const struct ld_bytes *triggers, size_t trigger_count) {
    static const struct ld_recogniser_type type = {
        .step = step,
        .is_match = is_match,
        .step_special = step_special,
        .next_specials = next_specials,
        .add_tokens = add_tokens,
        .free = destroy,
    };
    size_t exclude_count = 0;
    const struct ld_bytes *excludes = read_excludes(composer, node, &exclude_count);
    struct free_text *text = excludes == NULL ? NULL : malloc(sizeof *text);
    if (text == NULL) {
        ld_meter_allocated(composer->meter, false);
        return NULL;
    }
    struct place start = {.trigger = node->has_max ? node->max : LD_SEARCH_START};
    *text = (struct free_text){
        .recogniser = {&type, composer->meter, state_of(start)},
        .triggers = triggers,
        .trigger_count = trigger_count,
        .key = {{(uintptr_t)&type}},
        .index = composer->index,
        .is_counted = node->has_max,
        .any_special = node->any_special,
    };
    text->trigger_search = search_for(text, triggers, trigger_count);
    text->exclude_search = search_for(text, excludes, exclude_count);
    if (!ld_meter_memory(composer->meter, sizeof *text)) {
        destroy(&text->recogniser);
        return NULL;
    }
    return &text->recogniser;
}
