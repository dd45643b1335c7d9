/* A thread is as far from a match as its JSON is, and then the markers that its rules have yet to
 * read. So that each step on the way is seen to get nearer, a call weighs more than the markers
 * that it can bring, and a byte of JSON more than the calls. */
#include "mask/arguments/guide.h"

#include "mask/arguments/ending_bound.h"
#include "mask/arguments/states.h"
#include "mask/json/guide.h"
#include "mask/json/unique/states.h"

enum {
    CALL_WEIGHT = 64,
    JSON_WEIGHT = 512,
    LONE_BYTE = 0x01, /* no token has it beside another */
};

static uint64_t rest_of_rule(const struct ld_transducer *transducer,
                             const struct ld_style_thread *thread) {
    uint64_t size = 0;
    for (const struct ld_instruction *at = thread->at; at->opcode > LD_OP_OR; at++) {
        size += at->opcode == LD_OP_READ ? strlen(ld_instruction_marker(transducer->style, at))
                : at->opcode == LD_OP_KEY_AGAIN ? ld_transducer_key_size(transducer, thread->key)
                : at->opcode == LD_OP_CALL      ? CALL_WEIGHT
                                                : 0;
    }
    bool has_begun = thread->at->opcode == LD_OP_READ || thread->at->opcode == LD_OP_KEY_AGAIN;
    bool owes_margin = thread->at->opcode == LD_OP_MARGIN && thread->count == LD_MARGIN_OWED;
    return size + owes_margin - (has_begun ? thread->count : 0);
}

static struct ld_estimate estimate_of_thread(struct ld_transducer *transducer,
                                             const struct ld_style_thread *thread,
                                             struct ld_memo *memo) {
    if (thread->at == NULL) {
        return (struct ld_estimate){0};
    }
    struct ld_estimate estimate = ld_json_estimate(transducer->json, thread->json, memo);
    uint64_t json = estimate.distance;
    if (thread->continuation != LD_DEAD) {
        json += ld_json_estimate(transducer->json, thread->continuation, memo).distance;
    }
    uint64_t markers = 1;
    for (struct ld_style_thread rule = *thread; rule.at != NULL && ld_meter_work(memo->meter, 1);
         rule = ld_transducer_caller(transducer, &rule)) {
        markers += rest_of_rule(transducer, &rule);
    }
    if (thread->at->opcode == LD_OP_READ) {
        estimate.move = LD_BYTE_MOVE(
            (uint8_t)ld_instruction_marker(transducer->style, thread->at)[thread->count]);
    }
    return (struct ld_estimate){ld_distance_of(json * JSON_WEIGHT + markers), estimate.move};
}

static struct ld_estimate estimate(struct ld_recogniser *recogniser, ld_state state,
                                   struct ld_memo *memo) {
    struct ld_arguments_machine *machine = (struct ld_arguments_machine *)recogniser;
    const struct ld_style_state *set = ld_arguments_set(machine, state);
    struct ld_estimate best = {.distance = LD_FAR};
    for (uint32_t i = 0; i < set->count; i++) {
        best = ld_estimate_shorter(
            best, estimate_of_thread(&machine->transducer, &set->threads[i], memo));
    }
    return best;
}

static struct ld_style_thread loosen(struct ld_json_machine *json, struct ld_style_thread thread,
                                     struct ld_abstraction_limits limits, struct ld_memo *memo) {
    if (thread.unique == LD_DEAD) {
        thread.json = ld_json_abstract(json, thread.json, limits, memo);
    } else {
        thread.unique = ld_unique_abstract(json, thread.unique, limits, memo);
        thread.json =
            thread.unique == LD_DEAD ? LD_DEAD : ld_unique_at(json, thread.unique)->place.json;
    }
    return thread;
}

/* The key that is being read, if the style will repeat it and the JSON has forgotten it; or 0. */
static uint32_t forgotten_key(struct ld_json_machine *json, const struct ld_style_state *set,
                              struct ld_abstraction_limits limits, struct ld_memo *memo) {
    for (uint32_t i = 0; i < set->count; i++) {
        const struct ld_style_thread *thread = &set->threads[i];
        if (thread->key != 0 && thread->at->opcode == LD_OP_KEY &&
            ld_json_phase(loosen(json, *thread, limits, memo).json) == LD_PHASE_STRING) {
            return thread->key;
        }
    }
    return 0;
}

static bool is_at(const struct ld_style_thread *thread, enum ld_opcode opcode) {
    return thread->at != NULL && thread->at->opcode == opcode;
}

static bool is_in_text(const struct ld_style_thread *thread) {
    return is_at(thread, LD_OP_STRING) || is_at(thread, LD_OP_KEY);
}

/* A string or key may end after any byte, and the threads in which it has just ended remember it.
 * Returns those with the texts' own, to be followed anew from their abstractions; or NULL. */
static const struct ld_style_state *ended_texts(struct ld_arguments_machine *machine,
                                                const struct ld_style_state *set) {
    for (uint32_t i = 0; i < set->count; i++) {
        if (is_in_text(&set->threads[i])) {
            ld_transducer_follow(&machine->transducer,
                                 (struct ld_translation){.thread = set->threads[i]});
        }
    }
    ld_state ended = ld_arguments_gather(machine);
    return ended == LD_DEAD ? NULL : ld_arguments_set(machine, ended);
}

static uint32_t count_strings(const struct ld_style_state *set) {
    uint32_t count = 0;
    for (uint32_t i = 0; i < set->count; i++) {
        count += is_at(&set->threads[i], LD_OP_STRING);
    }
    return count;
}

static bool has_thread(const struct ld_style_state *set, const struct ld_style_thread *thread) {
    bool has = false;
    for (uint32_t i = 0; set != NULL && i < set->count && !has; i++) {
        has = memcmp(&set->threads[i], thread, sizeof *thread) == 0;
    }
    return has;
}

/* A forgotten key gives way to one that takes a token for each of its bytes, as no other takes
 * more. */
static ld_state abstract(struct ld_recogniser *recogniser, ld_state state,
                         struct ld_abstraction_limits limits, struct ld_memo *memo) {
    struct ld_arguments_machine *machine = (struct ld_arguments_machine *)recogniser;
    struct ld_transducer *transducer = &machine->transducer;
    const struct ld_style_state *set = ld_arguments_set(machine, state);
    uint32_t kind = ld_abstraction_kind(limits);
    uint64_t known;
    if (ld_memo_find(memo, set, kind, &known)) {
        return known;
    }
    const struct ld_style_state *ended = ended_texts(machine, set);
    /* Where one string is all there is, a reading that has ended it is nearer than any that runs
     * on. */
    limits.is_alone &= ended == set && count_strings(set) == 1;
    uint32_t key = forgotten_key(transducer->json, set, limits, memo);
    uint32_t blank = ld_transducer_blank_key(transducer, key, LONE_BYTE);
    for (uint32_t i = 0; i < set->count; i++) {
        struct ld_style_thread thread = loosen(transducer->json, set->threads[i], limits, memo);
        thread.key = thread.key == key ? blank : thread.key;
        if (is_in_text(&set->threads[i])) {
            ld_transducer_follow(transducer, (struct ld_translation){.thread = thread});
        } else if (!has_thread(ended, &set->threads[i])) {
            ld_transducer_keep(transducer, (struct ld_translation){.thread = thread});
        }
    }
    return ld_memo_put(memo, set, kind, ld_arguments_gather(machine));
}

static bool is_blind_past_ascii(struct ld_recogniser *recogniser, ld_state state) {
    struct ld_arguments_machine *machine = (struct ld_arguments_machine *)recogniser;
    const struct ld_style_state *set = ld_arguments_set(machine, state);
    for (uint32_t i = 0; i < set->count; i++) {
        const struct ld_style_thread *thread = &set->threads[i];
        struct ld_byte_set next = {0};
        ld_transducer_next_bytes(&machine->transducer, thread, &next);
        if ((next.bits[6] | next.bits[7]) != 0 &&
            (thread->at->opcode == LD_OP_READ || thread->at->opcode == LD_OP_KEY_AGAIN ||
             !ld_json_is_blind_past_ascii(machine->transducer.json, thread->json))) {
            return false;
        }
    }
    return true;
}

static bool has_captured(struct ld_recogniser *recogniser, ld_state state) {
    struct ld_arguments_machine *machine = (struct ld_arguments_machine *)recogniser;
    const struct ld_style_state *set = ld_arguments_set(machine, state);
    bool has = false;
    for (uint32_t i = 0; i < set->count && !has; i++) {
        has = ld_json_has_captured(machine->transducer.json, set->threads[i].json);
    }
    return has;
}

const struct ld_guide ld_arguments_guide = {estimate, abstract, is_blind_past_ascii,
                                            ld_arguments_farthest, .has_captured = has_captured};
