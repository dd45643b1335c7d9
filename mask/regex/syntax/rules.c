#include "mask/regex/syntax/rules.h"

#include <assert.h>
#include <stdarg.h>
#include <stdio.h>

#include "mask/regex/syntax/syntax.h"

enum {
    LONGEST_MADE_PATTERN = 1200
};

static const struct ld_format_rule *const lists[] = {
    ld_a_label_rules,   ld_octet_limit_rules,  ld_general_rules,        ld_network_rules,
    ld_host_name_rules, ld_regex_syntax_rules, ld_regex_reference_rules};
static const struct ld_built_rule *const built_lists[] = {
    ld_a_label_built_rules,        ld_network_built_rules,      ld_host_name_built_rules,
    ld_octet_limit_built_rules,    ld_regex_syntax_built_rules, ld_regex_range_rules,
    ld_regex_reference_built_rules};

static ld_term parse(struct ld_pool *pool, const char *pattern) {
    struct ld_error error;
    struct ld_syntax_parser parser = {
        .pool = pool,
        .pattern = ld_bytes_of(pattern),
        .error = &error,
        .in_format = true,
    };
    ld_term term;
    return ld_syntax_parse(&parser, &term) ? term : LD_TERM_EMPTY;
}

ld_term ld_rule_parse(struct ld_pool *pool, const char *format, ...) {
    char pattern[LONGEST_MADE_PATTERN];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(pattern, sizeof pattern, format, arguments);
    va_end(arguments);
    return parse(pool, pattern);
}

struct found_rule {
    size_t index; /* among all */
    const char *pattern;
    ld_term (*build)(struct ld_pool *pool);
};

/* A search for Punycode asks for rules at every try, and most names differ in their second letter.
 */
static bool is_called(struct ld_bytes name, const char *rule) {
    return name.size > 1 && name.data[1] == (uint8_t)rule[1] && ld_bytes_is(name, rule);
}

static bool find_rule(struct ld_bytes name, struct found_rule *found) {
    size_t index = 0;
    for (size_t i = 0; i < LD_COUNT_OF(lists); i++) {
        for (const struct ld_format_rule *rule = lists[i]; rule->name != NULL; rule++, index++) {
            if (is_called(name, rule->name)) {
                *found = (struct found_rule){index, .pattern = rule->pattern};
                return true;
            }
        }
    }
    for (size_t i = 0; i < LD_COUNT_OF(built_lists); i++) {
        for (const struct ld_built_rule *rule = built_lists[i]; rule->name != NULL;
             rule++, index++) {
            if (is_called(name, rule->name)) {
                *found = (struct found_rule){index, .build = rule->build};
                return true;
            }
        }
    }
    return false;
}

bool ld_format_rule(struct ld_pool *pool, struct ld_bytes name, ld_term *term) {
    struct found_rule rule;
    if (!find_rule(name, &rule)) {
        return false;
    }
    assert(rule.index < LD_MAX_FORMAT_RULES);
    ld_term *known = &ld_store_of(pool)->format_rules[rule.index];
    if (*known == LD_TERM_EMPTY) {
        ld_term made = rule.build != NULL ? rule.build(pool) : parse(pool, rule.pattern);
        *known = ld_meter_ok(pool->meter) ? made : LD_TERM_EMPTY;
    }
    *term = *known;
    return true;
}

ld_term ld_rule(struct ld_pool *pool, const char *name) {
    ld_term term = LD_TERM_EMPTY;
    ld_format_rule(pool, ld_bytes_of(name), &term);
    return term;
}

const char *ld_format_name(size_t index) {
    for (size_t i = 0; i < LD_COUNT_OF(lists); i++) {
        for (const struct ld_format_rule *rule = lists[i]; rule->name != NULL; rule++) {
            if (rule->name[0] != '_' && index-- == 0) {
                return rule->name;
            }
        }
    }
    return NULL;
}

bool ld_term_format(struct ld_pool *pool, struct ld_bytes name, ld_term *term) {
    return name.size > 0 && name.data[0] != '_' && ld_format_rule(pool, name, term);
}
