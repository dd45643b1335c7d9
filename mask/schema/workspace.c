#include "mask/schema/workspace.h"

#include <stdarg.h>
#include <stdio.h>

#include "mask/schema/pointer.h"

/* ---- Failing ---- */

void ld_work_abandon(struct ld_schema_workspace *work) {
    longjmp(work->escape, 1);
}

void ld_work_name_place(const struct ld_schema_workspace *work, const struct ld_json *place,
                        struct ld_error *error) {
    struct ld_pointer pointer = ld_pointer_to(work->document, place);
    if (pointer.key.data == NULL) {
        ld_error_prefix(error, "the schema");
    } else {
        ld_error_prefix(error, "%s at %s", ld_quote(pointer.key).text, pointer.text.text);
    }
}

void ld_work_fail(struct ld_schema_workspace *work, enum ld_code code, const struct ld_json *place,
                  const char *format, ...) {
    if (ld_meter_ok(work->meter)) {
        char message[LD_MESSAGE_SIZE];
        va_list arguments;
        va_start(arguments, format);
        vsnprintf(message, sizeof message, format, arguments);
        va_end(arguments);
        ld_error_set(&work->meter->error, code, "%s", message);
        ld_work_name_place(work, place, &work->meter->error);
    }
    ld_work_abandon(work);
}

void ld_work_descend(struct ld_schema_workspace *work) {
    if (++work->depth > LD_SCHEMA_MAX_DEPTH) {
        ld_work_fail(work, LD_LIMIT_EXCEEDED, work->origin,
                     "subschemas and references nest deeper than the limit of %d",
                     LD_SCHEMA_MAX_DEPTH);
    }
}

/* ---- Memory ---- */

static void charge_memory(struct ld_schema_workspace *work, size_t size) {
    work->charged += size;
    if (!ld_meter_memory(work->meter, size)) {
        ld_work_abandon(work);
    }
}

static void require_allocated(struct ld_schema_workspace *work, bool allocated) {
    if (!ld_meter_allocated(work->meter, allocated)) {
        ld_work_abandon(work);
    }
}

void ld_work_parse(struct ld_schema_workspace *work, struct ld_bytes text) {
    struct ld_meter *meter = work->meter;
    if (!ld_meter_check(meter) || !ld_meter_work(meter, text.size / 16)) {
        ld_work_abandon(work);
    }
    work->arena.limit = meter->memory_limit - meter->memory + 1;
    work->origin = work->document = ld_json_parse(text, &work->arena, &meter->error);
    work->arena.limit = 0;
    charge_memory(work, work->arena.size);
}

void ld_work_free(struct ld_schema_workspace *work) {
    work->meter->memory -= work->charged;
    ld_table_free(&work->interned);
    ld_arena_free(&work->arena);
}

void *ld_work_allocate(struct ld_schema_workspace *work, size_t count, size_t item_size) {
    charge_memory(work, count * item_size);
    void *memory = ld_arena_allocate(&work->arena, count, item_size);
    require_allocated(work, memory != NULL);
    return memory;
}

void ld_work_grow(struct ld_schema_workspace *work, void *items_address, size_t *capacity,
                  size_t item_size) {
    size_t larger = *capacity == 0 ? 4 : *capacity * 2;
    void *items = ld_work_allocate(work, larger, item_size);
    if (*capacity != 0) {
        const void *old;
        memcpy(&old, items_address, sizeof old);
        memcpy(items, old, *capacity * item_size);
    }
    memcpy(items_address, &items, sizeof items);
    *capacity = larger;
}

void ld_work_sort(struct ld_schema_workspace *work, void *items, size_t count, size_t item_size,
                  int (*compare)(const void *, const void *)) {
    const char *bytes = items;
    for (size_t i = 1; i < count; i++) {
        if (compare(bytes + (i - 1) * item_size, bytes + i * item_size) > 0) {
            ld_work_charge(work, count);
            qsort(items, count, item_size, compare);
            return;
        }
    }
}

/* ---- Interning ---- */

struct interned_record {
    size_t key_size;
    _Alignas(8) uint8_t bytes[];
};

void *ld_work_intern(struct ld_schema_workspace *work, enum ld_record_kind kind, const void *key,
                     size_t key_size, size_t size) {
    ld_work_charge(work, 1 + key_size / 128);
    /* Equal keys of different kinds differ in hash, so the kind need not be stored. */
    uint64_t hash = ld_hash(key, key_size) ^ kind;
    struct ld_probe probe = ld_table_probe(&work->interned, hash);
    while (ld_table_next(&work->interned, &probe)) {
        struct interned_record *record = ld_probe_pointer(&probe);
        if (record->key_size == key_size && memcmp(record->bytes, key, key_size) == 0) {
            return record->bytes;
        }
    }
    struct interned_record *record = ld_work_allocate(work, 1, sizeof *record + size);
    record->key_size = key_size;
    memcpy(record->bytes, key, key_size);
    charge_memory(work, 3 * sizeof(struct ld_table_slot));
    require_allocated(work, ld_table_insert(&work->interned, hash, (uintptr_t)record));
    return record->bytes;
}

const void *ld_work_intern_list(struct ld_schema_workspace *work, const void *items, size_t count,
                                size_t item_size) {
    size_t size = count * item_size;
    return count == 0 ? NULL : ld_work_intern(work, LD_RECORD_LIST, items, size, size);
}

bool ld_work_visit(struct ld_schema_workspace *work, const struct ld_json *place, uint32_t walk) {
    const uintptr_t key[] = {(uintptr_t)place, walk};
    uint8_t *record = ld_work_intern(work, LD_RECORD_VISIT, key, sizeof key, sizeof key + 1);
    bool is_first = record[sizeof key] == 0;
    record[sizeof key] = 1;
    return is_first;
}

/* The word follows its text in the record. */
struct ld_word *ld_work_word(struct ld_schema_workspace *work, struct ld_bytes text) {
    size_t offset = (text.size + 7) / 8 * 8;
    const void *key = text.size == 0 ? (const void *)"" : text.data;
    uint8_t *record =
        ld_work_intern(work, LD_RECORD_WORD, key, text.size, offset + sizeof(struct ld_word));
    struct ld_word *word = (void *)(record + offset);
    if (word->id == 0) {
        word->text = (struct ld_bytes){record, text.size};
        word->id = ++work->last_id;
    }
    return word;
}
