#pragma once

#include <logitd/logitd.h>

/* Copies the result of a row or an edit into one block for `free`, or returns NULL when memory runs
 * out. The original would end with the next step of any sequence that shares its sampler. */
logitd_result *ld_llama_copy_result(const logitd_result *result, size_t logprob_token_count);
