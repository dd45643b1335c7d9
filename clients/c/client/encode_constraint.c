#include "clients/c/client/encode_constraint.h"

#include "clients/c/client/encode_fields.h"
#include "mask/arguments/styles.h"

static bool encode_choice(const struct ld_language *language, Logitd__V1__Choice **choice,
                          struct ld_arena *arena) {
    *choice = NEW(arena, Choice, choice);
    return *choice != NULL && encode_strings(language->strings, language->string_count,
                                             &(*choice)->strings, &(*choice)->n_strings, arena);
}

static bool encode_regex(const struct ld_language *language, Logitd__V1__Regex **regex,
                         struct ld_arena *arena) {
    *regex = NEW(arena, Regex, regex);
    if (*regex != NULL) {
        (*regex)->pattern = encode_bytes(language->text);
    }
    return *regex != NULL;
}

static bool encode_grammar(const struct ld_language *language, Logitd__V1__Grammar **grammar,
                           struct ld_arena *arena) {
    *grammar = NEW(arena, Grammar, grammar);
    if (*grammar != NULL) {
        (*grammar)->text = encode_bytes(language->text);
        (*grammar)->syntax = language->is_lark
                                 ? LOGITD__V1__GRAMMAR_SYNTAX__GRAMMAR_SYNTAX_LARK
                                 : LOGITD__V1__GRAMMAR_SYNTAX__GRAMMAR_SYNTAX_UNSPECIFIED;
        if (language->is_input) {
            (*grammar)->style = (char *)ld_style_of(language->json_style.arguments)->name;
        }
    }
    return *grammar != NULL;
}

static bool encode_schema(const struct ld_language *language, Logitd__V1__JsonSchema **schema,
                          struct ld_arena *arena) {
    *schema = NEW(arena, JsonSchema, json_schema);
    if (*schema == NULL) {
        return false;
    }
    (*schema)->schema = encode_bytes(language->text);
    static const Logitd__V1__KeyOrder key_orders[] = {
        [LD_KEY_ORDER_REQUIRED] = LOGITD__V1__KEY_ORDER__KEY_ORDER_UNSPECIFIED,
        [LD_KEY_ORDER_SCHEMA] = LOGITD__V1__KEY_ORDER__KEY_ORDER_SCHEMA,
        [LD_KEY_ORDER_ANY] = LOGITD__V1__KEY_ORDER__KEY_ORDER_ANY,
    };
    (*schema)->key_order = key_orders[language->json_style.key_order];
    (*schema)->closed = language->json_style.closed;
    (*schema)->narrow = language->json_style.narrow;
    if (language->json_style.arguments != LD_ARGUMENTS_JSON) {
        (*schema)->style = (char *)ld_style_of(language->json_style.arguments)->name;
    }
    if (language->json_style.compact) {
        (*schema)->whitespace = LOGITD__V1__WHITESPACE__WHITESPACE_COMPACT;
    }
    return true;
}

static bool encode_tag(const struct ld_tag *given, Logitd__V1__Tag *tag, struct ld_arena *arena) {
    tag->begin = encode_bytes(given->begin);
    tag->end = encode_bytes(given->end);
    if (given->has_node) {
        tag->content_case = LOGITD__V1__TAG__CONTENT_NODE;
        tag->node = given->node;
        return true;
    }
    switch (given->content.kind) {
    case LD_LANGUAGE_CHOICE:
        tag->content_case = LOGITD__V1__TAG__CONTENT_CHOICE;
        return encode_choice(&given->content, &tag->choice, arena);
    case LD_LANGUAGE_REGEX:
        tag->content_case = LOGITD__V1__TAG__CONTENT_REGEX;
        return encode_regex(&given->content, &tag->regex, arena);
    case LD_LANGUAGE_GRAMMAR:
        tag->content_case = LOGITD__V1__TAG__CONTENT_GRAMMAR;
        return encode_grammar(&given->content, &tag->grammar, arena);
    case LD_LANGUAGE_JSON_SCHEMA:
        tag->content_case = LOGITD__V1__TAG__CONTENT_JSON_SCHEMA;
        return encode_schema(&given->content, &tag->json_schema, arena);
    default:
        return true;
    }
}

static bool encode_tags(const struct ld_tags *given, Logitd__V1__Tags *tags,
                        struct ld_arena *arena) {
    tags->at_least_one = given->at_least_one;
    tags->stop_after_first = given->stop_after_first;
    tags->n_tags = given->tag_count;
    tags->tags = LD_ARENA_NEW(arena, Logitd__V1__Tag *, given->tag_count);
    for (size_t i = 0; tags->tags != NULL && i < given->tag_count; i++) {
        tags->tags[i] = NEW(arena, Tag, tag);
        if (tags->tags[i] == NULL || !encode_tag(&given->tags[i], tags->tags[i], arena)) {
            return false;
        }
    }
    return tags->tags != NULL && encode_strings(given->triggers, given->trigger_count,
                                                &tags->triggers, &tags->n_triggers, arena);
}

static bool encode_reasoning(const struct ld_reasoning *given, Logitd__V1__Reasoning **message,
                             struct ld_arena *arena) {
    if (given->end.size == 0) {
        return true;
    }
    Logitd__V1__Reasoning *reasoning = *message = NEW(arena, Reasoning, reasoning);
    if (reasoning == NULL) {
        return false;
    }
    reasoning->begin = encode_bytes(given->begin);
    reasoning->end = encode_bytes(given->end);
    reasoning->is_optional = given->is_optional;
    if (given->has_budget) {
        reasoning->budget_option_case = LOGITD__V1__REASONING__BUDGET_OPTION_BUDGET;
        reasoning->budget = given->budget;
    }
    return true;
}

static bool encode_node_language(const struct ld_language *language, Logitd__V1__Node *node,
                                 struct ld_arena *arena) {
    switch (language->kind) {
    case LD_LANGUAGE_CHOICE:
        node->kind_case = LOGITD__V1__NODE__KIND_CHOICE;
        return encode_choice(language, &node->choice, arena);
    case LD_LANGUAGE_REGEX:
        node->kind_case = LOGITD__V1__NODE__KIND_REGEX;
        return encode_regex(language, &node->regex, arena);
    case LD_LANGUAGE_GRAMMAR:
        node->kind_case = LOGITD__V1__NODE__KIND_GRAMMAR;
        return encode_grammar(language, &node->grammar, arena);
    case LD_LANGUAGE_JSON_SCHEMA:
        node->kind_case = LOGITD__V1__NODE__KIND_JSON_SCHEMA;
        return encode_schema(language, &node->json_schema, arena);
    case LD_LANGUAGE_STRUCTURAL_TAG:
        node->kind_case = LOGITD__V1__NODE__KIND_STRUCTURAL_TAG;
        node->structural_tag = encode_bytes(language->text);
        return true;
    case LD_LANGUAGE_TAGS:
        node->kind_case = LOGITD__V1__NODE__KIND_TAGS;
        node->tags = NEW(arena, Tags, tags);
        return node->tags != NULL && encode_tags(&language->tags, node->tags, arena);
    default:
        return true;
    }
}

static bool encode_token_set(const struct ld_node *given, Logitd__V1__TokenSet *set,
                             struct ld_arena *arena) {
    if (set == NULL) {
        return false;
    }
    set->ids = (uint32_t *)given->ids;
    set->n_ids = given->id_count;
    set->complement = given->is_complement;
    set->any_special = given->any_special;
    return encode_strings(given->strings, given->string_count, &set->pieces, &set->n_pieces, arena);
}

static bool encode_free_text(const struct ld_node *given, Logitd__V1__FreeText *text,
                             struct ld_arena *arena) {
    if (text == NULL) {
        return false;
    }
    if (given->has_max) {
        text->max_option_case = LOGITD__V1__FREE_TEXT__MAX_OPTION_MAX_CHARACTERS;
        text->max_characters = given->max;
    }
    text->any_special = given->any_special;
    return encode_strings(given->strings, given->string_count, &text->excludes, &text->n_excludes,
                          arena);
}

static bool encode_repeat(const struct ld_node *given, Logitd__V1__Repeat *repeat) {
    if (repeat == NULL) {
        return false;
    }
    repeat->min = given->min;
    if (given->has_max) {
        repeat->max_option_case = LOGITD__V1__REPEAT__MAX_OPTION_MAX;
        repeat->max = given->max;
    }
    return true;
}

static bool encode_dispatch(const struct ld_node *given, Logitd__V1__Dispatch *dispatch,
                            struct ld_arena *arena) {
    if (dispatch == NULL) {
        return false;
    }
    dispatch->is_required = given->is_required;
    dispatch->loops = given->loops;
    return encode_strings(given->strings, given->string_count, &dispatch->triggers,
                          &dispatch->n_triggers, arena);
}

static bool encode_node_kind(const struct ld_node *given, Logitd__V1__Node *node,
                             struct ld_arena *arena) {
    switch (given->kind) {
    case LD_NODE_LITERAL:
        node->kind_case = LOGITD__V1__NODE__KIND_LITERAL;
        node->literal = encode_bytes(given->text);
        return true;
    case LD_NODE_TOKENS:
        node->kind_case = LOGITD__V1__NODE__KIND_TOKENS;
        node->tokens = NEW(arena, TokenSet, token_set);
        return encode_token_set(given, node->tokens, arena);
    case LD_NODE_TEXT:
        node->kind_case = LOGITD__V1__NODE__KIND_TEXT;
        node->text = NEW(arena, FreeText, free_text);
        return encode_free_text(given, node->text, arena);
    case LD_NODE_SEQUENCE:
        node->kind_case = LOGITD__V1__NODE__KIND_SEQUENCE;
        node->sequence = NEW(arena, Group, group);
        return node->sequence != NULL;
    case LD_NODE_ONE_OF:
        node->kind_case = LOGITD__V1__NODE__KIND_ONE_OF;
        node->one_of = NEW(arena, Group, group);
        return node->one_of != NULL;
    case LD_NODE_REPEAT:
        node->kind_case = LOGITD__V1__NODE__KIND_REPEAT;
        node->repeat = NEW(arena, Repeat, repeat);
        return encode_repeat(given, node->repeat);
    case LD_NODE_DISPATCH:
        node->kind_case = LOGITD__V1__NODE__KIND_DISPATCH;
        node->dispatch = NEW(arena, Dispatch, dispatch);
        return encode_dispatch(given, node->dispatch, arena);
    case LD_NODE_REASONING:
        node->kind_case = LOGITD__V1__NODE__KIND_REASONING;
        return encode_reasoning(&given->reasoning, &node->reasoning, arena);
    default:
        return encode_node_language(&given->language, node, arena);
    }
}

static bool encode_composition(const struct ld_language *language,
                               Logitd__V1__Composition *composition, struct ld_arena *arena) {
    composition->n_nodes = language->node_count;
    composition->nodes = LD_ARENA_NEW(arena, Logitd__V1__Node *, language->node_count);
    for (size_t i = 0; composition->nodes != NULL && i < language->node_count; i++) {
        const struct ld_node *given = &language->nodes[i];
        Logitd__V1__Node *node = composition->nodes[i] = NEW(arena, Node, node);
        if (node == NULL || !encode_node_kind(given, node, arena)) {
            return false;
        }
        node->children = (uint32_t *)given->children;
        node->n_children = given->child_count;
        node->name = encode_bytes(given->name);
        node->is_thought = given->is_thought;
        if (given->has_budget) {
            node->budget_option_case = LOGITD__V1__NODE__BUDGET_OPTION_BUDGET;
            node->budget = given->budget;
        }
    }
    return composition->nodes != NULL;
}

static bool encode_language(const struct ld_language *language, Logitd__V1__Constraint *constraint,
                            struct ld_arena *arena) {
    switch (language->kind) {
    case LD_LANGUAGE_CHOICE:
        constraint->kind_case = LOGITD__V1__CONSTRAINT__KIND_CHOICE;
        return encode_choice(language, &constraint->choice, arena);
    case LD_LANGUAGE_REGEX:
        constraint->kind_case = LOGITD__V1__CONSTRAINT__KIND_REGEX;
        return encode_regex(language, &constraint->regex, arena);
    case LD_LANGUAGE_GRAMMAR:
        constraint->kind_case = LOGITD__V1__CONSTRAINT__KIND_GRAMMAR;
        return encode_grammar(language, &constraint->grammar, arena);
    case LD_LANGUAGE_JSON_SCHEMA:
        constraint->kind_case = LOGITD__V1__CONSTRAINT__KIND_JSON_SCHEMA;
        return encode_schema(language, &constraint->json_schema, arena);
    case LD_LANGUAGE_STRUCTURAL_TAG:
        constraint->kind_case = LOGITD__V1__CONSTRAINT__KIND_STRUCTURAL_TAG;
        constraint->structural_tag = encode_bytes(language->text);
        return true;
    case LD_LANGUAGE_TAGS:
        constraint->kind_case = LOGITD__V1__CONSTRAINT__KIND_TAGS;
        constraint->tags = NEW(arena, Tags, tags);
        return constraint->tags != NULL && encode_tags(&language->tags, constraint->tags, arena);
    case LD_LANGUAGE_COMPOSITION:
        constraint->kind_case = LOGITD__V1__CONSTRAINT__KIND_COMPOSITION;
        constraint->composition = NEW(arena, Composition, composition);
        return constraint->composition != NULL &&
               encode_composition(language, constraint->composition, arena);
    default:
        return true;
    }
}

bool ld_encode_constraint(const struct ld_constraint_source *source,
                          Logitd__V1__Constraint **message, struct ld_arena *arena) {
    if (source == NULL) {
        return true;
    }
    *message = NEW(arena, Constraint, constraint);
    return *message != NULL && encode_language(&source->language, *message, arena) &&
           encode_reasoning(&source->reasoning, &(*message)->reasoning, arena);
}
