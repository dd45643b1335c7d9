#include "service/wire/decode_constraint.h"

#include "mask/arguments/styles.h"
#include "service/wire/unpack.h"

const struct ld_bytes *ld_decode_strings(const ProtobufCBinaryData *strings, size_t count,
                                         struct ld_arena *arena, struct ld_error *error) {
    struct ld_bytes *decoded = LD_ARENA_NEW(arena, struct ld_bytes, count);
    if (decoded == NULL) {
        ld_out_of_memory(error);
        return NULL;
    }
    for (size_t i = 0; i < count; i++) {
        decoded[i] = ld_bytes_from_wire(strings[i]);
    }
    return decoded;
}

static bool decode_choice(const Logitd__V1__Choice *choice, struct ld_language *language,
                          struct ld_arena *arena, struct ld_error *error) {
    language->kind = LD_LANGUAGE_CHOICE;
    language->strings = ld_decode_strings(choice->strings, choice->n_strings, arena, error);
    language->string_count = choice->n_strings;
    return language->strings != NULL;
}

static bool decode_text(enum ld_language_kind kind, ProtobufCBinaryData text,
                        struct ld_language *language) {
    language->kind = kind;
    language->text = ld_bytes_from_wire(text);
    return true;
}

static bool decode_grammar(const Logitd__V1__Grammar *grammar, struct ld_language *language,
                           struct ld_error *error) {
    struct ld_bytes style = ld_bytes_of(grammar->style);
    language->is_input = style.size > 0;
    language->is_lark = grammar->syntax == LOGITD__V1__GRAMMAR_SYNTAX__GRAMMAR_SYNTAX_LARK;
    return decode_text(LD_LANGUAGE_GRAMMAR, grammar->text, language) &&
           (style.size == 0 || ld_style_named(style, &language->json_style.arguments, error));
}

static bool decode_schema(const Logitd__V1__JsonSchema *schema, struct ld_language *language,
                          struct ld_error *error) {
    language->json_style = (struct ld_json_style){
        .key_order = schema->key_order == LOGITD__V1__KEY_ORDER__KEY_ORDER_ANY ? LD_KEY_ORDER_ANY
                     : schema->key_order == LOGITD__V1__KEY_ORDER__KEY_ORDER_SCHEMA
                         ? LD_KEY_ORDER_SCHEMA
                         : LD_KEY_ORDER_REQUIRED,
        .closed = schema->closed,
        .narrow = schema->narrow,
        .compact = schema->whitespace == LOGITD__V1__WHITESPACE__WHITESPACE_COMPACT,
    };
    struct ld_bytes style = ld_bytes_of(schema->style);
    return decode_text(LD_LANGUAGE_JSON_SCHEMA, schema->schema, language) &&
           (style.size == 0 || ld_style_named(style, &language->json_style.arguments, error));
}

static bool decode_tag(const Logitd__V1__Tag *tag, struct ld_tag *decoded, struct ld_arena *arena,
                       struct ld_error *error) {
    decoded->begin = ld_bytes_from_wire(tag->begin);
    decoded->end = ld_bytes_from_wire(tag->end);
    switch (tag->content_case) {
    case LOGITD__V1__TAG__CONTENT_CHOICE:
        return decode_choice(tag->choice, &decoded->content, arena, error);
    case LOGITD__V1__TAG__CONTENT_REGEX:
        return decode_text(LD_LANGUAGE_REGEX, tag->regex->pattern, &decoded->content);
    case LOGITD__V1__TAG__CONTENT_GRAMMAR:
        return decode_grammar(tag->grammar, &decoded->content, error);
    case LOGITD__V1__TAG__CONTENT_JSON_SCHEMA:
        return decode_schema(tag->json_schema, &decoded->content, error);
    case LOGITD__V1__TAG__CONTENT_NODE:
        decoded->has_node = true;
        decoded->node = tag->node;
        return true;
    default:
        decoded->content.kind = LD_LANGUAGE_ANY;
        return true;
    }
}

static bool decode_tags(const Logitd__V1__Tags *tags, struct ld_language *language,
                        struct ld_arena *arena, struct ld_error *error) {
    struct ld_tag *decoded = LD_ARENA_NEW(arena, struct ld_tag, tags->n_tags);
    if (decoded == NULL) {
        return ld_out_of_memory(error);
    }
    for (size_t i = 0; i < tags->n_tags; i++) {
        if (!decode_tag(tags->tags[i], &decoded[i], arena, error)) {
            ld_error_prefix(error, "tags[%zu]", i);
            return false;
        }
    }
    language->kind = LD_LANGUAGE_TAGS;
    language->tags = (struct ld_tags){
        .tags = decoded,
        .tag_count = tags->n_tags,
        .triggers = ld_decode_strings(tags->triggers, tags->n_triggers, arena, error),
        .trigger_count = tags->n_triggers,
        .at_least_one = tags->at_least_one,
        .stop_after_first = tags->stop_after_first,
    };
    return language->tags.triggers != NULL;
}

static bool decode_reasoning(const Logitd__V1__Reasoning *reasoning, struct ld_reasoning *decoded,
                             struct ld_error *error) {
    if (reasoning == NULL) {
        return true;
    }
    decoded->begin = ld_bytes_from_wire(reasoning->begin);
    decoded->end = ld_bytes_from_wire(reasoning->end);
    decoded->has_budget = reasoning->budget_option_case != 0;
    decoded->budget = reasoning->budget;
    decoded->is_optional = reasoning->is_optional;
    return decoded->end.size > 0 ||
           LD_FAIL(error, LD_INVALID_ARGUMENT, "reasoning has no end; give its closing tag");
}

static bool decode_node_language(const Logitd__V1__Node *node, struct ld_language *language,
                                 struct ld_arena *arena, struct ld_error *error) {
    switch (node->kind_case) {
    case LOGITD__V1__NODE__KIND_CHOICE:
        return decode_choice(node->choice, language, arena, error);
    case LOGITD__V1__NODE__KIND_REGEX:
        return decode_text(LD_LANGUAGE_REGEX, node->regex->pattern, language);
    case LOGITD__V1__NODE__KIND_GRAMMAR:
        return decode_grammar(node->grammar, language, error);
    case LOGITD__V1__NODE__KIND_JSON_SCHEMA:
        return decode_schema(node->json_schema, language, error);
    case LOGITD__V1__NODE__KIND_STRUCTURAL_TAG:
        return decode_text(LD_LANGUAGE_STRUCTURAL_TAG, node->structural_tag, language);
    case LOGITD__V1__NODE__KIND_TAGS:
        return decode_tags(node->tags, language, arena, error);
    default:
        return LD_FAIL(error, LD_INVALID_ARGUMENT, "it has no kind");
    }
}

static bool decode_node_strings(const ProtobufCBinaryData *strings, size_t count,
                                struct ld_node *decoded, struct ld_arena *arena,
                                struct ld_error *error) {
    decoded->strings = ld_decode_strings(strings, count, arena, error);
    decoded->string_count = count;
    return decoded->strings != NULL;
}

static bool decode_node_kind(const Logitd__V1__Node *node, struct ld_node *decoded,
                             struct ld_arena *arena, struct ld_error *error) {
    switch (node->kind_case) {
    case LOGITD__V1__NODE__KIND_LITERAL:
        *decoded = (struct ld_node){LD_NODE_LITERAL, .text = ld_bytes_from_wire(node->literal)};
        return true;
    case LOGITD__V1__NODE__KIND_TOKENS:
        *decoded = (struct ld_node){
            LD_NODE_TOKENS, .ids = node->tokens->ids, .id_count = node->tokens->n_ids,
            .is_complement = node->tokens->complement, .any_special = node->tokens->any_special};
        return decode_node_strings(node->tokens->pieces, node->tokens->n_pieces, decoded, arena,
                                   error);
    case LOGITD__V1__NODE__KIND_TEXT:
        *decoded = (struct ld_node){LD_NODE_TEXT, .max = node->text->max_characters,
                                    .has_max = node->text->max_option_case != 0,
                                    .any_special = node->text->any_special};
        return decode_node_strings(node->text->excludes, node->text->n_excludes, decoded, arena,
                                   error);
    case LOGITD__V1__NODE__KIND_SEQUENCE:
        decoded->kind = LD_NODE_SEQUENCE;
        return true;
    case LOGITD__V1__NODE__KIND_ONE_OF:
        decoded->kind = LD_NODE_ONE_OF;
        return true;
    case LOGITD__V1__NODE__KIND_REPEAT:
        *decoded =
            (struct ld_node){LD_NODE_REPEAT, .min = node->repeat->min, .max = node->repeat->max,
                             .has_max = node->repeat->max_option_case != 0};
        return true;
    case LOGITD__V1__NODE__KIND_DISPATCH:
        *decoded = (struct ld_node){LD_NODE_DISPATCH, .is_required = node->dispatch->is_required,
                                    .loops = node->dispatch->loops};
        return decode_node_strings(node->dispatch->triggers, node->dispatch->n_triggers, decoded,
                                   arena, error);
    case LOGITD__V1__NODE__KIND_REASONING:
        decoded->kind = LD_NODE_REASONING;
        return decode_reasoning(node->reasoning, &decoded->reasoning, error);
    default:
        decoded->kind = LD_NODE_LANGUAGE;
        return decode_node_language(node, &decoded->language, arena, error);
    }
}

static bool decode_composition(const Logitd__V1__Composition *composition,
                               struct ld_language *language, struct ld_arena *arena,
                               struct ld_error *error) {
    if (!ld_check_node_count(composition->n_nodes, error)) {
        return false;
    }
    struct ld_node *nodes = LD_ARENA_NEW(arena, struct ld_node, composition->n_nodes);
    if (nodes == NULL) {
        return ld_out_of_memory(error);
    }
    for (size_t i = 0; i < composition->n_nodes; i++) {
        const Logitd__V1__Node *node = composition->nodes[i];
        if (!decode_node_kind(node, &nodes[i], arena, error)) {
            ld_error_prefix(error, "node %zu", i);
            return false;
        }
        nodes[i].children = node->children;
        nodes[i].child_count = node->n_children;
        nodes[i].name = ld_bytes_from_wire(node->name);
        nodes[i].is_thought = node->is_thought;
        nodes[i].has_budget = node->budget_option_case != 0;
        nodes[i].budget = node->budget;
    }
    *language = (struct ld_language){LD_LANGUAGE_COMPOSITION, .nodes = nodes,
                                     .node_count = composition->n_nodes};
    return true;
}

static bool decode_language(const Logitd__V1__Constraint *constraint, struct ld_language *language,
                            struct ld_arena *arena, struct ld_error *error) {
    switch (constraint->kind_case) {
    case LOGITD__V1__CONSTRAINT__KIND_CHOICE:
        return decode_choice(constraint->choice, language, arena, error);
    case LOGITD__V1__CONSTRAINT__KIND_REGEX:
        return decode_text(LD_LANGUAGE_REGEX, constraint->regex->pattern, language);
    case LOGITD__V1__CONSTRAINT__KIND_GRAMMAR:
        return decode_grammar(constraint->grammar, language, error);
    case LOGITD__V1__CONSTRAINT__KIND_JSON_SCHEMA:
        return decode_schema(constraint->json_schema, language, error);
    case LOGITD__V1__CONSTRAINT__KIND_STRUCTURAL_TAG:
        return decode_text(LD_LANGUAGE_STRUCTURAL_TAG, constraint->structural_tag, language);
    case LOGITD__V1__CONSTRAINT__KIND_TAGS:
        return decode_tags(constraint->tags, language, arena, error);
    case LOGITD__V1__CONSTRAINT__KIND_COMPOSITION:
        return decode_composition(constraint->composition, language, arena, error);
    default:
        language->kind = LD_LANGUAGE_ANY;
        return constraint->reasoning != NULL ||
               LD_FAIL(error, LD_INVALID_ARGUMENT,
                       "the constraint is empty; give it a kind or reasoning, or leave it unset");
    }
}

const struct ld_constraint_source *ld_decode_constraint(const Logitd__V1__Constraint *constraint,
                                                        struct ld_arena *arena,
                                                        struct ld_error *error) {
    struct ld_constraint_source *source = LD_ARENA_NEW(arena, struct ld_constraint_source, 1);
    bool decoded = (source != NULL || ld_out_of_memory(error)) &&
                   decode_language(constraint, &source->language, arena, error) &&
                   decode_reasoning(constraint->reasoning, &source->reasoning, error);
    return decoded ? source : NULL;
}
