/* The keywords for numbers and strings. */
#include "mask/schema/read/subschema.h"

/* ---- Numbers ---- */

static struct ld_bound bound_at(struct ld_schema_workspace *work, const struct ld_json *value,
                                enum ld_bound_kind kind) {
    return value == NULL ? (struct ld_bound){.kind = LD_BOUND_NONE}
                         : (struct ld_bound){kind, ld_expect_number(work, value)};
}

/* In draft 4 the exclusive keyword is a flag on the other, and since then a bound of its own. */
static struct ld_bound read_bound(struct ld_schema_workspace *work, const struct ld_json *inclusive,
                                  const struct ld_json *exclusive,
                                  struct ld_bound (*stricter)(struct ld_bound, struct ld_bound)) {
    if (exclusive != NULL &&
        (exclusive->type == LD_JSON_TRUE || exclusive->type == LD_JSON_FALSE)) {
        return bound_at(work, inclusive,
                        exclusive->type == LD_JSON_TRUE ? LD_BOUND_OPEN : LD_BOUND_CLOSED);
    }
    struct ld_bound closed = bound_at(work, inclusive, LD_BOUND_CLOSED);
    return stricter(closed, bound_at(work, exclusive, LD_BOUND_OPEN));
}

static struct ld_divisor read_step(struct ld_schema_workspace *work, const struct ld_json *value,
                                   bool are_integers) {
    if (value == NULL) {
        return are_integers ? LD_STEP_ONE : (struct ld_divisor){0};
    }
    struct ld_decimal decimal = ld_expect_number(work, value);
    if (decimal.negative || decimal.count == 0) {
        ld_work_fail(work, LD_INVALID_ARGUMENT, value, "expected a number above 0, not %s",
                     ld_quote(ld_json_text(value)).text);
    }
    struct ld_divisor step;
    if (!ld_step_from_decimal(decimal, &step) ||
        (are_integers && !ld_step_least_common_multiple(step, LD_STEP_ONE, &step))) {
        ld_work_fail(work, LD_UNSUPPORTED, value, "it may have at most %d significant digits",
                     LD_STEP_MAX_DIGITS);
    }
    return step;
}

/* OpenAPI's "int32" and "int64", and the likes of "uint8" from Rust's schemars. */
static bool names_machine_integer(const struct ld_json *format) {
    if (format == NULL || format->type != LD_JSON_STRING) {
        return false;
    }
    size_t start = format->count > 0 && format->text[0] == 'u';
    return format->count >= start + 3 && memcmp(format->text + start, "int", 3) == 0;
}

const struct ld_clause *ld_read_numbers(struct ld_schema_workspace *work,
                                        const struct ld_subschema *subschema, bool are_integers) {
    const struct ld_json *const *at = subschema->keywords.at;
    struct ld_numbers numbers = {.step = read_step(work, at[LD_KEYWORD_MULTIPLE_OF], are_integers)};
    numbers.low =
        read_bound(work, at[LD_KEYWORD_MINIMUM], at[LD_KEYWORD_EXCLUSIVE_MINIMUM], ld_bound_higher);
    numbers.high =
        read_bound(work, at[LD_KEYWORD_MAXIMUM], at[LD_KEYWORD_EXCLUSIVE_MAXIMUM], ld_bound_lower);
    const struct ld_json *format = at[LD_KEYWORD_FORMAT];
    numbers.is_typed_integer = are_integers;
    numbers.is_divided = format != NULL && format->type == LD_JSON_STRING &&
                         ld_bytes_is(ld_json_text(format), LD_DIVIDED_FORMAT);
    work->has_integers |= are_integers;
    work->has_machine_integers |= are_integers && names_machine_integer(format);
    const struct ld_clause *clause = ld_clause_of_numbers(work, numbers);
    if (clause != NULL) {
        clause->status->is_written_as_float |= !are_integers;
        clause->status->is_written_as_integer |= are_integers;
    }
    return clause;
}

/* ---- Strings ---- */

const struct ld_refusal *ld_read_pattern(struct ld_schema_workspace *work,
                                         const struct ld_json *place, struct ld_bytes pattern,
                                         ld_term *term) {
    struct ld_word *word = ld_work_word(work, pattern);
    struct ld_error error;
    if (word->has_pattern ||
        ld_regex_parse(work->pool, pattern, LD_REGEX_SEARCH, &word->pattern, &error)) {
        word->has_pattern = true;
        *term = word->pattern;
        return NULL;
    }
    if (error.code != LD_UNSUPPORTED) {
        ld_work_fail(work, error.code, place, "%s", error.message);
    }
    size_t size = strlen(error.message) + 1;
    return ld_refusal_new(work, place, memcpy(LD_WORK_NEW(work, char, size), error.message, size));
}

/* Zod calls a time without an offset a "time", beside a pattern that says what it means. Where the
 * two leave no string, the format is taken for the annotation that the standard lets it be. */
static ld_term with_format(struct ld_schema_workspace *work, ld_term pattern, struct ld_bytes name,
                           ld_term formatted) {
    ld_term both = ld_term_and(work->pool, pattern, formatted);
    bool is_time = ld_bytes_is(name, "time") || ld_bytes_is(name, "date-time");
    return is_time && ld_term_is_empty(work->pool, both) ? pattern : both;
}

const struct ld_clause *ld_read_strings(struct ld_schema_workspace *work,
                                        const struct ld_subschema *subschema,
                                        ld_formula_array *conjuncts) {
    const struct ld_json *const *at = subschema->keywords.at;
    struct ld_clause plan = *work->whole[LD_JSON_STRING];
    plan.min = ld_expect_minimum(work, at[LD_KEYWORD_MIN_LENGTH]);
    plan.max = ld_expect_maximum(work, at[LD_KEYWORD_MAX_LENGTH]);
    const struct ld_json *pattern = at[LD_KEYWORD_PATTERN];
    if (pattern != NULL) {
        struct ld_bytes text = ld_json_text(ld_expect(work, pattern, LD_JSON_STRING));
        const struct ld_refusal *refusal = ld_read_pattern(work, pattern, text, &plan.term);
        if (refusal != NULL) {
            LD_WORK_PUSH(work, conjuncts, ld_formula_of_refusal(work, LD_JSON_STRING, refusal));
        }
    }
    const struct ld_json *format = at[LD_KEYWORD_FORMAT];
    ld_term formatted;
    if (format != NULL && format->type == LD_JSON_STRING &&
        ld_term_format(work->pool, ld_json_text(format), &formatted)) {
        plan.term = with_format(work, plan.term, ld_json_text(format), formatted);
    }
    return ld_clause_make(work, &plan);
}
