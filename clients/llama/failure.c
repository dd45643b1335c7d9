#include "clients/llama/failure.h"

#include <stdarg.h>
#include <stdio.h>

void *ld_llama_fail(logitd_error *error, logitd_code code, const char *format, ...) {
    if (error != NULL) {
        va_list arguments;
        va_start(arguments, format);
        error->code = code;
        vsnprintf(error->message, sizeof error->message, format, arguments);
        va_end(arguments);
    }
    return NULL;
}

void *ld_llama_out_of_memory(logitd_error *error) {
    return ld_llama_fail(error, LOGITD_EXHAUSTED, "out of memory");
}
