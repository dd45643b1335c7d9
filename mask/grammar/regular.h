/* The parts of a grammar that must each be one terminal: those of Lark that are named in capitals,
 * and rules with attributes. A failure goes to the lexer, and gives LD_TERM_EMPTY. */
#pragma once

#include "mask/grammar/lexer.h"

/* Both work once every rule is defined. A rule's term follows its attributes. */
ld_term ld_expression_term(struct ld_lexer *lexer, const struct ld_expression *expression);
ld_term ld_rule_term(struct ld_lexer *lexer, uint32_t rule);

/* The matches that no shorter match starts. */
ld_term ld_term_shortest(struct ld_pool *pool, ld_term term);

/* A terminal for a term or any other label, of which nothing more is known. */
const struct ld_expression *ld_grammar_whole(struct ld_grammar *grammar, uint32_t label,
                                             struct ld_ending ending);
/* The terminal of a rule with attributes. */
const struct ld_expression *ld_rule_terminal(struct ld_lexer *lexer, uint32_t rule,
                                             struct ld_ending ending);
