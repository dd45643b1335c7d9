/* Stores the machine's records. */
#include "mask/json/machine.h"

enum {
    MOST_RECORDS = 1 << (32 - LD_PHASE_BITS),
    /* What a record costs in the list and in the table, which both grow by doubling. */
    LISTED_SIZE = 2 * sizeof(void *),
    HASHED_SIZE = 3 * sizeof(struct ld_table_slot),
};

void *ld_json_allocate(struct ld_json_machine *machine, size_t size) {
    struct ld_meter *meter = ld_json_meter(machine);
    if (!ld_meter_work(meter, 1 + size / 64) || !ld_meter_memory(meter, size)) {
        return NULL;
    }
    void *memory = ld_arena_allocate(&machine->arena, 1, size);
    ld_meter_allocated(meter, memory != NULL);
    return memory;
}

void *ld_json_scratch(struct ld_json_machine *machine, size_t size) {
    struct ld_meter *meter = ld_json_meter(machine);
    if (!ld_meter_work(meter, size / 64) ||
        !ld_meter_allocated(meter, LD_ARRAY_RESERVE(&machine->scratch, size + 1))) {
        return NULL;
    }
    return memset(machine->scratch.items, 0, size);
}

uint32_t ld_json_register(struct ld_json_machine *machine, void *record) {
    struct ld_meter *meter = ld_json_meter(machine);
    if (machine->records.count == MOST_RECORDS) {
        return LD_METER_FAIL(meter, LD_LIMIT_EXCEEDED, "the schema needs more than %d states",
                             MOST_RECORDS);
    }
    bool listed = ld_meter_memory(meter, LISTED_SIZE) &&
                  ld_meter_allocated(meter, LD_ARRAY_PUSH(&machine->records, record));
    return listed ? (uint32_t)machine->records.count - 1 : 0;
}

/* A value in the table is an id, under a label that says what it may be compared with. */
uint32_t ld_json_intern(struct ld_json_machine *machine, enum ld_record_type type,
                        const void *identity, size_t identity_size, size_t size) {
    struct ld_meter *meter = ld_json_meter(machine);
    if (!ld_meter_work(meter, 1 + identity_size / 64)) {
        return 0;
    }
    uint32_t label = (uint32_t)identity_size << 4 | type;
    uint64_t hash = ld_hash(identity, identity_size);
    struct ld_probe probe = ld_table_probe(&machine->interned, hash);
    while (ld_table_next(&machine->interned, &probe)) {
        uint32_t id = (uint32_t)probe.value;
        if (probe.value >> 32 == label &&
            memcmp(machine->records.items[id], identity, identity_size) == 0) {
            return id;
        }
    }
    void *record = ld_json_allocate(machine, size);
    if (record == NULL || !ld_meter_memory(meter, HASHED_SIZE)) {
        return 0;
    }
    uint32_t id = ld_json_register(machine, memcpy(record, identity, identity_size));
    bool stored = id != 0 && ld_table_insert(&machine->interned, hash, (uint64_t)label << 32 | id);
    return ld_meter_allocated(meter, stored) ? id : 0;
}

ld_state *ld_json_transition(struct ld_json_machine *machine, ld_state from, uint32_t input) {
    uint64_t identity[] = {from, input};
    uint32_t id = ld_json_intern(machine, LD_RECORD_TRANSITION, identity, sizeof identity,
                                 sizeof identity + sizeof(ld_state));
    return id == 0 ? NULL : (ld_state *)machine->records.items[id] + LD_COUNT_OF(identity);
}
