/* Lark, as llguidance, XGrammar and Python's lark take it: a front end to mask/grammar.
 *
 * The text becomes trees (statements.c, expressions.c, literals.c). Then each terminal becomes one
 * term, with the text that may be ignored after it (lower.c). */
#pragma once

#include "mask/grammar/syntax.h"

bool ld_lark_parse(struct ld_grammar *grammar, struct ld_bytes text);
