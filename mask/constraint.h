/* A compiled constraint from the inside.
 *
 * A machine builds states for every sequence that uses it and can drop none of them. So a
 * constraint keeps its source, and compiles another machine when the current one is crowded.
 * Matchers stay on theirs until it is full, and then move by replaying their tokens. */
#pragma once

#include "mask/machine.h"

struct ld_constraint {
    struct ld_entry entry;
    struct ld_index *index; /* a reference */
    const struct ld_constraint_limits *limits;
    struct ld_constraint_source source;
    struct ld_arena text; /* what the source points at */
    size_t compiled_memory;
    pthread_mutex_t lock;
    struct ld_machine *current; /* a reference, under the lock */
};

/* Both return a reference; the second, to a machine that nothing else has, or NULL. */
struct ld_machine *ld_constraint_machine(struct ld_constraint *constraint);
struct ld_machine *ld_constraint_recompile(const struct ld_constraint *constraint,
                                           const atomic_bool *cancelled, struct ld_error *error);

/* Makes the machine the one that new matchers get. */
void ld_constraint_adopt(struct ld_constraint *constraint, struct ld_machine *machine);
