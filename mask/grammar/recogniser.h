/* The Grammar constraint: text that the root rule of a GBNF grammar derives.
 *
 * The text of a grammar becomes trees (lexer.c, parse.c), whose regular parts become terminals
 * (loops.c, fold.c). The trees become a network (emit.c, analyse.c), which a parser runs (chart.c)
 * and from whose states masks are made (recogniser.c, masks.c). */
#pragma once

#include "mask/recogniser.h"

/* Returns NULL with the cause in the meter's error. A grammar that matches nothing is refused. */
struct ld_recogniser *ld_grammar_recogniser_new(struct ld_bytes text, struct ld_meter *meter);
