/* Each earlier item is followed down the open levels, to the part of it that stands where the text
 * has got to. */
#include "mask/json/unique/ties.h"

enum {
    TRUSTED_DIGITS = 12 /* so few that rounding to a double moves the last by a sliver at most */
};

struct tie_test {
    struct ld_json_machine *machine;
    const struct ld_json_place *place;
    struct ld_byte_set *bytes;
    const struct ld_open_container **levels; /* outermost first */
    uint32_t depth;

    bool is_number;
    double digits; /* its first significant ones, as an integer */
    double scale;  /* of the first of those, or 0 for none */
};

static void read_digits(struct tie_test *comparison) {
    struct ld_bytes text = ld_value_spell(comparison->machine, comparison->place->text);
    comparison->is_number = text.size > 0 && text.data[0] < 'a';
    uint32_t count = 0;
    for (size_t i = 0; i < text.size && text.data[i] <= '9' && count < TRUSTED_DIGITS; i++) {
        if (text.data[i] > '0' || (text.data[i] == '0' && count > 0)) {
            comparison->digits = comparison->digits * 10 + (text.data[i] - '0');
            comparison->scale = count++ == 0 ? 1 : comparison->scale * 10;
        }
    }
}

/* An exponent may still move the point, and 0.999... may round to 1. */
static bool may_be_number(const struct tie_test *comparison, const struct ld_value *value) {
    static const double shifts[] = {0.1, 1, 10};
    bool may_be = comparison->scale == 0 || value->significand == 0;
    for (size_t i = 0; i < LD_COUNT_OF(shifts); i++) {
        double excess = value->significand * comparison->scale * shifts[i] - comparison->digits;
        may_be |= excess > -0.01 && excess < 1.01;
    }
    return value->kind == LD_VALUE_NUMBER && may_be;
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

static bool may_be_scalar(const struct tie_test *comparison, uint32_t id) {
    if (comparison->place->position == LD_BEFORE_VALUE) {
        return true;
    }
    if (comparison->is_number) {
        return may_be_number(comparison, ld_value_at(comparison->machine, id));
    }
    const struct ld_value *next;
    bool may_be = starts_with(comparison->machine, id, comparison->place->text, &next);
    if (may_be && next != NULL && comparison->bytes != NULL) {
        ld_byte_set_add(comparison->bytes, (uint8_t)next->last);
    }
    return may_be;
}

static bool may_be_key(const struct tie_test *comparison, uint32_t object) {
    bool may_be = false;
    for (const struct ld_value *part = ld_value_at(comparison->machine, object); part->length > 0;
         part = ld_value_at(comparison->machine, part->before)) {
        may_be |= may_be_scalar(comparison, part->key);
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
static bool may_be(const struct tie_test *comparison, uint32_t first, uint32_t value) {
    struct ld_json_machine *machine = comparison->machine;
    for (uint32_t i = first; i < comparison->depth && value != 0; i++) {
        const struct ld_open_container *level = comparison->levels[i];
        bool is_array = ld_value_at(machine, level->so_far)->kind == LD_VALUE_ARRAY;
        const struct ld_value *next = NULL;
        if (is_array ? !starts_with(machine, value, level->so_far, &next)
                     : !has_members(machine, value, level->so_far)) {
            return false;
        }
        if (i + 1 == comparison->depth && level->key == 0 &&
            comparison->place->position < LD_IN_STRING) {
            return true;
        }
        if (!is_array && level->key == 0) {
            return may_be_key(comparison, value);
        }
        value = !is_array      ? ld_value_member(machine, value, level->key)
                : next == NULL ? 0
                               : next->last;
    }
    return value != 0 && may_be_scalar(comparison, value);
}

static bool is_tied_at(const struct tie_test *comparison, uint32_t index) {
    struct ld_json_machine *machine = comparison->machine;
    const struct ld_value *part = ld_value_at(machine, comparison->levels[index]->so_far);
    bool is_tied = false;
    for (; part->length > 0 && (!is_tied || comparison->bytes != NULL) &&
           ld_meter_work(ld_json_meter(machine), 1);
         part = ld_value_at(machine, part->before)) {
        is_tied |= may_be(comparison, index + 1, part->last);
    }
    return is_tied;
}

bool ld_place_is_tied(struct ld_json_machine *machine, const struct ld_json_place *place,
                      struct ld_byte_set *bytes) {
    if (place->level == 0) {
        return false;
    }
    struct tie_test comparison = {machine, place, bytes,
                                  .depth = ld_level_at(machine, place->level)->depth};
    if (place->position == LD_IN_WORD) {
        read_digits(&comparison);
    }
    comparison.levels =
        ld_json_scratch(machine, comparison.depth * sizeof(struct ld_open_container *));
    if (comparison.levels == NULL) {
        return false;
    }
    for (uint32_t i = comparison.depth, id = place->level; i-- > 0;
         id = comparison.levels[i]->outer) {
        comparison.levels[i] = ld_level_at(machine, id);
    }
    uint32_t with_open_item = comparison.depth - (place->position == LD_AFTER_VALUE);
    bool is_tied = false;
    for (uint32_t i = 0; i < with_open_item; i++) {
        is_tied |= comparison.levels[i]->is_compared && is_tied_at(&comparison, i);
    }
    return is_tied;
}
