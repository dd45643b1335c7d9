#include "mask/arguments/states.h"

static ld_state intern(struct ld_arguments_machine *machine, const struct ld_style_thread *threads,
                       size_t count) {
    struct ld_meter *meter = machine->recogniser.meter;
    size_t size = count * sizeof *threads;
    uint64_t hash = ld_hash(threads, size);
    struct ld_probe probe = ld_table_probe(&machine->states, hash);
    while (ld_table_next(&machine->states, &probe)) {
        const struct ld_style_state *known = ld_arguments_set(machine, probe.value);
        if (known->count == count && memcmp(known->threads, threads, size) == 0) {
            return probe.value;
        }
    }
    struct ld_style_state *set = ld_json_allocate(machine->transducer.json, sizeof *set + size);
    if (set == NULL || !ld_meter_memory(meter, LD_HASHED_SIZE + 2 * sizeof set)) {
        return LD_DEAD;
    }
    set->count = (uint32_t)count;
    memcpy(set->threads, threads, size);
    for (size_t i = 0; i < count; i++) {
        set->is_match |= threads[i].at == NULL;
    }
    bool stored = LD_ARRAY_PUSH(&machine->sets, set) &&
                  ld_table_insert(&machine->states, hash, machine->sets.count);
    return ld_meter_allocated(meter, stored) ? machine->sets.count : LD_DEAD;
}

ld_state ld_arguments_gather(struct ld_arguments_machine *machine) {
    struct ld_transducer *transducer = &machine->transducer;
    size_t count = transducer->readings.count;
    transducer->readings.count = 0;
    struct ld_style_thread *threads =
        count == 0 ? NULL : ld_json_scratch(transducer->json, count * sizeof *threads);
    if (threads == NULL) {
        return LD_DEAD;
    }
    for (size_t i = 0; i < count; i++) {
        const struct ld_style_thread *thread = &transducer->readings.items[i].thread;
        size_t place = i;
        for (; place > 0 && memcmp(&threads[place - 1], thread, sizeof *thread) > 0; place--) {
            threads[place] = threads[place - 1];
        }
        threads[place] = *thread;
    }
    return intern(machine, threads, count);
}

ld_state ld_arguments_state_of(struct ld_arguments_machine *machine,
                               struct ld_style_thread thread) {
    return intern(machine, &thread, 1);
}
