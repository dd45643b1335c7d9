#include "mask/json/unique/values.h"

#include <float.h>
#include <stdio.h>

#include "mask/json/sizes.h"

enum {
    LONGEST_DOUBLE = sizeof "-1.2345678901234567e-308" - 1,
    AROUND_PART = sizeof ",\"\"" - 1,
};

static uint32_t intern(struct ld_json_machine *machine, struct ld_value value) {
    uint32_t id = ld_json_intern(machine, LD_RECORD_VALUE, &value.identity, sizeof value.identity,
                                 sizeof value);
    struct ld_value *stored = machine->records.items[id];
    if (id != 0 && stored->length == 0) {
        *stored = value;
    }
    return id;
}

uint32_t ld_value_empty(struct ld_json_machine *machine, enum ld_value_kind kind) {
    return intern(machine, (struct ld_value){{{kind}}, .kind = kind});
}

static uint32_t size_of_part(const struct ld_json_machine *machine, uint32_t id) {
    return id == 0 ? 0 : AROUND_PART + ld_value_at(machine, id)->size;
}

/* An object's identity is a sum over its members, which their order does not change. */
uint32_t ld_value_with(struct ld_json_machine *machine, uint32_t before, uint32_t key,
                       uint32_t last) {
    if (before == 0) {
        return 0;
    }
    const struct ld_value *shorter = ld_value_at(machine, before);
    struct ld_key identity = {{(uint64_t)before << 32 | shorter->kind, last}};
    if (shorter->kind == LD_VALUE_OBJECT) {
        uint32_t member[] = {key, last};
        identity = ld_key_of(member, sizeof member);
        identity.words[0] += shorter->identity.words[0];
        identity.words[1] += shorter->identity.words[1];
    }
    uint32_t size = shorter->kind >= LD_VALUE_ARRAY
                        ? size_of_part(machine, key) + size_of_part(machine, last)
                        : ld_size_of_name((struct ld_bytes){&(uint8_t){(uint8_t)last}, 1});
    return intern(machine,
                  (struct ld_value){identity, shorter->kind, shorter->length + 1,
                                    ld_distance_of((uint64_t)shorter->size + size),
                                    size > shorter->largest_part ? size : shorter->largest_part,
                                    before, key, .last = last});
}

struct ld_bytes ld_value_spell(struct ld_json_machine *machine, uint32_t word) {
    size_t size = word == 0 ? 0 : ld_value_at(machine, word)->length;
    uint8_t *text = ld_json_scratch(machine, 2 * size);
    if (text == NULL) {
        return ld_bytes_of("");
    }
    for (size_t i = size; i-- > 0; word = ld_value_at(machine, word)->before) {
        text[i] = (uint8_t)ld_value_at(machine, word)->last;
    }
    return (struct ld_bytes){text, size};
}

static uint64_t leading_digits(double size) {
    char text[48];
    snprintf(text, sizeof text, "%.*e", DBL_DIG - 1, size);
    uint64_t digits = 0;
    for (const char *next = text; digits < LD_FIRST_PLACE; next++) {
        digits = *next >= '0' && *next <= '9' ? digits * 10 + (uint64_t)(*next - '0') : digits;
    }
    return digits;
}

uint32_t ld_value_of_word(struct ld_json_machine *machine, uint32_t word) {
    struct ld_bytes text = ld_value_spell(machine, word);
    struct ld_decimal number;
    if (text.size == 0 || text.data[0] >= 'a' ||
        !ld_decimal_parse(text, (uint8_t *)text.data + text.size, &number)) {
        return word;
    }
    double size = ld_decimal_size(number);
    double reading = number.negative && size > 0 ? -size : size;
    struct ld_value value = {
        {{LD_VALUE_NUMBER}}, LD_VALUE_NUMBER, .length = 1, .size = LONGEST_DOUBLE};
    memcpy(&value.identity.words[1], &reading, sizeof reading);
    value.digits = size == 0                          ? LD_FIRST_PLACE
                   : size < DBL_MIN || size > DBL_MAX ? 0
                                                      : leading_digits(size);
    return intern(machine, value);
}

uint32_t ld_value_prefix(struct ld_json_machine *machine, uint32_t id, uint32_t length) {
    ld_meter_work(ld_json_meter(machine), (ld_value_at(machine, id)->length - length) / 16);
    while (ld_value_at(machine, id)->length > length) {
        id = ld_value_at(machine, id)->before;
    }
    return id;
}

uint32_t ld_value_member(struct ld_json_machine *machine, uint32_t object, uint32_t key) {
    const struct ld_value *part = ld_value_at(machine, object);
    ld_meter_work(ld_json_meter(machine), part->length / 16);
    while (part->length > 0 && part->key != key) {
        part = ld_value_at(machine, part->before);
    }
    return part->last;
}
