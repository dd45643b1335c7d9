/* Shows that a call which fails has changed nothing. */
#pragma once

#include <logitd/logitd.h>

/* Makes a call of each kind on a new sampler, and goes on past one that fails. Then it does the
 * same without that call, and expects the same results from all the others. `failure_is_due` says
 * whether a call may have failed since it was last asked. `new_sampler` may fail too. */
void expect_all_or_none(logitd_sampler *(*new_sampler)(void), bool (*failure_is_due)(void));
