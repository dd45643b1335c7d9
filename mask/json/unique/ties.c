/* Each earlier item is followed down the open levels, to the part of it that stands where the text
 * has got to. */
#include "mask/json/unique/ties.h"

#include "mask/json/unique/index.h"

struct tie_test {
    struct ld_json_machine *machine;
    const struct ld_json_place *place;
    struct ld_byte_set *bytes;
    const struct ld_open_container **levels; /* outermost first */
    uint32_t depth;

    bool is_number;
    uint32_t digit_count; /* of its significant digits, up to LD_LEADING_DIGITS */
    /* The leading digits of the numbers that start so are from `least` to before `least + span`. An
     * exponent may still move the point. */
    uint64_t least;
    uint64_t span;
};

static void read_digits(struct tie_test *test) {
    struct ld_bytes text = ld_value_spell(test->machine, test->place->text);
    test->is_number = text.size > 0 && text.data[0] < 'a';
    test->span = 10 * LD_FIRST_PLACE;
    for (size_t i = 0; i < text.size && text.data[i] <= '9' && test->span > 1; i++) {
        if (text.data[i] > '0' || (text.data[i] == '0' && test->digit_count > 0)) {
            test->digit_count++;
            test->span /= 10;
            test->least += test->span * (uint64_t)(text.data[i] - '0');
        }
    }
}

/* The digits if the number goes on with so many nines that it rounds up. */
static uint64_t rounded_up(const struct tie_test *test) {
    uint64_t digits = test->least + test->span;
    return digits == 10 * LD_FIRST_PLACE ? LD_FIRST_PLACE : digits;
}

static bool may_be_number(const struct tie_test *test, const struct ld_value *value) {
    return value->kind == LD_VALUE_NUMBER &&
           (value->digits - test->least < test->span || value->digits == rounded_up(test) ||
            value->digits == 0);
}

/* The same for all the items of an array at once. */
static bool may_be_among(const struct tie_test *test, uint32_t array) {
    struct ld_json_machine *machine = test->machine;
    return ld_items_have_digits(machine, array, test->least, test->digit_count) ||
           ld_items_have_digits(machine, array, rounded_up(test), LD_LEADING_DIGITS) ||
           ld_items_have_digits(machine, array, 0, 1);
}

/* Whether a value starts with another. `next` gets the part after that, or NULL if it has none. */
static bool starts_with(struct ld_json_machine *machine, uint32_t id, uint32_t start,
                        const struct ld_value **next) {
    const struct ld_value *value = ld_value_at(machine, id);
    uint32_t length = ld_value_at(machine, start)->length;
    *next = NULL;
    if (value->kind != ld_value_at(machine, start)->kind || value->length <= length) {
        return id == start;
    }
    *next = ld_value_at(machine, ld_value_prefix(machine, id, length + 1));
    return (*next)->before == start;
}

static bool may_be_scalar(const struct tie_test *test, uint32_t id) {
    if (test->place->position == LD_BEFORE_VALUE) {
        return true;
    }
    if (test->is_number) {
        return may_be_number(test, ld_value_at(test->machine, id));
    }
    const struct ld_value *next;
    bool may_be = starts_with(test->machine, id, test->place->text, &next);
    if (may_be && next != NULL && test->bytes != NULL) {
        ld_byte_set_add(test->bytes, (uint8_t)next->last);
    }
    return may_be;
}

static bool may_be_key(const struct tie_test *test, uint32_t object) {
    bool may_be = false;
    for (const struct ld_value *part = ld_value_at(test->machine, object); part->length > 0;
         part = ld_value_at(test->machine, part->before)) {
        may_be |= may_be_scalar(test, part->key);
    }
    return may_be;
}

static bool has_members(struct ld_json_machine *machine, uint32_t object, uint32_t members) {
    const struct ld_value *part = ld_value_at(machine, members);
    if (ld_value_at(machine, object)->kind != LD_VALUE_OBJECT) {
        return false;
    }
    while (part->length > 0 && ld_value_member(machine, object, part->key) == part->last) {
        part = ld_value_at(machine, part->before);
    }
    return part->length == 0;
}

/* Whether what has been read from the level `first` inwards may become the value. */
static bool may_be(const struct tie_test *test, uint32_t first, uint32_t value) {
    struct ld_json_machine *machine = test->machine;
    for (uint32_t i = first; i < test->depth && value != 0; i++) {
        const struct ld_open_container *level = test->levels[i];
        bool is_array = ld_value_at(machine, level->so_far)->kind == LD_VALUE_ARRAY;
        const struct ld_value *next = NULL;
        if (is_array ? !starts_with(machine, value, level->so_far, &next)
                     : !has_members(machine, value, level->so_far)) {
            return false;
        }
        if (i + 1 == test->depth && level->key == 0 && test->place->position < LD_IN_STRING) {
            return true;
        }
        if (!is_array && level->key == 0) {
            return may_be_key(test, value);
        }
        value = !is_array      ? ld_value_member(machine, value, level->key)
                : next == NULL ? 0
                               : next->last;
    }
    return value != 0 && may_be_scalar(test, value);
}

static bool is_tied_at(const struct tie_test *test, uint32_t index) {
    struct ld_json_machine *machine = test->machine;
    if (test->is_number && index + 1 == test->depth) {
        return may_be_among(test, test->levels[index]->so_far);
    }
    const struct ld_value *part = ld_value_at(machine, test->levels[index]->so_far);
    bool is_tied = false;
    for (; part->length > 0 && (!is_tied || test->bytes != NULL) &&
           ld_meter_work(ld_json_meter(machine), 1);
         part = ld_value_at(machine, part->before)) {
        is_tied |= may_be(test, index + 1, part->last);
    }
    return is_tied;
}

bool ld_place_is_tied(struct ld_json_machine *machine, const struct ld_json_place *place,
                      struct ld_byte_set *bytes) {
    if (place->level == 0) {
        return false;
    }
    struct tie_test test = {machine, place, bytes,
                            .depth = ld_level_at(machine, place->level)->depth};
    if (place->position == LD_IN_WORD) {
        read_digits(&test);
    }
    test.levels = ld_json_scratch(machine, test.depth * sizeof(struct ld_open_container *));
    if (test.levels == NULL) {
        return false;
    }
    for (uint32_t i = test.depth, id = place->level; i-- > 0; id = test.levels[i]->outer) {
        test.levels[i] = ld_level_at(machine, id);
    }
    uint32_t with_open_item = test.depth - (place->position == LD_AFTER_VALUE);
    bool is_tied = false;
    for (uint32_t i = 0; i < with_open_item; i++) {
        is_tied |= test.levels[i]->is_compared && is_tied_at(&test, i);
    }
    return is_tied;
}
