/* The numbers that start with a text fill intervals, and one of those must hold a member. After 4,
 * they are [4, 5), [40, 50) and so on, so from 45 to 99 the nearest member is one digit away. All
 * of this is in exact arithmetic. */
#include "mask/json/number_prefix.h"

#include "mask/json/quotients.h"
#include "mask/json/rounding.h"

enum {
    LARGEST_EXPONENT = 999,
    LONGEST_EXPONENT = sizeof "e-999" - 1,
    SPARE_PRECISION = 7,  /* digits of a double, which leave it over 400,000 values */
    SMALL_MAGNITUDE = -2, /* of the numbers below 0.01 */
};

/* ---- Judging a state ---- */

/* Whether the set has a member whose size is from `near` to `far`, on the side of their sign. */
static bool meets(const struct ld_numbers *numbers, bool negative, struct ld_bound near,
                  struct ld_bound far) {
    if (!negative) {
        return ld_numbers_meet(numbers, near, far);
    }
    near.value = ld_decimal_negate(near.value);
    far.value = ld_decimal_negate(far.value);
    return ld_numbers_meet(numbers, far, near);
}

static struct ld_bound size_of(enum ld_bound_kind kind, struct ld_bytes digits, int32_t exponent) {
    return (struct ld_bound){kind, ld_decimal_make(false, digits, exponent)};
}

/* Whether a plain member's size is from the state's digits up to `high`, both times 10^exponent. */
static bool meets_plain(const struct ld_number_prefix *state, struct ld_bytes high,
                        int32_t exponent) {
    return meets(&state->summary.rules->plain, state->summary.negative,
                 size_of(LD_BOUND_CLOSED, state->digits, exponent),
                 size_of(LD_BOUND_OPEN, high, exponent));
}

/* The same for a member of the set, or without `high` for one of just those digits. */
static bool meets_scaled(const struct ld_number_prefix *state, const struct ld_numbers *numbers,
                         const struct ld_bytes *high, int32_t exponent) {
    struct ld_bound near = size_of(LD_BOUND_CLOSED, state->digits, exponent);
    struct ld_bound far = high == NULL ? near : size_of(LD_BOUND_OPEN, *high, exponent);
    near = ld_bound_higher(near, (struct ld_bound){LD_BOUND_CLOSED, LD_SMALLEST_NUMBER});
    return meets(numbers, state->summary.negative, near, far);
}

/* Each member with the sign, but for 0, has a magnitude in this range. The set has both bounds. */
struct magnitudes {
    int32_t least;
    int32_t most;
};

static struct magnitudes magnitudes_of(const struct ld_numbers *numbers, bool negative) {
    struct ld_decimal far = negative ? numbers->low.value : numbers->high.value;
    struct ld_decimal near = negative ? numbers->high.value : numbers->low.value;
    int32_t least = ld_decimal_magnitude(
        near.count > 0 && near.negative == negative ? near : LD_SMALLEST_NUMBER);
    if (numbers->step.factor != 0 && numbers->step.exponent >= least) {
        least = numbers->step.exponent + 1;
    }
    bool has_any = far.count > 0 && far.negative == negative;
    return (struct magnitudes){least, has_any ? ld_decimal_magnitude(far) : least - 1};
}

static struct ld_bytes plus_one(struct ld_json_machine *machine, struct ld_bytes digits) {
    uint8_t *sum = ld_json_scratch(machine, digits.size + 1);
    if (sum == NULL) {
        return digits;
    }
    sum[0] = '0';
    memcpy(sum + 1, digits.data, digits.size);
    size_t place = digits.size;
    for (; sum[place] == '9'; place--) {
        sum[place] = '0';
    }
    sum[place]++;
    return (struct ld_bytes){sum, digits.size + 1};
}

/* Tries each count of further digits before the point that the bounds leave possible. */
static bool whole_part_leads_on(struct ld_json_machine *machine,
                                const struct ld_number_prefix *state) {
    struct magnitudes range = magnitudes_of(&state->summary.rules->plain, state->summary.negative);
    int32_t size = (int32_t)state->digits.size;
    struct ld_bytes high = plus_one(machine, state->digits);
    for (int32_t more = range.most - size; more >= 0 && more >= range.least - size; more--) {
        if (!ld_meter_work(ld_json_meter(machine), 4 + (uint64_t)(size + more) / 8) ||
            meets_plain(state, high, more)) {
            return true;
        }
    }
    return false;
}

/* As it stands, without an exponent. */
static int32_t magnitude_of(const struct ld_summary *summary) {
    return (int32_t)summary->significant_digits - (int32_t)summary->places;
}

static bool has_room_at(const struct ld_summary *summary, int32_t magnitude) {
    return ld_summary_has_room(summary) &&
           ld_summary_may_have(summary, summary->significant_digits + 1, magnitude);
}

static bool leads_to_plain(struct ld_json_machine *machine, const struct ld_number_prefix *state) {
    const struct ld_summary *summary = &state->summary;
    switch (summary->part) {
    case LD_PART_MINUS:
        return ld_numbers_meet(&summary->rules->plain, (struct ld_bound){.kind = LD_BOUND_NONE},
                               (struct ld_bound){.kind = summary->rules->signs_zero
                                                             ? LD_BOUND_CLOSED
                                                             : LD_BOUND_OPEN});
    case LD_PART_WHOLE:
        return whole_part_leads_on(machine, state);
    default:
        if (!summary->rules->has_fraction && summary->part != LD_PART_POINT) {
            return false;
        }
        return has_room_at(summary, magnitude_of(summary)) &&
               meets_plain(state, plus_one(machine, state->digits), -(int32_t)summary->places);
    }
}

/* Digits that only an exponent can make good are allowed in scientific notation alone, so that
 * under a maximum of 5 a model cannot begin with 51. */
static struct magnitudes scientific_magnitudes(const struct ld_summary *summary) {
    if (!summary->rules->has_exponent || summary->whole_digits != 1 ||
        summary->significant_digits <= summary->places) {
        return (struct magnitudes){.least = 1, .most = 0};
    }
    return magnitudes_of(&summary->rules->floats, summary->negative);
}

/* Among constants and multiples the number must also be small or huge, as it is where a writer uses
 * an exponent. Otherwise 1.5 would be on the way to an integer of at most 100. */
static bool may_be_scientific(const struct ld_number_rules *rules, int32_t magnitude) {
    return magnitude <= SMALL_MAGNITUDE || magnitude >= LD_HUGE_MAGNITUDE ||
           (rules->step_count == 0 && !ld_numbers_are_point(&rules->members));
}

/* Whether the digits start a member of that magnitude whose own digits all fit. */
static bool starts_member(const struct ld_number_prefix *state, struct ld_bytes high,
                          int32_t magnitude) {
    const struct ld_number_rules *rules = state->summary.rules;
    if (!may_be_scientific(rules, magnitude) ||
        !ld_summary_may_have(&state->summary, state->summary.significant_digits, magnitude)) {
        return false;
    }
    uint32_t room = rules->most_significant <= rules->most_places ? rules->most_significant
                                                                  : rules->most_places + 1;
    struct ld_divisor last_place = {1, magnitude - (int32_t)room};
    struct ld_numbers fitting = rules->floats;
    if (fitting.step.factor != 0 && last_place.exponent > fitting.step.exponent) {
        ld_step_least_common_multiple(rules->floats.step, last_place, &fitting.step);
    }
    return meets_scaled(state, &fitting, has_room_at(&state->summary, magnitude) ? &high : NULL,
                        magnitude - (int32_t)state->digits.size);
}

/* For a summary with a mantissa. */
static struct ld_scaled find_rounded_multiple(struct ld_json_machine *machine,
                                              const struct ld_summary *summary) {
    uint64_t end = summary->mantissa + ld_mantissa_unit(summary->significant_digits);
    return ld_find_rounded_multiple(summary->rules, summary->negative, summary->mantissa, end,
                                    ld_json_meter(machine));
}

static bool leads_to_scientific(struct ld_json_machine *machine,
                                const struct ld_number_prefix *state) {
    const struct ld_summary *summary = &state->summary;
    if (summary->mantissa != 0) {
        return summary->rules->has_exponent &&
               find_rounded_multiple(machine, summary).mantissa != 0;
    }
    struct magnitudes range = scientific_magnitudes(summary);
    struct ld_bytes high = plus_one(machine, state->digits);
    for (int32_t magnitude = range.most; magnitude >= range.least; magnitude--) {
        if (!ld_meter_work(ld_json_meter(machine), 4) || starts_member(state, high, magnitude)) {
            return true;
        }
    }
    return false;
}

/* They are in a row, since a multiple stays one as it grows. */
struct ld_exponents ld_number_prefix_exponents(struct ld_json_machine *machine,
                                               const struct ld_number_prefix *state) {
    const struct ld_summary *summary = &state->summary;
    if (summary->significant_digits == 0) {
        return state->is_complete && summary->rules->scales_zero
                   ? (struct ld_exponents){-LARGEST_EXPONENT, LARGEST_EXPONENT + 1}
                   : (struct ld_exponents){0};
    }
    const struct ld_numbers *floats = &summary->rules->floats;
    struct magnitudes range = magnitudes_of(floats, summary->negative);
    int32_t places = (int32_t)summary->places;
    int32_t magnitude = magnitude_of(summary);
    int32_t first =
        range.least - magnitude > -LARGEST_EXPONENT ? range.least - magnitude : -LARGEST_EXPONENT;
    int32_t last =
        range.most - magnitude < LARGEST_EXPONENT ? range.most - magnitude : LARGEST_EXPONENT;
    struct ld_meter *meter = ld_json_meter(machine);
    while (first <= last && ld_meter_work(meter, 4) &&
           !(ld_summary_may_have(summary, summary->significant_digits, magnitude + last) &&
             meets_scaled(state, floats, NULL, last - places))) {
        last--;
    }
    while (first < last && ld_meter_work(meter, 4) &&
           !meets_scaled(state, floats, NULL, first - places)) {
        first++;
    }
    return first <= last ? (struct ld_exponents){(int16_t)first, (int16_t)(last + 1)}
                         : (struct ld_exponents){0};
}

/* The way to write a number in so many digits. */
static struct ld_estimate way_to_write(int32_t number, uint32_t digit_count) {
    for (uint32_t i = 1; i < digit_count; i++) {
        number /= 10;
    }
    return (struct ld_estimate){digit_count, LD_BYTE_MOVE('0' + number)};
}

static uint32_t digit_count_of(int32_t exponent) {
    return 1U + (exponent >= 10) + (exponent >= 100);
}

/* The way to the first valid exponent of those that have the fewest further digits. */
static struct ld_estimate find_exponent(struct ld_json_machine *machine,
                                        const struct ld_summary *summary) {
    int32_t so_far = (int32_t)summary->exponent;
    for (uint32_t count = 0; count <= LD_EXPONENT_DIGITS; count++, so_far *= 10) {
        struct ld_exponents endings = summary->endings[count];
        for (int32_t ending = endings.first; ending < endings.end; ending++) {
            struct ld_scaled member = {summary->mantissa, so_far + ending + 1};
            if (summary->mantissa == 0 || !ld_meter_work(ld_json_meter(machine), 1) ||
                ld_rounds_to_multiple(summary->rules, member, ld_json_meter(machine))) {
                return way_to_write(ending,
                                    summary->part == LD_PART_E ? digit_count_of(ending) : count);
            }
        }
    }
    return (struct ld_estimate){.distance = LD_FAR};
}

bool ld_number_prefix_stays_valid_as_float(const struct ld_number_prefix *state) {
    const struct ld_summary *summary = &state->summary;
    struct ld_decimal integer = ld_decimal_make(summary->negative, state->digits, 0);
    return state->is_complete && ld_numbers_contain(&summary->rules->floats, integer) &&
           (!summary->rules->rounds_off_steps || ld_is_exact_as_double(integer));
}

static void judge_mantissa(struct ld_json_machine *machine, struct ld_number_prefix *state,
                           const struct ld_number_prefix *before, uint8_t byte) {
    const struct ld_summary *summary = &state->summary;
    state->digits = before->digits;
    if (ld_summary_is_plain(summary)) {
        uint8_t *digits = ld_json_allocate(machine, before->digits.size + 1);
        if (digits == NULL) {
            return;
        }
        memcpy(digits, before->digits.data, before->digits.size);
        digits[before->digits.size] = byte;
        state->digits = (struct ld_bytes){digits, before->digits.size + 1};
        state->is_complete =
            (summary->rules->has_fraction || summary->places <= 1) &&
            ld_summary_may_have(summary, summary->significant_digits, magnitude_of(summary)) &&
            ld_numbers_contain(
                &summary->rules->plain,
                ld_decimal_make(summary->negative, state->digits, -(int32_t)summary->places));
    }
    state->is_alive =
        state->is_complete || leads_to_plain(machine, state) || leads_to_scientific(machine, state);
    if (state->is_alive && summary->rules->is_divided) {
        state->is_complete &= ld_is_divisible(summary);
        state->is_alive = ld_way_to_divisible(summary).distance != LD_FAR;
    }
}

void ld_number_prefix_judge(struct ld_json_machine *machine, struct ld_number_prefix *state,
                            const struct ld_number_prefix *before, uint8_t byte) {
    const struct ld_summary *summary = &state->summary;
    if (summary->part >= LD_PART_INTEGER_POINT) {
        state->is_alive = true;
        state->is_complete = summary->part == LD_PART_INTEGER_ZERO;
    } else if (summary->part >= LD_PART_E) {
        uint32_t distance = find_exponent(machine, summary).distance;
        state->is_alive = distance != LD_FAR;
        state->is_complete = distance == 0;
    } else {
        judge_mantissa(machine, state, before, byte);
    }
}

/* ---- Estimates ---- */

int32_t ld_number_whole_digits_left(struct ld_json_machine *machine, ld_state state) {
    const struct ld_number_prefix *number = ld_json_record(machine, state);
    if (number->summary.part != LD_PART_WHOLE) {
        return -1;
    }
    struct magnitudes range =
        magnitudes_of(&number->summary.rules->plain, number->summary.negative);
    int32_t size = (int32_t)number->digits.size;
    struct ld_bytes high = plus_one(machine, number->digits);
    for (int32_t more = 0; more <= range.most - size && ld_meter_work(ld_json_meter(machine), 4);
         more++) {
        if (meets_plain(number, high, more)) {
            return more;
        }
    }
    return -1;
}

uint8_t ld_number_next_whole_digit(const struct ld_json_machine *machine, ld_state state,
                                   int32_t left) {
    const struct ld_number_prefix *number = ld_json_record(machine, state);
    return (uint8_t)('0' + ld_next_multiple_digit(&number->summary.rules->plain,
                                                  ld_decimal_make(false, number->digits, left),
                                                  left - 1));
}

/* By way of the least magnitude at which some multiple starts with the digits. */
static int32_t scientific_bytes_left(struct ld_json_machine *machine,
                                     const struct ld_number_prefix *number) {
    const struct ld_summary *summary = &number->summary;
    struct magnitudes range = scientific_magnitudes(summary);
    int32_t size = (int32_t)number->digits.size;
    if (summary->mantissa != 0) {
        return leads_to_scientific(machine, number)
                   ? LD_DOUBLE_DIGITS - size + (summary->part == LD_PART_WHOLE) + LONGEST_EXPONENT
                   : -1;
    }
    struct ld_bytes high = plus_one(machine, number->digits);
    for (int32_t magnitude = range.least;
         magnitude <= range.most && ld_meter_work(ld_json_meter(machine), 4); magnitude++) {
        if (starts_member(number, high, magnitude)) {
            int32_t more = magnitude - summary->rules->members.step.exponent - size;
            return (more > 0 ? more + (summary->part == LD_PART_WHOLE) : 0) + LONGEST_EXPONENT;
        }
    }
    return -1;
}

int32_t ld_number_bytes_to_multiple(struct ld_json_machine *machine, ld_state state) {
    const struct ld_number_prefix *number = ld_json_record(machine, state);
    const struct ld_summary *summary = &number->summary;
    struct ld_divisor step = summary->rules->members.step;
    if (step.factor == 0 || summary->part >= LD_PART_E) {
        return -1;
    }
    int32_t scientific = scientific_bytes_left(machine, number);
    int32_t places = -step.exponent - (int32_t)summary->places;
    places = places < 1 && summary->part == LD_PART_POINT ? 1 : places;
    if (summary->part == LD_PART_WHOLE || places <= 0 || !leads_to_plain(machine, number)) {
        return scientific;
    }
    int32_t plain = places + (summary->part == LD_PART_ZERO);
    return scientific >= 0 && scientific < plain ? scientific : plain;
}

bool ld_number_estimate_scaled(struct ld_json_machine *machine, ld_state state,
                               struct ld_estimate *estimate) {
    const struct ld_summary *summary =
        &((const struct ld_number_prefix *)ld_json_record(machine, state))->summary;
    if (summary->rules->is_divided) {
        *estimate = ld_way_to_divisible(summary);
        return true;
    }
    if (summary->mantissa == 0 || summary->part < LD_PART_FRACTION) {
        return false;
    }
    if (summary->part >= LD_PART_E) {
        *estimate = find_exponent(machine, summary);
        return true;
    }
    struct ld_scaled member = find_rounded_multiple(machine, summary);
    *estimate = (struct ld_estimate){1 + digit_count_of(member.magnitude - 1), LD_BYTE_MOVE('e')};
    uint64_t unit = ld_mantissa_unit(summary->significant_digits);
    if (member.mantissa % unit != 0) {
        estimate->move = LD_BYTE_MOVE('0' + member.mantissa % unit * 10 / unit);
    }
    for (; member.mantissa % unit != 0; unit /= 10) {
        estimate->distance++;
    }
    return true;
}

/* Every number of a magnitude between the bounds' is a member. And digits that start no bound start
 * only members, at some scale, if they start any. */
bool ld_number_is_ample(const struct ld_json_machine *machine, ld_state state) {
    if (ld_json_phase(state) != LD_PHASE_NUMBER) {
        return false;
    }
    const struct ld_summary *summary =
        &((const struct ld_number_prefix *)ld_json_record(machine, state))->summary;
    const struct ld_number_rules *rules = summary->rules;
    if (summary->significant_digits + SPARE_PRECISION > LD_DOUBLE_DIGITS ||
        summary->part >= LD_PART_INTEGER_POINT) {
        return false;
    }
    if (summary->part == LD_PART_WHOLE && ld_numbers_are_interval(&rules->plain)) {
        struct magnitudes range = magnitudes_of(&rules->plain, summary->negative);
        if (range.most > range.least + 1 &&
            range.most > (int32_t)summary->whole_digits + SPARE_PRECISION) {
            return true;
        }
    }
    bool is_ample = rules->has_exponent && rules->step_count == 0 &&
                    summary->places + SPARE_PRECISION <= rules->most_places;
    for (uint32_t i = 0; i < rules->threshold_count; i++) {
        is_ample &= summary->orders[i] != 0;
    }
    return is_ample;
}
