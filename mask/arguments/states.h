/* The recogniser of a style from the inside. Its states are sets of the transducer's threads, made
 * as they are reached: the subset construction. */
#pragma once

#include "mask/arguments/transducer.h"
#include "mask/tokens/index.h"

enum {
    /* What an entry costs in a table, which grows by doubling. */
    LD_HASHED_SIZE = 3 * sizeof(struct ld_table_slot),
};

struct ld_style_state {
    uint32_t count;
    bool is_match;
    bool has_bytes;
    struct ld_byte_set bytes;         /* that may come next, once `has_bytes` */
    struct ld_style_thread threads[]; /* sorted */
};

struct ld_arguments_machine {
    struct ld_recogniser recogniser;
    struct ld_transducer transducer;
    const struct ld_index *index;
    LD_ARRAY(struct ld_style_state *) sets; /* by state, less one */
    struct ld_table states;
    struct ld_table transitions;
    bool has_examined_tokens;
    bool may_pass_value_end; /* once `has_examined_tokens` */
    bool has_specials;
    struct ld_token_list specials; /* those that are part of a marker, once `has_specials` */
};

static inline struct ld_style_state *ld_arguments_set(const struct ld_arguments_machine *machine,
                                                      ld_state state) {
    return machine->sets.items[state - 1];
}

/* The state of the transducer's readings, which it takes away. */
ld_state ld_arguments_gather(struct ld_arguments_machine *machine);

/* The state of one thread alone. */
ld_state ld_arguments_state_of(struct ld_arguments_machine *machine, struct ld_style_thread thread);

/* Whether some token holds the whole end of a value and more. None does in a real vocabulary. */
bool ld_arguments_may_pass_value_end(struct ld_arguments_machine *machine,
                                     struct ld_mask_builder *builder);
struct ld_near_end ld_arguments_near_end(struct ld_recogniser *recogniser, ld_state state,
                                         struct ld_mask_builder *builder);
void ld_arguments_add_tokens(struct ld_recogniser *recogniser, ld_state state,
                             struct ld_mask_builder *builder);
