/* Items that are compared must not run out: the one at index i, if the array needs it, must have
 * more than i values, whichever the items before it have taken. So values are counted here, from
 * below and up to a cap. */
#include "mask/schema/finish/finish.h"

enum {
    DEEPEST_COUNT = 8, /* a value further down counts as one */
    EXACT_DIGITS = 15, /* numbers of no more digits differ as doubles too */
    MOST_COMPARED_CLAUSES = 64,
};

struct value_counter {
    struct ld_schema_workspace *work;
    uint64_t cap; /* below 2^31, so that products fit */
    unsigned depth;
};

static uint64_t count_formula(struct value_counter counter, struct ld_formula *formula);

static uint64_t capped(struct value_counter counter, uint64_t count) {
    return count < counter.cap ? count : counter.cap;
}

/* How many more multiples a range has than its width in steps. It is off a whole number where that
 * keeps a rounded width from changing the sum's whole part. */
static double members_past_width(const struct ld_numbers *numbers) {
    const struct ld_numbers multiples = {.step = numbers->step};
    const struct ld_bound ends[] = {numbers->low, numbers->high};
    unsigned on_steps = 0;
    unsigned members = 0;
    for (size_t i = 0; i < LD_COUNT_OF(ends); i++) {
        bool is_on_step = ld_numbers_contain(&multiples, ends[i].value);
        on_steps += is_on_step;
        members += is_on_step && ends[i].kind == LD_BOUND_CLOSED;
    }
    return on_steps == 2 ? members - 0.5 : members * 0.9;
}

/* A range holds at least its width over the step, or over the distance between doubles. */
static uint64_t count_numbers(struct value_counter counter, const struct ld_numbers *numbers) {
    if (ld_numbers_are_point(numbers)) {
        return numbers->low.value.count <= EXACT_DIGITS;
    }
    if (numbers->low.kind == LD_BOUND_NONE || numbers->high.kind == LD_BOUND_NONE) {
        return counter.cap;
    }
    double low = ld_decimal_size(numbers->low.value) * (numbers->low.value.negative ? -1 : 1);
    double high = ld_decimal_size(numbers->high.value) * (numbers->high.value.negative ? -1 : 1);
    double step = (high > -low ? high : -low) * 1e-14;
    double ends = 0;
    if (numbers->step.factor != 0) {
        double unit =
            ld_decimal_size(ld_decimal_make(false, ld_bytes_of("1"), numbers->step.exponent));
        double own = unit * (double)numbers->step.factor;
        ends = own > step ? members_past_width(numbers) : 0;
        step = own > step ? own : step;
    }
    double count =
        ((high - low) / step + ends) / (1U << numbers->avoided_count) - numbers->avoided_count;
    return count >= (double)counter.cap ? counter.cap : count >= 1 ? (uint64_t)count : 1;
}

static uint64_t count_arrays(struct value_counter counter, const struct ld_clause *arrays) {
    if (arrays->witnesses.count > 0) {
        return arrays->unique == NULL ? counter.cap : 1;
    }
    uint64_t count = 0;
    uint64_t of_length = 1;
    uint64_t choices = 0;
    for (uint32_t length = 0; of_length > 0 && count < counter.cap; length++) {
        count += length >= arrays->min ? of_length : 0;
        if (length == arrays->max) {
            break;
        }
        if (length <= arrays->prefix.count) {
            choices = count_formula(counter, ld_clause_item(arrays, length));
        }
        ld_work_charge(counter.work, 1);
        uint64_t taken = arrays->unique != NULL ? length : 0;
        uint64_t left = choices > taken ? choices - taken : length < arrays->min;
        of_length = capped(counter, of_length * left);
    }
    return count;
}

static uint64_t count_objects(struct value_counter counter, const struct ld_clause *objects) {
    uint64_t count = 1;
    uint64_t required = 0;
    uint64_t optional = 1; /* the ways to add keys */
    for (size_t i = 0; i < objects->members.count && count < counter.cap; i++) {
        const struct ld_member *member = &objects->members.items[i];
        uint64_t choices = count_formula(counter, member->value);
        required += member->required;
        count = member->required ? capped(counter, count * choices) : count;
        optional = member->required ? optional : capped(counter, optional * (choices + 1));
    }
    for (size_t i = 0; i < objects->classes.count; i++) {
        const struct ld_class *class = &objects->classes.items[i];
        if (ld_class_is_kept(counter.work, objects, class)) {
            optional =
                capped(counter,
                       optional * (1 + ld_class_count(counter.work, objects, class, counter.cap)));
        }
    }
    if (objects->max != LD_UNBOUNDED || objects->min > required + 1 ||
        objects->witnesses.count > 0) {
        return count;
    }
    return count * (optional - (objects->min > required));
}

static uint64_t count_clause(struct value_counter counter, const struct ld_clause *clause) {
    switch (clause->type) {
    case LD_JSON_NUMBER:
        return count_numbers(counter, clause->numbers);
    case LD_JSON_STRING:
        return ld_term_count(counter.work->pool, ld_clause_exact_term(counter.work, clause),
                             counter.cap);
    case LD_JSON_ARRAY:
        return count_arrays(counter, clause);
    case LD_JSON_OBJECT:
        return count_objects(counter, clause);
    default:
        return 1;
    }
}

static bool overlaps_earlier(struct ld_schema_workspace *work, struct ld_clauses clauses,
                             size_t index) {
    const struct ld_clause *clause = clauses.items[index];
    for (size_t i = 0; i < index; i++) {
        if (clauses.items[i]->type == clause->type &&
            (i > MOST_COMPARED_CLAUSES ||
             !ld_clauses_are_disjoint(work, clauses.items[i], clause))) {
            return true;
        }
    }
    return false;
}

static uint64_t count_formula(struct value_counter counter, struct ld_formula *formula) {
    formula = ld_formula_resolve(counter.work, formula);
    uint64_t largest = formula->is_inhabited;
    uint64_t sum = 0;
    counter.depth++;
    for (size_t i = 0; i < formula->placed.count && counter.depth <= DEEPEST_COUNT &&
                       sum < counter.cap && largest < counter.cap;
         i++) {
        const struct ld_clause *clause = formula->placed.items[i];
        ld_work_charge(counter.work, 1);
        uint64_t count = clause->status->is_inhabited ? count_clause(counter, clause) : 0;
        largest = count > largest ? count : largest;
        sum += overlaps_earlier(counter.work, formula->placed, i) ? 0 : count;
    }
    return capped(counter, sum > largest ? sum : largest);
}

void ld_check_values_enough(struct ld_schema_workspace *work, const struct ld_clause *arrays) {
    for (uint32_t i = 0; i <= arrays->prefix.count && i < arrays->min; i++) {
        uint32_t needed = i < arrays->prefix.count ? i + 1 : arrays->min;
        struct value_counter counter = {work, .cap = needed};
        if (count_formula(counter, ld_clause_item(arrays, i)) < needed) {
            ld_work_fail(work, LD_UNSUPPORTED, arrays->unique,
                         "the array needs %u items, and the last of those is not known to have as "
                         "many values",
                         needed);
        }
    }
}
