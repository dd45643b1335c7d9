/* The vocabulary of a run. */
#pragma once

#include <logitd/logitd.h>

#include "base/error.h"

/* Every byte, an end token and made-up words, so that constraints run without a tokenizer. */
logitd_vocabulary *ld_load_invent_vocabulary(size_t size, struct ld_error *error);
/* `value` is PATH[,eos=IDS][,special=IDS][,size=N]. */
logitd_vocabulary *ld_load_read_vocabulary(const char *value, struct ld_error *error);
