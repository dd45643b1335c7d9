/* Finds which kind of constraint a caller has filled in, and refuses fields that it would not use.
 */
#include <inttypes.h>

#include "base/array.h"
#include "library/options.h"
#include "mask/arguments/styles.h"

enum {
    /* Of constraints within constraints. It bounds the recursion here. */
    MOST_DEPTH = 64
};

static bool is_set(logitd_text text) {
    return text.data != NULL || text.size > 0;
}

static bool has_tags(const logitd_constraint *constraint) {
    return constraint->tags != NULL || constraint->tag_count > 0;
}

static bool has_nodes(const logitd_constraint *constraint) {
    return constraint->nodes != NULL || constraint->node_count > 0;
}

static bool has_reasoning(const logitd_constraint *constraint) {
    return is_set(constraint->reasoning_begin) || is_set(constraint->reasoning_end) ||
           constraint->reasoning_budget != -1 || constraint->reasoning_optional;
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
        {is_set(constraint->lark), LD_LANGUAGE_GRAMMAR, "lark"},
        {is_set(constraint->json_schema), LD_LANGUAGE_JSON_SCHEMA, "json_schema"},
        {has_tags(constraint), LD_LANGUAGE_TAGS, "tags"},
        {is_set(constraint->structural_tag), LD_LANGUAGE_STRUCTURAL_TAG, "structural_tag"},
        {has_nodes(constraint), LD_LANGUAGE_COMPOSITION, "nodes"},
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
    if (kind != LD_LANGUAGE_JSON_SCHEMA &&
        (constraint->schema_key_order || constraint->closed || constraint->narrow)) {
        return LD_FAIL(error, LD_INVALID_ARGUMENT,
                       "schema_key_order, closed and narrow need a json_schema");
    }
    if (constraint->schema_key_order && constraint->any_key_order) {
        return LD_FAIL(
            error, LD_INVALID_ARGUMENT,
            "the constraint has both schema_key_order and any_key_order; give one of them");
    }
    if (kind != LD_LANGUAGE_JSON_SCHEMA && kind != LD_LANGUAGE_GRAMMAR &&
        is_set(constraint->style)) {
        return LD_FAIL(error, LD_INVALID_ARGUMENT, "style needs a json_schema or a grammar");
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

/* All but the tags and the nodes. */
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
        language->is_lark = is_set(constraint->lark);
        language->is_input = constraint->style.size > 0;
        return ld_take_text(language->is_lark ? constraint->lark : constraint->grammar,
                            language->is_lark ? "lark" : "grammar", &language->text, error) &&
               take_style(constraint->style, &language->json_style.arguments, error);
    case LD_LANGUAGE_STRUCTURAL_TAG:
        return ld_take_text(constraint->structural_tag, "structural_tag", &language->text, error);
    case LD_LANGUAGE_JSON_SCHEMA:
        language->json_style.key_order = constraint->any_key_order      ? LD_KEY_ORDER_ANY
                                         : constraint->schema_key_order ? LD_KEY_ORDER_SCHEMA
                                                                        : LD_KEY_ORDER_REQUIRED;
        language->json_style.closed = constraint->closed;
        language->json_style.narrow = constraint->narrow;
        language->json_style.compact = constraint->compact;
        return ld_take_text(constraint->json_schema, "json_schema", &language->text, error) &&
               take_style(constraint->style, &language->json_style.arguments, error);
    default:
        return true;
    }
}

/* Constraints that hold others become one list of nodes. It stays empty for one that holds only
 * tags of the plain kinds. */
struct flattening {
    struct ld_arena *arena;
    struct ld_error *error;
    LD_ARRAY(struct ld_node) nodes;
    unsigned depth;
};

/* What the constraint matches is then the last node. */
static bool add_constraint(struct flattening *work, const logitd_constraint *constraint);

static uint32_t last_node(const struct flattening *work) {
    return (uint32_t)work->nodes.count - 1;
}

/* The places on the way to too deep a constraint would leave no room for the cause. */
static bool fail_in(const struct flattening *work, const char *before, size_t index,
                    const char *after) {
    if (work->depth <= MOST_DEPTH) {
        ld_error_prefix(work->error, "%s%zu%s", before, index, after);
    }
    return false;
}

static bool add_node(struct flattening *work, struct ld_node node) {
    return ld_check_node_count(work->nodes.count + 1, work->error) &&
           (LD_ARRAY_PUSH(&work->nodes, node) || ld_out_of_memory(work->error));
}

static bool adopt_last_node(struct flattening *work, struct ld_node *parent) {
    uint32_t *child = LD_ARENA_NEW(work->arena, uint32_t, 1);
    if (child == NULL) {
        return ld_out_of_memory(work->error);
    }
    *child = last_node(work);
    parent->children = child;
    parent->child_count = 1;
    return true;
}

static bool take_content(struct flattening *work, const logitd_constraint *given,
                         struct ld_tag *tag) {
    logitd_constraint content = logitd_constraint_default();
    if (given == NULL) {
        tag->content.kind = LD_LANGUAGE_ANY;
        return true;
    }
    if (!ld_take_struct(given, &content, "logitd_constraint", work->error)) {
        return false;
    }
    tag->has_node = has_tags(&content) || is_set(content.structural_tag) || has_nodes(&content) ||
                    has_reasoning(&content);
    if (!tag->has_node) {
        return take_language(&content, &tag->content, work->arena, work->error);
    }
    bool is_added = add_constraint(work, &content);
    tag->node = last_node(work);
    return is_added;
}

static bool take_tags(struct flattening *work, const logitd_constraint *constraint,
                      struct ld_tags *taken) {
    struct ld_arena *arena = work->arena;
    struct ld_error *error = work->error;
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
            !take_content(work, tag->content, &tags[i])) {
            return fail_in(work, "tags[", i, "]");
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
    taken->is_optional = constraint->reasoning_optional;
    taken->has_budget = budget != -1;
    taken->budget = taken->has_budget ? (uint32_t)budget : 0;
    return ld_take_text(constraint->reasoning_begin, "reasoning_begin", &taken->begin, error) &&
           ld_take_text(constraint->reasoning_end, "reasoning_end", &taken->end, error);
}

/* All but the nodes. */
static bool take_flat(struct flattening *work, const logitd_constraint *constraint,
                      struct ld_constraint_source *taken) {
    return take_language(constraint, &taken->language, work->arena, work->error) &&
           (!has_tags(constraint) || take_tags(work, constraint, &taken->language.tags)) &&
           (!has_reasoning(constraint) ||
            take_reasoning(constraint, &taken->reasoning, work->error));
}

static bool take_node_constraint(struct flattening *work, const logitd_constraint *given,
                                 struct ld_node *taken) {
    logitd_constraint constraint = logitd_constraint_default();
    enum ld_language_kind kind;
    if (!ld_check_given(given, "its constraint", work->error) ||
        !ld_take_struct(given, &constraint, "logitd_constraint", work->error) ||
        !find_kind(&constraint, &kind, work->error)) {
        return false;
    }
    if (has_nodes(&constraint) || (has_reasoning(&constraint) && kind != LD_LANGUAGE_ANY)) {
        taken->kind = LD_NODE_SEQUENCE;
        return (taken->child_count == 0 ||
                LD_FAIL(work->error, LD_INVALID_ARGUMENT, "it has no use for children")) &&
               add_constraint(work, &constraint) && adopt_last_node(work, taken);
    }
    struct ld_constraint_source source = {0};
    bool is_taken = take_flat(work, &constraint, &source);
    taken->kind = has_reasoning(&constraint) ? LD_NODE_REASONING : LD_NODE_LANGUAGE;
    taken->language = source.language;
    taken->reasoning = source.reasoning;
    return is_taken;
}

static bool check_node_fields(const logitd_node *node, struct ld_error *error) {
    logitd_node_kind kind = node->kind;
    bool is_text = kind == LOGITD_NODE_TEXT;
    bool is_tokens = kind == LOGITD_NODE_TOKENS;
    bool is_repeat = kind == LOGITD_NODE_REPEAT;
    bool is_dispatch = kind == LOGITD_NODE_DISPATCH;
    const struct {
        const char *name;
        bool is_set;
        bool is_used;
    } fields[] = {
        {"constraint", node->constraint != NULL, kind == LOGITD_NODE_CONSTRAINT},
        {"text", node->text.size > 0, kind == LOGITD_NODE_LITERAL},
        {"strings", node->strings.count > 0, is_text || is_tokens || is_dispatch},
        {"tokens or complement", node->tokens.count > 0 || node->complement, is_tokens},
        {"min", node->min > 0, is_repeat},
        {"has_max", node->has_max, is_repeat || is_text},
        {"max without has_max", node->max > 0, node->has_max},
        {"budget without has_budget", node->budget > 0, node->has_budget},
        {"any_special", node->any_special, is_text || node->complement},
        {"required or loops", node->required || node->loops, is_dispatch},
    };
    if (kind < LOGITD_NODE_CONSTRAINT || kind > LOGITD_NODE_DISPATCH) {
        return LD_FAIL(error, LD_INVALID_ARGUMENT, "its kind, %d, is no logitd_node_kind",
                       (int)kind);
    }
    for (size_t i = 0; i < LD_COUNT_OF(fields); i++) {
        if (fields[i].is_set && !fields[i].is_used) {
            return LD_FAIL(error, LD_INVALID_ARGUMENT, "it has no use for %s", fields[i].name);
        }
    }
    return true;
}

static bool take_node(struct flattening *work, const logitd_node *node, struct ld_node *taken) {
    static const enum ld_node_kind kinds[] = {
        [LOGITD_NODE_LITERAL] = LD_NODE_LITERAL,   [LOGITD_NODE_TOKENS] = LD_NODE_TOKENS,
        [LOGITD_NODE_TEXT] = LD_NODE_TEXT,         [LOGITD_NODE_SEQUENCE] = LD_NODE_SEQUENCE,
        [LOGITD_NODE_ONE_OF] = LD_NODE_ONE_OF,     [LOGITD_NODE_REPEAT] = LD_NODE_REPEAT,
        [LOGITD_NODE_DISPATCH] = LD_NODE_DISPATCH,
    };
    struct ld_error *error = work->error;
    struct ld_token_list tokens;
    if (!check_node_fields(node, error) ||
        !ld_take_tokens(node->tokens, "tokens", &tokens, error) ||
        !ld_check_list(node->children, node->child_count, "children", error)) {
        return false;
    }
    *taken = (struct ld_node){
        .kind = kinds[node->kind],
        .string_count = node->strings.count,
        .ids = tokens.ids,
        .id_count = tokens.count,
        .children = node->children,
        .child_count = node->child_count,
        .min = node->min,
        .max = node->max,
        .has_max = node->has_max,
        .is_complement = node->complement,
        .any_special = node->any_special,
        .is_required = node->required,
        .loops = node->loops,
        .is_thought = node->thought,
        .has_budget = node->has_budget,
        .budget = node->budget,
    };
    return ld_take_text(node->text, "text", &taken->text, error) &&
           ld_take_text(node->name, "name", &taken->name, error) &&
           ld_take_texts(node->strings, "strings", &taken->strings, work->arena, error) &&
           (node->kind != LOGITD_NODE_CONSTRAINT ||
            take_node_constraint(work, node->constraint, taken));
}

/* `numbers` says where each of the `count` nodes before it has gone in the whole list. */
static bool add_given_node(struct flattening *work, const logitd_node *node,
                           const uint32_t *numbers, size_t count) {
    struct ld_node taken;
    if (!take_node(work, node, &taken)) {
        return false;
    }
    uint32_t *children = LD_ARENA_NEW(work->arena, uint32_t, node->child_count);
    if (children == NULL) {
        return ld_out_of_memory(work->error);
    }
    for (size_t i = 0; i < node->child_count; i++) {
        if (node->children[i] >= count) {
            return LD_FAIL(work->error, LD_INVALID_ARGUMENT,
                           "its child, node %u, does not come before it", node->children[i]);
        }
        children[i] = numbers[node->children[i]];
    }
    taken.children = node->child_count > 0 ? children : taken.children;
    return add_node(work, taken);
}

static bool add_given_nodes(struct flattening *work, const logitd_constraint *constraint) {
    if (!ld_check_list(constraint->nodes, constraint->node_count, "nodes", work->error) ||
        !ld_check_node_count(constraint->node_count, work->error)) {
        return false;
    }
    uint32_t *numbers = LD_ARENA_NEW(work->arena, uint32_t, constraint->node_count);
    if (numbers == NULL) {
        return ld_out_of_memory(work->error);
    }
    for (size_t i = 0; i < constraint->node_count; i++) {
        if (!add_given_node(work, &constraint->nodes[i], numbers, i)) {
            return fail_in(work, "node ", i, "");
        }
        numbers[i] = last_node(work);
    }
    return constraint->node_count > 0 ||
           LD_FAIL(work->error, LD_INVALID_ARGUMENT, "a composition needs at least one node");
}

/* Adds what follows any reasoning, of which `language` is what take_flat has made. */
static bool add_answer(struct flattening *work, const logitd_constraint *constraint,
                       const struct ld_language *language) {
    return has_nodes(constraint)
               ? add_given_nodes(work, constraint)
               : add_node(work, (struct ld_node){LD_NODE_LANGUAGE, .language = *language});
}

static bool add_constraint(struct flattening *work, const logitd_constraint *constraint) {
    if (++work->depth > MOST_DEPTH) {
        return LD_FAIL(work->error, LD_LIMIT_EXCEEDED, "constraints are nested more than %d deep",
                       MOST_DEPTH);
    }
    struct ld_constraint_source source = {0};
    if (!take_flat(work, constraint, &source) || !add_answer(work, constraint, &source.language)) {
        return false;
    }
    work->depth--;
    struct ld_node thought = {LD_NODE_REASONING, .reasoning = source.reasoning};
    return !has_reasoning(constraint) ||
           (adopt_last_node(work, &thought) && add_node(work, thought));
}

static bool keep_nodes(const struct flattening *work, struct ld_language *language) {
    struct ld_node *nodes = LD_ARENA_NEW(work->arena, struct ld_node, work->nodes.count);
    if (nodes == NULL) {
        return ld_out_of_memory(work->error);
    }
    *language = (struct ld_language){
        LD_LANGUAGE_COMPOSITION,
        .nodes = memcpy(nodes, work->nodes.items, work->nodes.count * sizeof *nodes),
        .node_count = work->nodes.count};
    return true;
}

bool ld_take_constraint(const logitd_constraint *given, struct ld_constraint_source *taken,
                        struct ld_arena *arena, struct ld_error *error) {
    logitd_constraint constraint = logitd_constraint_default();
    struct flattening work = {arena, .error = error};
    bool is_taken = ld_take_struct(given, &constraint, "logitd_constraint", error) &&
                    take_flat(&work, &constraint, taken);
    if (is_taken && (has_nodes(&constraint) || work.nodes.count > 0)) {
        is_taken =
            add_answer(&work, &constraint, &taken->language) && keep_nodes(&work, &taken->language);
    }
    free(work.nodes.items);
    return is_taken;
}
