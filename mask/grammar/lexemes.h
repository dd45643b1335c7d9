/* What Lark's lexer adds to a scannerless parser: where a terminal may end, and what may follow.
 *
 *     start: NAME "in" NAME      NAME: /[a-z]+/      %ignore " "
 *
 * derives "ainb" if a terminal may end anywhere, but a lexer reads that as one name. So NAME has a
 * follow restriction, as in SDF: no letter comes straight after it. That leads to no dead end, for
 * a restriction is made only where some ignored text can stand between (mask/lark/lower.c). */
#pragma once

#include "mask/grammar/chart.h"

/* As ld_chart_add_reads, but only those that may follow the lexeme. */
void ld_lexemes_close(struct ld_chart *chart, struct ld_item ended);

/* If a lazy lexeme has ended among the items, drops those that were being read beside it.
 * Says whether there were any. */
bool ld_lexemes_preempt(const struct ld_chart *chart, ld_item_array *items);

/* Counts a token against the budget of each lexeme that is being read, and leaves one that has
 * spent its own only the shortest ways to end. */
void ld_lexemes_count_token(struct ld_chart *chart, ld_item_array *items);
