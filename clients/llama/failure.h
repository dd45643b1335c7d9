#pragma once

#include <logitd/logitd.h>

/* Fills in `error` unless it is NULL, and returns NULL. */
__attribute__((format(printf, 3, 4))) void *ld_llama_fail(logitd_error *error, logitd_code code,
                                                          const char *format, ...);

void *ld_llama_out_of_memory(logitd_error *error);
