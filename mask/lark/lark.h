/* Lark, as llguidance, XGrammar and Python's lark take it: a front end to mask/grammar.
 *
 * The text becomes trees (statements.c, expressions.c, literals.c). Then each terminal becomes one
 * term, with the text that may be ignored after it (lower.c).
 *
 * logitd, llguidance and lark cut text into terminals in different ways. This is whether each
 * accepts the cases in which that shows:
 *
 *                                                                    logitd  llguidance  lark
 *     Ignored text at the very start or end                          no      no          yes
 *     Ignored text before %json                                      yes     no
 *     ainb for NAME "in" NAME, with spaces ignored                   no      no          no
 *     The same, where nothing ignored could separate them            yes     no          no
 *     A terminal ends where a longer one could go on, as 7 in 7.x    yes     no          mostly
 *     The regex ".*?" goes past its second quote                     no      yes         no
 *     ESCAPED_STRING holds a line break                              no      yes         no
 *     A comment begins where nothing could follow it                 no      yes
 */
#pragma once

#include "mask/grammar/syntax.h"

bool ld_lark_parse(struct ld_grammar *grammar, struct ld_bytes text);
