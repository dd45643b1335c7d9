/* An ending spells the rest of some thread's JSON, which has a bound of its own, with markers
 * around each value that the style writes. Where values do not nest, those are the open parameter
 * and the ones that the schema needs. Where they do, each byte of the JSON may be one. */
#include "mask/arguments/ending_bound.h"

#include "mask/arguments/states.h"
#include "mask/json/guide.h"
#include "mask/json/value.h"

enum {
    LONGEST_ENTITY = sizeof "&quot;" - 1,
    LONGEST_ESCAPE = sizeof "\\u0000" - 1,
    /* The commas, brackets or ends of values that a thread may have written and not yet read. */
    WRITTEN_AHEAD = 2,
};

static uint64_t greater(uint64_t a, uint64_t b) {
    return a > b ? a : b;
}

/* Of any one alternative, without the rules that it calls. */
static uint64_t markers_of_rule(const struct ld_style *style, const struct ld_instruction *at) {
    uint64_t most = 0;
    for (uint64_t size = 0; at != NULL && at->opcode != LD_OP_RETURN; at++) {
        size = at->opcode == LD_OP_OR     ? 0
               : at->opcode == LD_OP_READ ? size + strlen(ld_instruction_marker(style, at))
                                          : size + (at->opcode == LD_OP_MARGIN);
        most = greater(most, size);
    }
    return most;
}

/* A value passes through each rule at most once. The entities in its key are counted apart. */
static uint64_t markers_of_value(const struct ld_style *style) {
    uint64_t size = 0;
    for (size_t rule = 0; rule < LD_RULE_COUNT; rule++) {
        size += rule == LD_RULE_KEY ? 0 : markers_of_rule(style, style->rules[rule]);
    }
    return size;
}

static uint64_t most_needed_parameters(const struct ld_json_machine *json) {
    const struct ld_slot *root = ld_json_record(json, json->recogniser.start);
    uint64_t most = 0;
    for (uint32_t i = 0; i < root->node->shape_count; i++) {
        const struct ld_shape *shape = root->node->shapes[i];
        if (shape->type == LD_JSON_OBJECT) {
            uint64_t required = 0;
            for (uint32_t j = 0; j < shape->objects.property_count; j++) {
                required += shape->objects.properties[j].required;
            }
            most = greater(most, greater(required, shape->objects.min_count) +
                                     shape->objects.witness_count);
        }
    }
    return most;
}

/* An ending has at most `fixed` bytes, and `per_byte` for each of its JSON. */
struct expansion {
    uint64_t fixed;
    uint64_t per_byte;
};

static const struct expansion *expansion_of(const struct ld_transducer *transducer,
                                            struct ld_memo *memo) {
    struct expansion *expansion = ld_memo_find_memory(memo, transducer, 0);
    if (expansion == NULL && (expansion = ld_memo_allocate(memo, 1, sizeof *expansion)) != NULL) {
        const struct ld_style *style = transducer->style;
        uint64_t markers = markers_of_value(style);
        uint64_t spelling = (style->escaped[0] == '\0' ? 1 : LONGEST_ENTITY) + style->repeats_keys;
        *expansion = style->nests
                         ? (struct expansion){WRITTEN_AHEAD * markers, spelling + markers}
                         : (struct expansion){
                               (1 + most_needed_parameters(transducer->json)) * markers, spelling};
        ld_memo_put(memo, transducer, 0, (uintptr_t)expansion);
    }
    return expansion;
}

/* What one token may write. A comma or bracket that it does not hold takes a marker, which is no
 * shorter than a value's end. */
static struct ld_reach reach_in_json(const struct ld_style *style, struct ld_reach reach) {
    uint32_t implied = WRITTEN_AHEAD + reach.bytes / (uint32_t)strlen(style->value_end);
    reach.commas += implied;
    if (style->nests) {
        reach.brackets += implied;
        reach.bytes *= LONGEST_ESCAPE;
    }
    return reach;
}

static uint64_t farthest_in_json(struct ld_json_machine *json, const struct ld_style_thread *thread,
                                 struct ld_reach reach, struct ld_memo *memo) {
    uint64_t size = thread->unique == LD_DEAD
                        ? ld_json_farthest(json, thread->json, reach, memo)
                        : ld_unique_farthest(json, thread->unique, reach, memo);
    return thread->continuation == LD_DEAD
               ? size
               : size + ld_json_farthest(json, thread->continuation, reach, memo);
}

static uint64_t size_of_open_keys(const struct ld_transducer *transducer,
                                  struct ld_style_thread thread, struct ld_meter *meter) {
    uint64_t size = 0;
    for (; thread.at != NULL && ld_meter_work(meter, 1);
         thread = ld_transducer_caller(transducer, &thread)) {
        size += ld_transducer_key_size(transducer, thread.key);
    }
    return size;
}

uint32_t ld_arguments_farthest(struct ld_recogniser *recogniser, ld_state state,
                               struct ld_reach reach, struct ld_memo *memo) {
    const struct ld_arguments_machine *machine = (struct ld_arguments_machine *)recogniser;
    const struct ld_transducer *transducer = &machine->transducer;
    const struct ld_style_state *set = ld_arguments_set(machine, state);
    const struct expansion *expansion = expansion_of(transducer, memo);
    if (expansion == NULL) {
        return LD_FAR;
    }
    struct ld_reach written = reach_in_json(transducer->style, reach);
    uint64_t most = 0;
    for (uint32_t i = 0; i < set->count; i++) {
        const struct ld_style_thread *thread = &set->threads[i];
        uint64_t size =
            expansion->per_byte * farthest_in_json(transducer->json, thread, written, memo);
        if (transducer->style->repeats_keys) {
            size += size_of_open_keys(transducer, *thread, memo->meter) + reach.bytes;
        }
        most = greater(most, size);
    }
    return ld_distance_of(expansion->fixed + most);
}
