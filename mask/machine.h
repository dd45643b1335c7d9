/* A recogniser with its lock, its meter and the masks of the states that have been asked about.
 * Matchers on any threads share one, and it only grows: see constraint.h for what then happens. */
#pragma once

#include "mask/compiler.h"
#include "mask/state_history.h"
#include "mask/tokens/set.h"

struct ld_endings;

struct ld_known_mask {
    ld_state state;
    struct ld_token_set *set; /* a reference */
};

struct ld_machine {
    pthread_mutex_t lock;
    /* Held by the next in line for the lock. A long job passes it on leaving, since its thread
     * would otherwise take the lock again before a sleeping one has woken. */
    pthread_mutex_t turnstile;
    struct ld_meter meter;
    struct ld_recogniser *recogniser;
    struct ld_network *network; /* the same, if it is one */
    const struct ld_index *index;
    struct ld_known_mask *masks; /* a hash table, at most half full */
    size_t mask_capacity;
    size_t mask_count;
    size_t mask_memory; /* of the sets that it holds */

    struct ld_endings *endings; /* NULL until some matcher has a budget */

    struct ld_history_entry start;
    bool drops_first_space;
    struct ld_token_set *first_mask; /* a reference, once ld_first_space_mask has made it */
    size_t crowded_at;               /* the memory at which it has used half of its room to grow */
    uint64_t step_work;              /* the limit on a cold job */
    /* The work that costly jobs put into its states. Every job starts with that on its meter, so
     * that none gets under the limit thanks to what they built. */
    uint64_t built_work;
    size_t memory_before;   /* the job */
    struct ld_table prices; /* see charges.h */
    atomic_size_t references;
};

/* Returns one reference, or NULL. The index must outlive it. */
struct ld_machine *ld_machine_new(const struct ld_constraint_source *source,
                                  const struct ld_index *index,
                                  const struct ld_constraint_limits *limits,
                                  const atomic_bool *cancelled, struct ld_error *error);
struct ld_machine *ld_machine_retain(struct ld_machine *machine);
void ld_machine_release(struct ld_machine *machine);

/* Both are for a caller without the lock; the first, only while no matcher has the machine. */
size_t ld_machine_memory(const struct ld_machine *machine);
bool ld_machine_is_crowded(struct ld_machine *machine);

enum ld_outcome {
    LD_DONE,
    LD_FAILED,
    LD_OUTGROWN, /* failed for a limit on memory or work, so a new machine may succeed */
};

/* A job holds the lock and has a sound meter. A cold one is for a machine that has done nothing but
 * read a text. It takes nothing from the cache, so its outcome follows from that text alone, and it
 * may do all the work of the limit. Any other is outgrown well short of that. */
void ld_machine_begin(struct ld_machine *machine, const char *job, bool is_cold);
enum ld_outcome ld_machine_end(struct ld_machine *machine, struct ld_error *error);

/* These are for jobs. */

/* Where the token leads from the end of the history. The state is LD_DEAD if it is not allowed. */
struct ld_history_entry ld_machine_step(struct ld_machine *machine,
                                        const struct ld_state_history *history, uint32_t token);
/* The same, for a token that is taken to have that piece. */
struct ld_history_entry ld_machine_read(struct ld_machine *machine,
                                        const struct ld_state_history *history, uint32_t token,
                                        struct ld_bytes piece);
/* Returns a reference, or NULL when the meter has failed. */
struct ld_token_set *ld_machine_mask(struct ld_machine *machine, ld_state state);
