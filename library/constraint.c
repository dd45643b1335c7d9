/* Finds which kind of constraint a caller has filled in, and refuses fields that it would not use.
 */
#include <inttypes.h>

#include "base/array.h"
#include "library/options.h"
#include "mask/arguments/styles.h"

static bool is_set(logitd_text text) {
    return text.data != NULL || text.size > 0;
}

static bool has_tags(const logitd_constraint *constraint) {
    return constraint->tags != NULL || constraint->tag_count > 0;
}

static bool has_reasoning(const logitd_constraint *constraint) {
    return is_set(constraint->reasoning_begin) || is_set(constraint->reasoning_end) ||
           constraint->reasoning_budget != -1;
}

static bool find_kind(const logitd_constraint *constraint, enum ld_language_kind *kind,
                      struct ld_error *error) {
    const struct {
        bool set;
        enum ld_language_kind kind;
        const char *name;
    } fields[] = {
        {constraint->choice.items != NULL || constraint->choice.count > 0, LD_LANGUAGE_CHOICE,
         "choice"},
        {is_set(constraint->regex), LD_LANGUAGE_REGEX, "regex"},
        {is_set(constraint->grammar), LD_LANGUAGE_GRAMMAR, "grammar"},
        {is_set(constraint->json_schema), LD_LANGUAGE_JSON_SCHEMA, "json_schema"},
        {has_tags(constraint), LD_LANGUAGE_TAGS, "tags"},
    };
    const char *found = NULL;
    *kind = LD_LANGUAGE_ANY;
    for (size_t i = 0; i < LD_COUNT_OF(fields); i++) {
        if (!fields[i].set) {
            continue;
        }
        if (found != NULL) {
            return LD_FAIL(error, LD_INVALID_ARGUMENT,
                           "the constraint has both %s and %s; give one of them", found,
                           fields[i].name);
        }
        found = fields[i].name;
        *kind = fields[i].kind;
    }
    return found != NULL || has_reasoning(constraint) ||
           LD_FAIL(error, LD_INVALID_ARGUMENT,
                   "the constraint is empty; give it a kind or reasoning, or leave it NULL");
}

static bool check_settings(const logitd_constraint *constraint, enum ld_language_kind kind,
                           struct ld_error *error) {
    if (kind != LD_LANGUAGE_JSON_SCHEMA && (constraint->any_key_order || constraint->compact)) {
        return LD_FAIL(error, LD_INVALID_ARGUMENT, "any_key_order and compact need a json_schema");
    }
    if (kind != LD_LANGUAGE_JSON_SCHEMA && is_set(constraint->style)) {
        return LD_FAIL(error, LD_INVALID_ARGUMENT, "style needs a json_schema");
    }
    bool sets_tags =
        constraint->at_least_one || constraint->stop_after_first || constraint->triggers.count > 0;
    return kind == LD_LANGUAGE_TAGS || !sets_tags ||
           LD_FAIL(error, LD_INVALID_ARGUMENT,
                   "at_least_one, stop_after_first and triggers need tags");
}

static bool take_style(logitd_text given, enum ld_argument_style *style, struct ld_error *error) {
    struct ld_bytes name;
    return ld_take_text(given, "style", &name, error) &&
           (name.size == 0 || ld_style_named(name, style, error));
}

/* All but the tags. */
static bool take_language(const logitd_constraint *constraint, struct ld_language *language,
                          struct ld_arena *arena, struct ld_error *error) {
    if (!find_kind(constraint, &language->kind, error) ||
        !check_settings(constraint, language->kind, error)) {
        return false;
    }
    switch (language->kind) {
    case LD_LANGUAGE_CHOICE:
        language->string_count = constraint->choice.count;
        return ld_take_texts(constraint->choice, "choice", &language->strings, arena, error);
    case LD_LANGUAGE_REGEX:
        return ld_take_text(constraint->regex, "regex", &language->text, error);
    case LD_LANGUAGE_GRAMMAR:
        return ld_take_text(constraint->grammar, "grammar", &language->text, error);
    case LD_LANGUAGE_JSON_SCHEMA:
        language->json_style.any_key_order = constraint->any_key_order;
        language->json_style.compact = constraint->compact;
        return ld_take_text(constraint->json_schema, "json_schema", &language->text, error) &&
               take_style(constraint->style, &language->json_style.arguments, error);
    default:
        return true;
    }
}

static bool take_content(const logitd_constraint *given, struct ld_language *language,
                         struct ld_arena *arena, struct ld_error *error) {
    logitd_constraint content = logitd_constraint_default();
    if (given == NULL) {
        language->kind = LD_LANGUAGE_ANY;
        return true;
    }
    if (!ld_take_struct(given, &content, "logitd_constraint", error)) {
        return false;
    }
    if (has_tags(&content) || has_reasoning(&content)) {
        return LD_FAIL(error, LD_INVALID_ARGUMENT, "a tag's content cannot have tags or reasoning");
    }
    return take_language(&content, language, arena, error);
}

static bool take_tags(const logitd_constraint *constraint, struct ld_tags *taken,
                      struct ld_arena *arena, struct ld_error *error) {
    if (!ld_check_list(constraint->tags, constraint->tag_count, "tags", error)) {
        return false;
    }
    struct ld_tag *tags = LD_ARENA_NEW(arena, struct ld_tag, constraint->tag_count);
    if (tags == NULL) {
        return ld_out_of_memory(error);
    }
    for (size_t i = 0; i < constraint->tag_count; i++) {
        const logitd_tag *tag = &constraint->tags[i];
        if (!ld_take_text(tag->begin, "begin", &tags[i].begin, error) ||
            !ld_take_text(tag->end, "end", &tags[i].end, error) ||
            !take_content(tag->content, &tags[i].content, arena, error)) {
            ld_error_prefix(error, "tags[%zu]", i);
            return false;
        }
    }
    *taken = (struct ld_tags){.tags = tags,
                              .tag_count = constraint->tag_count,
                              .trigger_count = constraint->triggers.count,
                              .at_least_one = constraint->at_least_one,
                              .stop_after_first = constraint->stop_after_first};
    return ld_take_texts(constraint->triggers, "triggers", &taken->triggers, arena, error);
}

static bool take_reasoning(const logitd_constraint *constraint, struct ld_reasoning *taken,
                           struct ld_error *error) {
    int64_t budget = constraint->reasoning_budget;
    if (constraint->reasoning_end.size == 0) {
        return LD_FAIL(error, LD_INVALID_ARGUMENT,
                       "reasoning has no reasoning_end; give its closing tag");
    }
    if (budget < -1 || budget > UINT32_MAX) {
        return LD_FAIL(error, LD_INVALID_ARGUMENT,
                       "reasoning_budget is %" PRId64 "; it must be from 0 to %u, or -1 for none",
                       budget, UINT32_MAX);
    }
    taken->has_budget = budget != -1;
    taken->budget = taken->has_budget ? (uint32_t)budget : 0;
    return ld_take_text(constraint->reasoning_begin, "reasoning_begin", &taken->begin, error) &&
           ld_take_text(constraint->reasoning_end, "reasoning_end", &taken->end, error);
}

bool ld_take_constraint(const logitd_constraint *given, struct ld_constraint_source *taken,
                        struct ld_arena *arena, struct ld_error *error) {
    logitd_constraint constraint = logitd_constraint_default();
    return ld_take_struct(given, &constraint, "logitd_constraint", error) &&
           take_language(&constraint, &taken->language, arena, error) &&
           (!has_tags(&constraint) ||
            take_tags(&constraint, &taken->language.tags, arena, error)) &&
           (!has_reasoning(&constraint) || take_reasoning(&constraint, &taken->reasoning, error));
}
