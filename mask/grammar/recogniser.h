/* The Grammar and Lark constraints: text that the first rule of a grammar derives.
 *
 * The text of a grammar becomes trees (parse.c, or mask/lark), whose regular parts become
 * terminals (loops.c, fold.c). The trees become a network (emit.c, analyse.c), which a parser runs
 * (chart.c) and from whose states masks are made (recogniser.c, masks.c). */
#pragma once

#include "mask/grammar/syntax.h"

/* Returns NULL with the cause in the meter's error. A grammar that matches nothing is refused. The
 * index may be NULL. */
struct ld_recogniser *ld_grammar_recogniser_new(ld_front_end *parse, struct ld_bytes text,
                                                const struct ld_index *index,
                                                struct ld_meter *meter);
