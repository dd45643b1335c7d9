/* Reads XGrammar's macros, and writes each as ordinary rules would. A dispatch is
 *
 *     (free trigger-1 rule-1 | free trigger-2 rule-2 | ...)* free
 *
 * where free text holds no trigger and nothing that is excluded. */
#include "mask/grammar/regular.h"

/* A string or a token's id; in a dispatch, with its rule. */
struct argument {
    struct ld_bytes text;
    uint32_t id;
    const struct ld_expression *rule;
};

struct macro {
    struct ld_lexer *lexer;
    struct ld_bytes name;
    bool takes_ids;                   /* rather than strings */
    bool takes_rules;                 /* it is a dispatch */
    LD_ARRAY(struct argument) values; /* those without a rule are a dispatch's exclusions */
    struct ld_bytes flags;
    bool loops;
    bool is_json_string;
};

static bool take(struct ld_lexer *lexer, const char *text) {
    ld_lexer_skip_space(lexer);
    return ld_lexer_take(lexer, text);
}

static void expect(struct macro *macro, bool is_found, const char *what) {
    if (!is_found) {
        ld_lexer_fail(macro->lexer, macro->lexer->at, LD_INVALID_ARGUMENT,
                      "expected %s among the arguments of %s", what, ld_quote(macro->name).text);
    }
}

static struct ld_bytes read_string(struct macro *macro) {
    struct ld_lexer *lexer = macro->lexer;
    ld_lexer_skip_space(lexer);
    expect(macro, ld_lexer_peek(lexer, 0) == '"', "a string");
    return ld_meter_ok(lexer->pool->meter)
               ? ld_grammar_keep(lexer->grammar, ld_lexer_read_string(lexer))
               : ld_bytes_of("");
}

static bool read_truth(struct macro *macro) {
    bool truth = take(macro->lexer, "true");
    expect(macro, truth || take(macro->lexer, "false"), "true or false");
    return truth;
}

static void read_value(struct macro *macro, bool has_rule) {
    struct ld_lexer *lexer = macro->lexer;
    struct argument value = {0};
    expect(macro, !has_rule || take(lexer, "("), "a trigger and its rule in parentheses");
    if (macro->takes_ids) {
        expect(macro, ld_lexer_read_count(lexer, &value.id), "a token's id");
    } else {
        value.text = read_string(macro);
        expect(macro, !macro->takes_rules || value.text.size > 0, "a string that is not empty");
    }
    if (has_rule) {
        expect(macro, take(lexer, ","), "a comma and a rule");
        ld_lexer_skip_space(lexer);
        struct ld_bytes name = ld_lexer_read_name(lexer);
        expect(macro, name.size > 0, "the name of a rule");
        value.rule = ld_grammar_reference(lexer->grammar, ld_lexer_rule(lexer, name));
        take(lexer, ",");
        expect(macro, take(lexer, ")"), ")");
    }
    ld_meter_allocated(lexer->pool->meter, LD_ARRAY_PUSH(&macro->values, value));
}

static void read_exclusion(struct macro *macro) {
    read_value(macro, false);
}

/* Reads up to the closing parenthesis, which a comma may precede. */
static void read_list(struct macro *macro, void (*read_item)(struct macro *macro)) {
    expect(macro, take(macro->lexer, "("), "(");
    while (ld_meter_work(macro->lexer->pool->meter, 1) && !take(macro->lexer, ")")) {
        read_item(macro);
        bool goes_on = take(macro->lexer, ",");
        expect(macro, goes_on || ld_lexer_peek(macro->lexer, 0) == ')', "a comma or )");
    }
}

static void read_argument(struct macro *macro) {
    struct ld_lexer *lexer = macro->lexer;
    int first = ld_lexer_peek(lexer, 0);
    if (first < 'a' || first > 'z') {
        read_value(macro, macro->takes_rules);
        return;
    }
    struct ld_bytes key = ld_lexer_read_word(lexer);
    bool is_regex = ld_bytes_is(macro->name, "Regex");
    expect(macro, take(lexer, "="), "= after a name");
    if (macro->takes_rules && ld_bytes_is(key, "loop_after_dispatch")) {
        macro->loops = read_truth(macro);
    } else if (macro->takes_rules && ld_bytes_is(key, "excludes")) {
        read_list(macro, read_exclusion);
    } else if (is_regex && ld_bytes_is(key, "json_string")) {
        macro->is_json_string = read_truth(macro);
    } else if (is_regex && ld_bytes_is(key, "flags")) {
        macro->flags = read_string(macro);
    } else {
        ld_lexer_fail(lexer, key.data, LD_UNSUPPORTED, "the argument %s of %s is not supported",
                      ld_quote(key).text, ld_quote(macro->name).text);
    }
}

/* ---- What each stands for ---- */

static const struct ld_expression *whole(const struct macro *macro, ld_term term) {
    return ld_grammar_whole(macro->lexer->grammar, term, (struct ld_ending){0});
}

/* One token among the values, or with `is_complement` any other. */
static const struct ld_expression *among(const struct macro *macro, const struct argument *values,
                                         size_t count, bool is_complement) {
    ld_range_array ids = {0};
    for (size_t i = 0; i < count; i++) {
        ld_meter_allocated(macro->lexer->pool->meter,
                           LD_ARRAY_PUSH(&ids, (struct ld_range){values[i].id, values[i].id}));
    }
    const struct ld_expression *tokens =
        ld_lexer_tokens(macro->lexer, macro->name.data, &ids, is_complement);
    free(ids.items);
    return tokens;
}

static const struct ld_expression *token(struct macro *macro) {
    return among(macro, macro->values.items, macro->values.count, false);
}

static const struct ld_expression *other_token(struct macro *macro) {
    return among(macro, macro->values.items, macro->values.count, true);
}

static ld_term term_of_strings(const struct macro *macro,
                               ld_term (*make)(struct ld_pool *, const struct ld_bytes *, size_t)) {
    struct ld_pool *pool = macro->lexer->pool;
    LD_ARRAY(struct ld_bytes) texts = {0};
    for (size_t i = 0; i < macro->values.count; i++) {
        ld_meter_allocated(pool->meter, LD_ARRAY_PUSH(&texts, macro->values.items[i].text));
    }
    ld_term term = texts.count == 0 ? LD_TERM_EMPTY : make(pool, texts.items, texts.count);
    free(texts.items);
    return term;
}

static const struct ld_expression *substring(struct macro *macro) {
    return macro->values.count == 0 ? &ld_empty_text
                                    : whole(macro, term_of_strings(macro, ld_term_substrings));
}

static const struct ld_expression *regex(struct macro *macro) {
    static const struct ld_range unescaped[] = {{' ', '!'}, {'#', '['}, {']', 0x10FFFF}};
    struct ld_pool *pool = macro->lexer->pool;
    expect(macro, macro->values.count == 1, "one pattern");
    if (macro->values.count != 1) {
        return &ld_no_text;
    }
    ld_term term =
        ld_lexer_regex(macro->lexer, macro->name.data, macro->values.items[0].text, macro->flags);
    if (macro->is_json_string) {
        ld_term plain = ld_term_set(pool, unescaped, LD_COUNT_OF(unescaped));
        term = ld_term_and(pool, term, ld_term_repeat(pool, plain, 0, LD_UNBOUNDED));
    }
    return whole(macro, term);
}

/* Takes the free text before a trigger, and pops the triggers, each followed by its rule. */
static const struct ld_expression *dispatch(const struct macro *macro, size_t mark,
                                            const struct ld_expression *before,
                                            const struct ld_expression *free_text) {
    struct ld_grammar *grammar = macro->lexer->grammar;
    const struct ld_expression *span =
        ld_grammar_join(grammar, before, ld_grammar_pop(grammar, mark, LD_EXPRESSION_CHOICE));
    if (macro->loops) {
        span = ld_grammar_repeat(grammar, span, (struct ld_counts){0, LD_UNBOUNDED});
        return ld_grammar_join(grammar, span, free_text);
    }
    ld_grammar_push(grammar, span);
    ld_grammar_push(grammar, free_text);
    return ld_grammar_pop(grammar, mark, LD_EXPRESSION_CHOICE);
}

static const struct ld_expression *token_dispatch(struct macro *macro) {
    struct ld_grammar *grammar = macro->lexer->grammar;
    const struct ld_expression *free_text =
        ld_grammar_repeat(grammar, other_token(macro), (struct ld_counts){0, LD_UNBOUNDED});
    size_t mark = grammar->stack.count;
    for (size_t i = 0; i < macro->values.count; i++) {
        const struct argument *value = &macro->values.items[i];
        if (value->rule != NULL) {
            ld_grammar_push(grammar,
                            ld_grammar_join(grammar, among(macro, value, 1, false), value->rule));
        }
    }
    return dispatch(macro, mark, free_text, free_text);
}

/* Whether a string could be completed inside a trigger that follows free text. It cannot if no
 * trigger's first byte occurs later in any string, and no string starts a longer trigger. */
static bool may_overlap(const struct macro *macro, ld_term any) {
    struct ld_pool *pool = macro->lexer->pool;
    bool is_first[UINT8_MAX + 1] = {0};
    bool is_later[UINT8_MAX + 1] = {0};
    for (size_t i = 0; i < macro->values.count; i++) {
        struct ld_bytes text = macro->values.items[i].text;
        ld_term rest = any;
        for (size_t j = 0; j < text.size; j++) {
            if (ld_term_is_nullable(pool, rest)) {
                return true;
            }
            (j == 0 ? is_first : is_later)[text.data[j]] = true;
            rest = ld_term_step_byte(pool, rest, text.data[j]);
        }
    }
    for (size_t byte = 0; byte <= UINT8_MAX; byte++) {
        if (is_first[byte] && is_later[byte]) {
            return true;
        }
    }
    return false;
}

/* Triggers share one terminal for their free text, unless they may overlap. */
static const struct ld_expression *text_dispatch(struct macro *macro) {
    struct ld_grammar *grammar = macro->lexer->grammar;
    struct ld_pool *pool = grammar->pool;
    ld_term any = term_of_strings(macro, ld_term_literals);
    ld_term holding =
        ld_term_concat(pool, LD_TERM_ANYTHING, ld_term_concat(pool, any, LD_TERM_ANYTHING));
    ld_term not_past = ld_term_not(pool, ld_term_concat(pool, holding, LD_TERM_ANY_CHARACTER));
    const struct ld_expression *free_text = whole(macro, ld_term_not(pool, holding));
    bool overlaps = may_overlap(macro, any);
    size_t mark = grammar->stack.count;
    for (size_t i = 0; i < macro->values.count; i++) {
        const struct argument *value = &macro->values.items[i];
        if (value->rule == NULL) {
            continue;
        }
        ld_term trigger = ld_term_literal(pool, value->text);
        if (overlaps) {
            trigger = ld_term_and(pool, ld_term_concat(pool, LD_TERM_ANYTHING, trigger), not_past);
        }
        ld_grammar_push(grammar, ld_grammar_join(grammar, whole(macro, trigger), value->rule));
    }
    return dispatch(macro, mark, overlaps ? &ld_empty_text : free_text, free_text);
}

const struct ld_expression *ld_lexer_read_macro(struct ld_lexer *lexer, struct ld_bytes name) {
    static const struct {
        const char *name;
        bool takes_ids;
        bool takes_rules;
        const struct ld_expression *(*expand)(struct macro *macro);
    } macros[] = {
        {"TagDispatch", false, true, text_dispatch},
        {"TokenTagDispatch", true, true, token_dispatch},
        {"Token", true, false, token},
        {"ExcludeToken", true, false, other_token},
        {"Regex", false, false, regex},
        {"Substring", false, false, substring},
    };
    for (size_t i = 0; i < LD_COUNT_OF(macros); i++) {
        if (ld_bytes_is(name, macros[i].name)) {
            struct macro macro = {lexer, name, macros[i].takes_ids, macros[i].takes_rules,
                                  .loops = true};
            read_list(&macro, read_argument);
            const struct ld_expression *expansion =
                ld_meter_ok(lexer->pool->meter) ? macros[i].expand(&macro) : &ld_no_text;
            free(macro.values.items);
            return expansion;
        }
    }
    return NULL;
}
