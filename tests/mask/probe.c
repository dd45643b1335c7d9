/* The linker puts these in place of the functions that word an error. */
#include "tests/mask/probe.h"

#include <stdarg.h>
#include <stdio.h>

struct ld_quoted real_quote(struct ld_bytes bytes) __asm__("__real_ld_quote");
struct ld_quoted quote(struct ld_bytes bytes) __asm__("__wrap_ld_quote");
__attribute__((format(printf, 3, 4))) void real_set_error(struct ld_error *error, enum ld_code code,
                                                          const char *format,
                                                          ...) __asm__("__real_ld_error_set");
__attribute__((format(printf, 3, 4))) void set_error(struct ld_error *error, enum ld_code code,
                                                     const char *format,
                                                     ...) __asm__("__wrap_ld_error_set");

static _Thread_local bool is_probing;

struct ld_quoted quote(struct ld_bytes bytes) {
    return is_probing ? (struct ld_quoted){"\"...\""} : real_quote(bytes);
}

void set_error(struct ld_error *error, enum ld_code code, const char *format, ...) {
    if (is_probing && code == LD_TOKEN_REJECTED) {
        error->code = code;
        error->message[0] = '\0';
        return;
    }
    char message[LD_MESSAGE_SIZE];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(message, sizeof message, format, arguments);
    va_end(arguments);
    real_set_error(error, code, "%s", message);
}

bool probe_accept(struct ld_matcher *matcher, uint32_t token, struct ld_error *error) {
    is_probing = true;
    bool accepted = ld_matcher_accept(matcher, token, error);
    is_probing = false;
    return accepted;
}
