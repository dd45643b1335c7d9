#include "mask/json/unique/index.h"

#include "mask/json/seen.h"

enum {
    ID_DIGITS = 7, /* in base 16 */
    PATH_SIZE = LD_LEADING_DIGITS + ID_DIGITS,
    NO_NUMBER = 10,
};

struct item_path {
    uint8_t steps[PATH_SIZE];
    uint32_t size;
};

static struct item_path path_of_digits(uint64_t digits, uint32_t count) {
    struct item_path path = {.size = 0};
    for (uint64_t place = LD_FIRST_PLACE; path.size < count; place /= 10) {
        path.steps[path.size++] = (uint8_t)(digits / place % 10);
    }
    return path;
}

static struct item_path path_of(const struct ld_json_machine *machine, uint32_t item) {
    const struct ld_value *value = ld_value_at(machine, item);
    struct item_path path = value->kind == LD_VALUE_NUMBER
                                ? path_of_digits(value->digits, LD_LEADING_DIGITS)
                                : (struct item_path){{NO_NUMBER}, 1};
    for (uint32_t i = 0; i < ID_DIGITS; i++, item /= 16) {
        path.steps[path.size++] = item % 16;
    }
    return path;
}

static struct ld_seen_place follow(const struct ld_seen_texts *index, struct item_path path) {
    struct ld_seen_place place = {.node = index};
    for (uint32_t i = 0; i < path.size && place.node != NULL; i++) {
        place = ld_seen_step(place, path.steps[i]);
    }
    return place;
}

static const struct ld_seen_texts *index_of(struct ld_json_machine *machine, uint32_t id) {
    struct ld_value *array = machine->records.items[id];
    if (array->length == 0 || array->index != NULL) {
        return array->index;
    }
    const struct ld_seen_texts *index = ld_value_at(machine, array->before)->index;
    struct item_path path = path_of(machine, array->last);
    struct ld_seen_place place = follow(index, path);
    struct ld_letter *letters =
        ld_seen_has(place) ? NULL : ld_json_allocate(machine, path.size * sizeof *letters);
    if (letters != NULL) {
        for (uint32_t i = 0; i < path.size; i++) {
            letters[i] = ld_letter_after(i == 0 ? NULL : &letters[i - 1], path.steps[i]);
        }
        index = ld_seen_with(machine, index, &letters[path.size - 1], place, false);
    }
    return array->index = ld_meter_ok(ld_json_meter(machine)) ? index : NULL;
}

bool ld_items_have(struct ld_json_machine *machine, uint32_t array, uint32_t item) {
    return item != 0 && ld_seen_has(follow(index_of(machine, array), path_of(machine, item)));
}

bool ld_items_have_digits(struct ld_json_machine *machine, uint32_t array, uint64_t digits,
                          uint32_t count) {
    return follow(index_of(machine, array), path_of_digits(digits, count)).node != NULL;
}
