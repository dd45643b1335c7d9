/* The rules that formats are made of. In their patterns, (?&name) stands for another rule. A pool
 * builds a rule when it is first asked for. */
#pragma once

#include "mask/regex/regex.h"

#define HEX "[0-9A-Fa-f]"
#define ALNUM "[A-Za-z0-9]"
#define WORD_CHARACTERS "0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZ_abcdefghijklmnopqrstuvwxyz"
#define LDH "[A-Za-z0-9-]"

/* How deep groups may nest in a text that is a pattern. */
#define DEEPEST_GROUP 16

/* A name that starts with "_" is no format. A list of rules ends with one that has no name. */
struct ld_format_rule {
    const char *name;
    const char *pattern;
};

/* One that is too long to write out. */
struct ld_built_rule {
    const char *name;
    ld_term (*build)(struct ld_pool *pool);
};

extern const struct ld_format_rule ld_general_rules[];
extern const struct ld_format_rule ld_network_rules[];
extern const struct ld_format_rule ld_host_name_rules[];
extern const struct ld_format_rule ld_a_label_rules[];
extern const struct ld_format_rule ld_octet_limit_rules[];
extern const struct ld_format_rule ld_regex_syntax_rules[];
extern const struct ld_format_rule ld_regex_reference_rules[];
extern const struct ld_built_rule ld_network_built_rules[];
extern const struct ld_built_rule ld_host_name_built_rules[];
extern const struct ld_built_rule ld_octet_limit_built_rules[];
extern const struct ld_built_rule ld_a_label_built_rules[];
extern const struct ld_built_rule ld_regex_syntax_built_rules[];
extern const struct ld_built_rule ld_regex_range_rules[];
extern const struct ld_built_rule ld_regex_reference_built_rules[];

/* False when no rule has the name. */
bool ld_format_rule(struct ld_pool *pool, struct ld_bytes name, ld_term *term);

/* A rule that exists. */
ld_term ld_rule(struct ld_pool *pool, const char *name);

/* For a rule that is built. The pattern is made as by printf. */
__attribute__((format(printf, 2, 3))) ld_term ld_rule_parse(struct ld_pool *pool,
                                                            const char *format, ...);
