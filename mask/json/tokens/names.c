/* A name's state remembers its text, so a walk that stored the states it passes would store one for
 * each token that it tries, again for every item of an array. These walks keep their cursors on the
 * stack, and store one only to step it by something other than a plain character.
 *
 * Like every walk here, they recurse once for each byte of a token. */
#include "mask/json/tokens/names.h"

#include "base/bitset.h"
#include "mask/json/float_spelling.h"
#include "mask/json/name.h"
#include "mask/json/number.h"
#include "mask/json/numeral.h"

struct probe {
    struct ld_name_cursor cursor; /* before the unfinished character, if there is one */
    struct probe *parent;
    ld_state state; /* LD_DEAD until it is stored */
};

struct name_walk {
    struct ld_json_machine *machine;
    struct ld_mask_builder *builder;
    const struct ld_trie *trie;
    bool follows_all_seen; /* or only those that may use up what starts like them */
    struct ld_refused_tokens refused;
};

static struct probe probe_of(const struct ld_json_machine *machine, ld_state name) {
    const struct ld_name_cursor *cursor = ld_json_record(machine, ld_spelling_whole(machine, name));
    return (struct probe){*cursor, .state = name};
}

static ld_state state_of(struct ld_json_machine *machine, struct probe *probe) {
    if (probe->state == LD_DEAD && probe->parent != NULL) {
        probe->state = ld_json_step(machine, state_of(machine, probe->parent),
                                    (uint8_t)probe->cursor.text.character);
    }
    return probe->state;
}

static bool is_partial(const struct probe *probe) {
    return ld_json_phase(probe->state) == LD_PHASE_PARTIAL;
}

static bool closes(const struct probe *probe, uint8_t byte) {
    return byte == '"' && !is_partial(probe);
}

static ld_state after_quote(struct ld_json_machine *machine, struct probe *probe) {
    return ld_name_may_close(machine, &probe->cursor)
               ? ld_json_step(machine, state_of(machine, probe), '"')
               : LD_DEAD;
}

/* Takes any byte but the closing quote. False if the name does not go on with it. */
static bool step(struct ld_json_machine *machine, struct probe *probe, uint8_t byte,
                 struct probe *next) {
    if (byte >= ' ' && byte < 0x80 && byte != '\\' && !is_partial(probe)) {
        next->parent = probe;
        next->state = LD_DEAD;
        return ld_name_advance(machine, &probe->cursor, byte, &next->cursor);
    }
    ld_state state = ld_json_step(machine, state_of(machine, probe), byte);
    if (state != LD_DEAD) {
        *next = probe_of(machine, state);
    }
    return state != LD_DEAD;
}

static void add_next_bytes(struct ld_json_machine *machine, const struct probe *probe,
                           struct ld_byte_set *bytes) {
    if (is_partial(probe)) {
        ld_json_next_bytes(machine, probe->state, bytes);
    } else {
        ld_name_first_bytes(machine, &probe->cursor, bytes);
        ld_byte_set_add(bytes, '\\');
        ld_byte_set_add(bytes, '"');
    }
}

/* ---- Walks ---- */

static void walk_name(struct name_walk *walk, uint32_t node, struct probe *probe) {
    const struct ld_trie *trie = walk->trie;
    struct ld_json_machine *machine = walk->machine;
    ld_mask_add_node(walk->builder, trie, node);
    struct ld_byte_set bytes = {0};
    add_next_bytes(machine, probe, &bytes);
    for (uint32_t child = trie->nodes[node].first_child; child < trie->nodes[node + 1].first_child;
         child++) {
        uint8_t byte = trie->bytes[child];
        struct probe next;
        if (!ld_bitset_has(bytes.bits, byte) || !ld_meter_work(ld_json_meter(machine), 1)) {
            continue;
        }
        if (closes(probe, byte)) {
            ld_mask_walk_from(walk->builder, trie, child, &machine->recogniser,
                              after_quote(machine, probe));
        } else if (step(machine, probe, byte, &next)) {
            walk_name(walk, child, &next);
        }
    }
}

void ld_names_walk(struct ld_json_machine *machine, const struct ld_group_source *source,
                   ld_state name, struct ld_mask_builder *builder) {
    struct name_walk walk = {machine, builder, .trie = source->trie};
    struct probe probe = probe_of(machine, name);
    for (size_t i = 0; i < source->starts.count; i++) {
        walk_name(&walk, source->starts.items[i].node, &probe);
    }
}

static void walk_numeral(struct name_walk *walk, uint32_t node, struct probe *probe) {
    const struct ld_trie *trie = walk->trie;
    struct ld_json_machine *machine = walk->machine;
    for (uint32_t child = trie->nodes[node].first_child; child < trie->nodes[node + 1].first_child;
         child++) {
        uint8_t byte = trie->bytes[child];
        struct probe next;
        if (!ld_number_has_byte(byte) || !ld_meter_work(ld_json_meter(machine), 1)) {
            continue;
        }
        if (step(machine, probe, byte, &next)) {
            ld_mask_add_node(walk->builder, trie, child);
            walk_numeral(walk, child, &next);
        } else if (ld_numeral_may_turn(&probe->cursor, byte)) {
            ld_mask_walk_from(walk->builder, trie, child, &machine->recogniser,
                              ld_json_step(machine, state_of(machine, probe), byte));
        }
    }
}

void ld_names_walk_numeral(struct ld_json_machine *machine, ld_state numeral, uint32_t room,
                           struct ld_mask_builder *builder) {
    if (numeral == LD_DEAD) {
        return;
    }
    if (ld_is_float_spelling(machine, numeral)) {
        ld_mask_walk(builder, ld_group_trie(builder, LD_GROUP_NUMERIC), &machine->recogniser,
                     numeral);
        return;
    }
    struct ld_group_source source = ld_group_source(builder, LD_GROUP_NUMERIC, room);
    struct name_walk walk = {machine, builder, .trie = source.trie};
    struct probe probe = probe_of(machine, numeral);
    for (size_t i = 0; i < source.starts.count; i++) {
        walk_numeral(&walk, source.starts.items[i].node, &probe);
    }
    free(source.starts.items);
}

/* ---- Corrections ---- */

/* Adds or refuses each token from the node down. */
static void decide(struct name_walk *walk, uint32_t node, ld_state state) {
    const struct ld_trie *trie = walk->trie;
    if (state == LD_DEAD || !ld_meter_work(ld_json_meter(walk->machine), 1)) {
        ld_mask_list_subtree(walk->builder, trie, node, &walk->refused.tokens);
        return;
    }
    ld_mask_add_node(walk->builder, trie, node);
    for (uint32_t child = trie->nodes[node].first_child; child < trie->nodes[node + 1].first_child;
         child++) {
        decide(walk, child, ld_json_step(walk->machine, state, trie->bytes[child]));
    }
}

/* Before its closing quote, a seen text shows only where all that start like it are used up. The
 * longest of those is then maximal, or a property. */
static bool may_differ(const struct name_walk *walk, const struct ld_name_cursor *cursor) {
    return walk->follows_all_seen
               ? ld_name_is_known(cursor)
               : cursor->first < cursor->end || ld_seen_has_maximal(cursor->seen);
}

/* The bytes on which the name may differ from the string that it was taken for. */
static struct ld_byte_set differing_bytes(const struct name_walk *walk, const struct probe *probe,
                                          ld_state string) {
    struct ld_json_machine *machine = walk->machine;
    const struct ld_name_cursor *cursor = &probe->cursor;
    struct ld_byte_set bytes = {0};
    if (cursor->term == LD_TERM_EMPTY || (is_partial(probe) && may_differ(walk, cursor))) {
        add_next_bytes(machine, probe, &bytes);
        ld_json_next_bytes(machine, string, &bytes);
    } else if (may_differ(walk, cursor)) {
        ld_name_known_bytes(machine, cursor, &bytes);
        ld_byte_set_add(&bytes, '\\');
        ld_byte_set_add(&bytes, '"');
    }
    return bytes;
}

static void correct_below(struct name_walk *walk, uint32_t node, struct probe *probe,
                          ld_state string, bool is_first) {
    const struct ld_trie *trie = walk->trie;
    struct ld_json_machine *machine = walk->machine;
    struct ld_byte_set bytes = differing_bytes(walk, probe, string);
    for (uint32_t child = trie->nodes[node].first_child; child < trie->nodes[node + 1].first_child;
         child++) {
        uint8_t byte = trie->bytes[child];
        if (!ld_bitset_has(bytes.bits, byte) || (is_first && closes(probe, byte)) ||
            !ld_meter_work(ld_json_meter(machine), 1)) {
            continue;
        }
        if (closes(probe, byte)) {
            decide(walk, child, after_quote(machine, probe));
            continue;
        }
        struct probe next;
        bool goes_on = step(machine, probe, byte, &next);
        ld_state next_string = ld_json_step(machine, string, byte);
        if (goes_on && next_string != LD_DEAD) {
            correct_below(walk, child, &next, next_string, false);
        } else if (goes_on) {
            walk_name(walk, child, &next);
        } else if (next_string != LD_DEAD) {
            walk->refused.some_stay_inside = true;
            decide(walk, child, LD_DEAD);
        }
    }
}

static void correct(struct name_walk *walk, const struct ld_group_source *source,
                    struct probe *probe, ld_state string) {
    for (size_t i = 0; i < source->starts.count; i++) {
        correct_below(walk, source->starts.items[i].node, probe, string, true);
    }
}

/* Where any text is a match, only a closing quote can show a difference. */
struct ld_refused_tokens ld_names_correct(struct ld_json_machine *machine,
                                          const struct ld_group_source *source,
                                          const struct ld_trie *closing, ld_state name,
                                          ld_state string, struct ld_mask_builder *builder) {
    struct probe probe = probe_of(machine, name);
    struct name_walk walk = {machine, builder, .trie = source->trie};
    bool needs_all = probe.cursor.term != LD_TERM_ANYTHING && closing != source->trie;
    if (needs_all) {
        correct(&walk, source, &probe, string);
    }
    if (!needs_all || probe.cursor.seen.node != NULL) {
        walk.trie = closing;
        walk.follows_all_seen = true;
        correct(&walk, source, &probe, string);
    }
    return walk.refused;
}
