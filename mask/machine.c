#include "mask/machine.h"

#include "mask/compose/compose.h"
#include "mask/finish/endings.h"
#include "mask/first_space.h"
#include "mask/json/tokens/tokens.h"
#include "mask/tokens/assembly.h"

enum {
    FIRST_MASK_CAPACITY = 64,
    CACHE_SHARES = 8, /* a machine keeps masks up to one such share of the cache from eviction */
    /* Of a job's work, no more than this for each byte that it added is taken to be of use later.
     */
    WORK_PER_BYTE = 16,
    /* A job within one such share of the limit is an ordinary one, and does not add up with others:
     * any long output would otherwise wear out machines, and be replayed on each. */
    ORDINARY_SHARES = 256,
    /* The meter misses some of what warmth saves, so a warm job gets only one such share of the
     * limit. */
    WARM_SHARES = 4,
    LONG_JOB = 4096, /* units of work: longer than it takes to wake a thread */
};

static struct ld_history_entry arrive(struct ld_machine *machine, ld_state state, uint32_t token) {
    struct ld_recogniser *recogniser = machine->recogniser;
    bool alive = state != LD_DEAD && ld_meter_ok(&machine->meter);
    return (struct ld_history_entry){
        state, token, .is_match = alive && recogniser->type->is_match(recogniser, state)};
}

static uint64_t warm_work(const struct ld_machine *machine) {
    return machine->step_work / WARM_SHARES;
}

void ld_machine_begin(struct ld_machine *machine, const char *job, bool is_cold) {
    if (pthread_mutex_trylock(&machine->lock) != 0) {
        pthread_mutex_lock(&machine->turnstile);
        pthread_mutex_lock(&machine->lock);
        pthread_mutex_unlock(&machine->turnstile);
    }
    struct ld_meter *meter = &machine->meter;
    meter->job = job;
    meter->serial++;
    meter->is_cold = is_cold;
    meter->work_limit = is_cold ? machine->step_work : warm_work(machine);
    meter->work = machine->built_work = is_cold ? 0 : machine->built_work;
    meter->saved_work = 0;
    meter->was_full = false;
    meter->error.code = LD_OK;
    machine->memory_before = meter->memory;
}

enum ld_outcome ld_machine_end(struct ld_machine *machine, struct ld_error *error) {
    const struct ld_meter *meter = &machine->meter;
    uint64_t work = meter->work - machine->built_work;
    if (meter->memory > machine->memory_before && work > warm_work(machine) / ORDINARY_SHARES) {
        uint64_t most = machine->built_work +
                        WORK_PER_BYTE * (uint64_t)(meter->memory - machine->memory_before);
        machine->built_work = meter->work < most ? meter->work : most;
    }
    enum ld_outcome outcome = LD_DONE;
    if (!ld_meter_ok(meter)) {
        *error = meter->error;
        bool outgrown = meter->was_full || ld_meter_cold_work(meter) > meter->work_limit;
        outcome = outgrown ? LD_OUTGROWN : LD_FAILED;
    }
    pthread_mutex_unlock(&machine->lock);
    if (work > LONG_JOB) {
        pthread_mutex_lock(&machine->turnstile);
        pthread_mutex_unlock(&machine->turnstile);
    }
    return outcome;
}

struct ld_history_entry ld_machine_read(struct ld_machine *machine,
                                        const struct ld_state_history *history, uint32_t token,
                                        struct ld_bytes piece) {
    if (machine->network != NULL) {
        return ld_network_take(machine->network, history, token, piece);
    }
    struct ld_recogniser *recogniser = machine->recogniser;
    ld_state from = ld_state_history_last(history).state;
    ld_state state = LD_DEAD;
    enum ld_token_role role = machine->index->roles[token];
    if (role == LD_ROLE_TEXT) {
        state = ld_recogniser_end_token(recogniser, ld_recogniser_read(recogniser, from, piece));
    } else if (role == LD_ROLE_SPECIAL && recogniser->type->step_special != NULL) {
        state = recogniser->type->step_special(recogniser, from, token);
    }
    return arrive(machine, state, token);
}

struct ld_history_entry ld_machine_step(struct ld_machine *machine,
                                        const struct ld_state_history *history, uint32_t token) {
    if (machine->drops_first_space && history->length == 0) {
        struct ld_history_entry next = ld_first_space_step(machine, token);
        if (next.state != LD_DEAD) {
            return next;
        }
    }
    return ld_machine_read(machine, history, token, ld_index_piece(machine->index, token));
}

/* The state's slot, or the empty one where it belongs. States are numbers that the recogniser
 * chose, so a multiplication spreads them well enough. */
static struct ld_known_mask *slot_of(struct ld_known_mask *masks, size_t capacity, ld_state state) {
    size_t slot = (state * UINT64_C(0x9E3779B97F4A7C15)) >> (64 - __builtin_ctzll(capacity));
    while (masks[slot].state != state && masks[slot].state != LD_DEAD) {
        slot = (slot + 1) & (capacity - 1);
    }
    return &masks[slot];
}

static void forget_masks(struct ld_machine *machine) {
    for (size_t i = 0; i < machine->mask_capacity; i++) {
        if (machine->masks[i].state != LD_DEAD) {
            ld_entry_release(&machine->masks[i].set->entry);
        }
    }
    free(machine->masks);
    machine->masks = NULL;
    machine->mask_capacity = machine->mask_count = machine->mask_memory = 0;
}

static bool make_room_for_mask(struct ld_machine *machine) {
    if (machine->mask_count * 2 < machine->mask_capacity) {
        return true;
    }
    size_t capacity =
        machine->mask_capacity == 0 ? FIRST_MASK_CAPACITY : machine->mask_capacity * 2;
    struct ld_known_mask *masks = calloc(capacity, sizeof *masks);
    if (masks == NULL) {
        return false;
    }
    for (size_t i = 0; i < machine->mask_capacity; i++) {
        if (machine->masks[i].state != LD_DEAD) {
            *slot_of(masks, capacity, machine->masks[i].state) = machine->masks[i];
        }
    }
    free(machine->masks);
    machine->masks = masks;
    machine->mask_capacity = capacity;
    return true;
}

/* A mask that is forgotten stays in the cache until its turn comes, and may be found there. */
static void remember_mask(struct ld_machine *machine, ld_state state, struct ld_token_set *set) {
    const struct ld_cache *cache = machine->index->entry.cache;
    if (machine->mask_memory > cache->budget / CACHE_SHARES || ld_cache_is_overfull(cache)) {
        forget_masks(machine);
    }
    if (make_room_for_mask(machine)) {
        ld_entry_retain(&set->entry);
        *slot_of(machine->masks, machine->mask_capacity, state) =
            (struct ld_known_mask){state, set};
        machine->mask_count++;
        machine->mask_memory += set->entry.size;
    }
}

struct ld_token_set *ld_machine_mask(struct ld_machine *machine, ld_state state) {
    struct ld_token_set *set = machine->mask_capacity == 0
                                   ? NULL
                                   : slot_of(machine->masks, machine->mask_capacity, state)->set;
    if (set != NULL) {
        ld_entry_retain(&set->entry);
        return set;
    }
    set = ld_mask_build(machine->index, machine->recogniser, state);
    if (set != NULL) {
        remember_mask(machine, state, set);
    }
    return set;
}

struct ld_machine *ld_machine_new(const struct ld_constraint_source *source,
                                  const struct ld_index *index,
                                  const struct ld_constraint_limits *limits,
                                  const atomic_bool *cancelled, struct ld_error *error) {
    struct ld_machine *machine = malloc(sizeof *machine);
    if (machine == NULL) {
        ld_out_of_memory(error);
        return NULL;
    }
    *machine = (struct ld_machine){
        .lock = PTHREAD_MUTEX_INITIALIZER,
        .turnstile = PTHREAD_MUTEX_INITIALIZER,
        .meter = {.job = "compiling the constraint",
                  .serial = ld_key_unique().words[0],
                  .work_limit = limits->compile_work,
                  .memory_limit = limits->constraint_memory,
                  .cancelled = cancelled},
        .index = index,
        .step_work = limits->step_work,
        .references = 1,
    };
    struct ld_meter *meter = &machine->meter;
    machine->recogniser = ld_source_compile(source, index, meter);
    if (machine->recogniser != NULL) {
        machine->network = ld_network_of(machine->recogniser);
        machine->start = machine->network != NULL ? ld_network_first(machine->network)
                                                  : arrive(machine, machine->recogniser->start, 0);
    }
    machine->drops_first_space =
        machine->recogniser != NULL && ld_first_space_is_dropped(machine, source->language.kind);
    if (!ld_meter_check(meter)) {
        *error = meter->error;
        ld_machine_release(machine);
        return NULL;
    }
    if (source->language.kind == LD_LANGUAGE_JSON_SCHEMA || machine->network != NULL) {
        ld_mask_prepare(index, ld_json_prepare_tokens);
    }
    meter->cancelled = NULL;
    machine->crowded_at = meter->memory + (meter->memory_limit - meter->memory) / 2;
    return machine;
}

struct ld_machine *ld_machine_retain(struct ld_machine *machine) {
    atomic_fetch_add_explicit(&machine->references, 1, memory_order_relaxed);
    return machine;
}

void ld_machine_release(struct ld_machine *machine) {
    if (machine != NULL && atomic_fetch_sub(&machine->references, 1) == 1) {
        forget_masks(machine);
        if (machine->first_mask != NULL) {
            ld_entry_release(&machine->first_mask->entry);
        }
        ld_endings_free(machine->endings);
        ld_recogniser_free(machine->recogniser);
        ld_table_free(&machine->prices);
        pthread_mutex_destroy(&machine->lock);
        pthread_mutex_destroy(&machine->turnstile);
        free(machine);
    }
}

size_t ld_machine_memory(const struct ld_machine *machine) {
    return sizeof *machine + machine->meter.memory +
           machine->mask_capacity * sizeof *machine->masks;
}

bool ld_machine_is_crowded(struct ld_machine *machine) {
    pthread_mutex_lock(&machine->lock);
    bool crowded =
        machine->meter.memory > machine->crowded_at || machine->built_work > warm_work(machine) / 2;
    pthread_mutex_unlock(&machine->lock);
    return crowded;
}
