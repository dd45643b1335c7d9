/* `const` and `enum`. A constant array or object is a clause like any other, whose items and values
 * are constants again, so it equals another however that is spelt. */
#include "mask/schema/read/subschema.h"

static const struct ld_clause *constant_array(struct ld_schema_workspace *work,
                                              const struct ld_json *array) {
    struct ld_formula **items = LD_WORK_NEW(work, struct ld_formula *, array->count);
    for (uint32_t i = 0; i < array->count; i++) {
        items[i] = ld_read_constants(work, &array->items[i], 1, LD_ALL_TYPES);
    }
    struct ld_clause plan = *work->whole[LD_JSON_ARRAY];
    plan.prefix.items = items;
    plan.prefix.count = plan.min = plan.max = array->count;
    return ld_clause_make(work, &plan);
}

static const struct ld_clause *constant_object(struct ld_schema_workspace *work,
                                               const struct ld_json *object) {
    struct ld_member *members = LD_WORK_NEW(work, struct ld_member, object->count);
    for (uint32_t i = 0; i < object->count; i++) {
        members[i] = (struct ld_member){ld_work_word(work, object->members[i].key), NULL, i, true,
                                        .order = work->order};
        members[i].value = ld_read_constants(work, &object->members[i].value, 1, LD_ALL_TYPES);
    }
    struct ld_class no_other_key = {LD_TERM_ANYTHING, work->nothing};
    struct ld_clause plan = *work->whole[LD_JSON_OBJECT];
    plan.members.items = members;
    plan.members.count = ld_members_merge(work, members, object->count);
    plan.classes.items = &no_other_key;
    return ld_clause_make(work, &plan);
}

static const struct ld_clause *constant_number(struct ld_schema_workspace *work,
                                               const struct ld_json *number) {
    struct ld_bound point = {LD_BOUND_CLOSED, ld_expect_number(work, number)};
    const struct ld_clause *clause =
        ld_clause_of_numbers(work, (struct ld_numbers){.low = point, .high = point});
    struct ld_bytes text = ld_json_text(number);
    for (size_t i = 0; i < text.size; i++) {
        clause->status->is_written_as_float |= ld_byte_is_among(text.data[i], ".eE");
    }
    return clause;
}

struct ld_formula *ld_read_constants(struct ld_schema_workspace *work, const struct ld_json *values,
                                     size_t count, unsigned types) {
    struct ld_word **words = LD_WORK_NEW(work, struct ld_word *, count);
    size_t word_count = 0;
    struct ld_union sum = {0};
    for (const struct ld_json *value = values; value < values + count; value++) {
        if ((types & LD_TYPE_BIT(value->type)) == 0) {
            continue;
        }
        if (value->type == LD_JSON_STRING) {
            words[word_count++] = ld_work_word(work, ld_json_text(value));
            continue;
        }
        ld_union_add(work, &sum,
                     value->type == LD_JSON_NUMBER   ? constant_number(work, value)
                     : value->type == LD_JSON_ARRAY  ? constant_array(work, value)
                     : value->type == LD_JSON_OBJECT ? constant_object(work, value)
                                                     : work->whole[value->type]);
    }
    ld_union_add(work, &sum, ld_clause_of_words(work, words, word_count));
    return ld_formula_of(work, ld_union_finish(work, &sum));
}
