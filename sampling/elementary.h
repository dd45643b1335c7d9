/* The logarithm and the exponential, to within a few units in the last place. The C library's
 * differ in their last bits between versions and processors; these do not. */
#pragma once

#define LD_LN_2 0.6931471805599453

/* `x` is positive and finite. */
double ld_log(double x);
/* `x` is at most 0. Below -700 the result is 0. */
double ld_exp(double x);
