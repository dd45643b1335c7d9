/* Each kind takes the tokens that stay inside it from a shared set, and walks only those that leave
 * it. */
#include "mask/arguments/wide.h"

#include "mask/arguments/gap.h"
#include "mask/json/name.h"
#include "mask/json/string.h"
#include "mask/json/tokens/tokens.h"
#include "mask/json/unique/tokens.h"
#include "mask/regex/tokens.h"
#include "mask/tokens/nodes.h"

enum {
    /* Past these, the states of a key's pattern are not searched for one that runs out. */
    MOST_KEY_TERMS = 256,
};

/* Walks the tokens in which one of `before` is followed by one of `after`. */
static void walk_junctions(struct ld_mask_builder *builder, const struct ld_byte_set *before,
                           const char *after, struct ld_recogniser *recogniser, ld_state state) {
    for (; *after != '\0'; after++) {
        struct ld_bytes byte = {(const uint8_t *)after, 1};
        ld_mask_walk(builder, ld_mask_junctions(builder, before, byte), recogniser, state);
    }
}

/* Walks the tokens in which the text that the instruction reads is followed by a marker, or by a
 * margin if the text itself may refuse whitespace. */
static void walk_text_ends(const struct ld_style *style, const struct ld_instruction *at,
                           bool takes_whitespace, struct ld_recogniser *recogniser, ld_state state,
                           struct ld_mask_builder *builder) {
    struct ld_byte_set any;
    memset(&any, 0xFF, sizeof any);
    const char end[] = {style->value_end[0], '\0'};
    walk_junctions(builder, &any, at->opcode == LD_OP_KEY ? style->key_ends : end, recogniser,
                   state);
    if (at->opcode == LD_OP_STRING && at[2].opcode == LD_OP_MARGIN && !takes_whitespace) {
        walk_junctions(builder, &any, "\n", recogniser, state);
    }
}

static struct ld_character_class all_but(const char *bytes) {
    struct ld_character_class characters = {{~0U, ~0U, ~0U, ~0U}, LD_NON_ASCII_BYTES};
    for (; *bytes != '\0'; bytes++) {
        characters.ascii[*bytes / 32] &= ~(1U << *bytes % 32);
    }
    return characters;
}

/* ---- Strings ---- */

static bool is_open_string(const struct ld_json_machine *json, ld_state state) {
    enum ld_json_phase phase = ld_json_phase(state);
    return (phase == LD_PHASE_STRING || phase == LD_PHASE_COUNTED_STRING) &&
           !ld_string_rest(json, state).listed;
}

bool ld_style_is_in_open_string(const struct ld_arguments_machine *machine,
                                struct ld_style_thread thread) {
    enum ld_opcode opcode = thread.at->opcode;
    bool is_closed = opcode == LD_OP_MARGIN && thread.at[1].opcode == LD_OP_READ;
    return is_closed || ((opcode == LD_OP_MARGIN || opcode == LD_OP_STRING) &&
                         is_open_string(machine->transducer.json, thread.json));
}

static struct ld_bounded_term rest_of(const struct ld_json_machine *json, ld_state string) {
    struct ld_strings rest = ld_string_rest(json, string);
    return (struct ld_bounded_term){rest.term, rest.min_length, rest.max_length};
}

/* Whether every start of a match starts endless others, so that none is lost by having come. If so,
 * it also finds whether whitespace can follow each. */
static bool never_runs_out(struct ld_pool *pool, ld_term term, bool *takes_whitespace) {
    *takes_whitespace = true;
    ld_term reached[MOST_KEY_TERMS];
    size_t count = ld_term_reachable(pool, term, reached, MOST_KEY_TERMS);
    for (size_t i = 0; i < count; i++) {
        if (ld_term_count(pool, reached[i], LD_ENDLESS) < LD_ENDLESS) {
            return false;
        }
        for (const char *space = LD_WHITESPACE; *space != '\0'; space++) {
            *takes_whitespace &= ld_term_step(pool, reached[i], (uint8_t)*space) != LD_TERM_EMPTY;
        }
    }
    return count > 0;
}

static void take_back_line_starts(struct ld_mask_builder *builder, struct ld_mask_mark mark) {
    const struct ld_trie *all = ld_mask_all(builder);
    uint32_t node = ld_trie_child(all, LD_TRIE_ROOT, '\n');
    if (node != LD_TRIE_ROOT) {
        ld_ids tokens = {0};
        ld_mask_list_subtree(builder, all, node, &tokens);
        ld_mask_take_back(builder, mark, &tokens);
        free(tokens.items);
    }
}

static void fill_string(struct ld_recogniser *recogniser, ld_state state,
                        struct ld_mask_builder *builder) {
    struct ld_arguments_machine *machine = (struct ld_arguments_machine *)recogniser;
    struct ld_json_machine *json = machine->transducer.json;
    const struct ld_style_thread *thread = ld_arguments_set(machine, state)->threads;
    if (thread->at->opcode == LD_OP_STRING) {
        struct ld_bounded_term rest = rest_of(json, thread->json);
        struct ld_mask_mark mark = ld_mask_mark(builder);
        ld_term_add_tokens(json->pool, rest, all_but(""), builder);
        if (thread->count == LD_MARGIN_SKIPPED) {
            take_back_line_starts(builder, mark);
        }
        bool takes_whitespace = false;
        bool is_endless = rest.max == LD_UNBOUNDED && rest.min == 0 &&
                          never_runs_out(json->pool, rest.term, &takes_whitespace);
        walk_text_ends(machine->transducer.style, thread->at, is_endless && takes_whitespace,
                       recogniser, state, builder);
    } else {
        ld_mask_walk_all(recogniser, state, builder);
    }
}

/* The tokens below a node of the trie of all, as a recogniser to hand to a filler. */
struct branch {
    struct ld_recogniser recogniser;
    struct ld_recogniser *style;
    uint32_t node;
};

static void fill_branch(struct ld_recogniser *recogniser, ld_state state,
                        struct ld_mask_builder *builder) {
    const struct branch *branch = (struct branch *)recogniser;
    ld_mask_walk_from(builder, ld_mask_all(builder), branch->node, branch->style, state);
}

/* For a thread in a string or in its margins. Cut off from what is around it, the rest of
 * LD_RULE_STRING is the same for every such string of every schema. */
void ld_style_add_string(struct ld_arguments_machine *machine, struct ld_style_thread thread,
                         uint32_t node, struct ld_mask_builder *builder) {
    struct ld_json_machine *json = machine->transducer.json;
    const struct ld_style *style = machine->transducer.style;
    struct ld_style_thread alone = {thread.at, LD_JSON_END, .count = thread.count};
    struct ld_bounded_term near = {LD_TERM_EMPTY, 0, 0};
    if (is_open_string(json, thread.json)) {
        alone.json = ld_json_with_extra(thread.json, LD_JSON_END);
        near = ld_bounded_within(json->pool, rest_of(json, alone.json),
                                 ld_mask_longest_piece(builder));
    }
    struct ld_term_hash hash = ld_term_hash(json->pool, near.term);
    uint64_t words[] = {(uintptr_t)style,
                        (uintptr_t)thread.at,
                        hash.low,
                        hash.high,
                        (uint64_t)near.min << 32 | near.max,
                        (uint64_t)machine->transducer.most_whitespace << 32 | thread.count,
                        node};
    struct ld_key key = ld_key_of(words, sizeof words);
    ld_state lexeme = ld_arguments_state_of(machine, alone);
    if (node != LD_TRIE_ROOT) {
        struct branch branch = {.style = &machine->recogniser, .node = node};
        ld_mask_add_shared(builder, key, &branch.recogniser, lexeme, fill_branch);
        return;
    }
    ld_mask_add_shared(builder, key, &machine->recogniser, lexeme, fill_string);
    if (ld_arguments_may_pass_value_end(machine, builder)) {
        uint8_t last = (uint8_t)style->value_end[strlen(style->value_end) - 1];
        ld_mask_walk(builder, ld_mask_leavers(builder, key, &machine->recogniser, lexeme, last),
                     &machine->recogniser, ld_arguments_state_of(machine, thread));
    }
}

/* ---- Keys, and the strings of an array whose items differ ---- */

/* Follows the keys that the schema names, which need not match the pattern of the others. */
struct named_keys {
    struct ld_recogniser recogniser;
    struct ld_transducer *transducer;
    const struct ld_instruction *at;
};

static ld_state step_named(struct ld_recogniser *recogniser, ld_state state, uint8_t byte) {
    const struct named_keys *keys = (struct named_keys *)recogniser;
    struct ld_json_machine *json = keys->transducer->json;
    char room[8];
    struct ld_bytes text = ld_instruction_escape(keys->transducer->style, keys->at, byte, room);
    state = text.size == 0 ? LD_DEAD : ld_recogniser_read(&json->recogniser, state, text);
    return state != LD_DEAD &&
                   ld_name_is_known(ld_json_record(json, ld_spelling_whole(json, state)))
               ? state
               : LD_DEAD;
}

static void next_named(struct ld_recogniser *recogniser, ld_state state,
                       struct ld_byte_set *bytes) {
    struct ld_json_machine *json = ((struct named_keys *)recogniser)->transducer->json;
    if (ld_json_phase(state) == LD_PHASE_NAME) {
        ld_name_known_bytes(json, ld_json_record(json, state), bytes);
    } else {
        ld_json_next_bytes(json, state, bytes);
    }
}

/* Reads the starts of a pattern's matches. */
struct pattern {
    struct ld_recogniser recogniser;
    struct ld_pool *pool;
    const char *escaped;
};

static ld_state step_pattern(struct ld_recogniser *recogniser, ld_state state, uint8_t byte) {
    const struct pattern *pattern = (struct pattern *)recogniser;
    return ld_byte_is_among(byte, pattern->escaped)
               ? LD_DEAD
               : ld_term_step_byte(pattern->pool, (ld_term)state, byte);
}

static void fill_name(struct ld_recogniser *recogniser, ld_state state,
                      struct ld_mask_builder *builder) {
    const struct ld_gap *gap = (struct ld_gap *)recogniser;
    const struct pattern *pattern = (struct pattern *)gap->next;
    if (gap->room > 0) {
        ld_mask_walk_all(recogniser, state, builder);
    } else {
        ld_term_add_tokens(pattern->pool,
                           (struct ld_bounded_term){(ld_term)gap->after, 0, LD_UNBOUNDED},
                           all_but(pattern->escaped), builder);
    }
}

/* Up to `room` whitespace comes first: Gemma's keys have no marker, so a token may hold both. */
bool ld_style_add_name(struct ld_arguments_machine *machine, struct ld_style_thread thread,
                       uint32_t room, struct ld_mask_builder *builder) {
    static const struct ld_recogniser_type pattern_type = {.step = step_pattern};
    static const struct ld_recogniser_type keys_type = {.step = step_named,
                                                        .next_bytes = next_named};
    const struct ld_style *style = machine->transducer.style;
    struct ld_json_machine *json = machine->transducer.json;
    struct ld_meter *meter = machine->recogniser.meter;
    ld_term term = ((const struct ld_name_cursor *)ld_json_record(json, thread.json))->term;
    bool takes_whitespace;
    ld_state state = never_runs_out(json->pool, term, &takes_whitespace)
                         ? ld_arguments_state_of(machine, thread)
                         : LD_DEAD;
    if (state == LD_DEAD) {
        return false;
    }
    struct pattern pattern = {{&pattern_type, meter, term},
                              json->pool,
                              thread.at->opcode == LD_OP_KEY ? style->escaped : ""};
    struct ld_gap gap = ld_gap_before(room, &pattern.recogniser, term);
    struct ld_term_hash hash = ld_term_hash(json->pool, term);
    uint64_t words[] = {(uintptr_t)pattern.escaped, room, hash.low, hash.high};
    ld_mask_add_shared(builder, ld_key_of(words, sizeof words), &gap.recogniser,
                       gap.recogniser.start, fill_name);

    struct named_keys keys = {{&keys_type, meter, thread.json}, &machine->transducer, thread.at};
    gap = ld_gap_before(room, &keys.recogniser, thread.json);
    ld_mask_walk_all(&gap.recogniser, gap.recogniser.start, builder);

    gap = ld_gap_before(room, &machine->recogniser, state);
    walk_text_ends(style, thread.at, takes_whitespace, &gap.recogniser, gap.recogniser.start,
                   builder);
    return true;
}

/* ---- Containers ---- */

/* Steps the JSON recogniser itself, and so makes no states, until the container closes. A state of
 * the style then takes the place of the extra bits, which the end of a document does not use. */
struct container {
    struct ld_recogniser recogniser;
    struct ld_arguments_machine *machine;
    ld_state closed;
};

static ld_state step_container(struct ld_recogniser *recogniser, ld_state state, uint8_t byte) {
    const struct container *container = (struct container *)recogniser;
    struct ld_recogniser *style = &container->machine->recogniser;
    ld_state after = container->closed;
    if (ld_json_phase(state) == LD_PHASE_END) {
        after = style->type->step(style, ld_json_extra(state), byte);
    } else {
        state = ld_json_step(container->machine->transducer.json, state, byte);
        if (state != LD_JSON_END) {
            return state;
        }
    }
    return after == LD_DEAD ? LD_DEAD : ld_json_with_extra(LD_JSON_END, (uint32_t)after);
}

void ld_style_add_container(struct ld_arguments_machine *machine, struct ld_style_thread thread,
                            struct ld_mask_builder *builder) {
    static const struct ld_recogniser_type type = {.step = step_container};
    struct ld_byte_set brackets = {0};
    ld_byte_set_add(&brackets, ']');
    ld_byte_set_add(&brackets, '}');
    const char ends[] = {machine->transducer.style->value_end[0], ' ', '\t', '\n', '\r', '\0'};
    if (thread.unique != LD_DEAD) {
        ld_unique_add_tokens(machine->transducer.json, thread.unique, builder);
        walk_junctions(builder, &brackets, ends, &machine->recogniser,
                       ld_arguments_state_of(machine, thread));
        return;
    }
    ld_mask_add_state(&machine->transducer.json->recogniser, thread.json, builder);
    struct ld_translation closed = {.thread = thread};
    closed.thread.json = LD_JSON_END;
    ld_transducer_follow(&machine->transducer, closed);
    struct container container = {
        {&type, machine->recogniser.meter, thread.json}, machine, ld_arguments_gather(machine)};
    walk_junctions(builder, &brackets, ends, &container.recogniser, thread.json);
}
