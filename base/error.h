/* The one list of error codes, and an error with its message. */
#pragma once

#include <stdbool.h>

#include "base/bytes.h"

/* The values are those of ErrorCode in the protocol, which describes each. */
enum ld_code {
    LD_OK,
    LD_INVALID_ARGUMENT,
    LD_UNSUPPORTED,
    LD_LIMIT_EXCEEDED,
    LD_EXHAUSTED,
    LD_CANCELLED,
    LD_UNKNOWN_VOCABULARY,
    LD_UNKNOWN_SEQUENCE,
    LD_BAD_POSITION,
    LD_STALE,
    LD_FINISHED,
    LD_BAD_LOGITS,
    LD_NOTHING_ALLOWED,
    LD_TOKEN_REJECTED,
    LD_WHOLE_ROW_NEEDED,
    LD_UNKNOWN_CATALOG,
};

#define LD_CODE_COUNT (LD_UNKNOWN_CATALOG + 1)

#define LD_MESSAGE_SIZE 400

/* The message says what was wrong, where, and what would be accepted. It is one line of UTF-8, so
 * users' text goes into it through ld_quote. */
struct ld_error {
    enum ld_code code;
    char message[LD_MESSAGE_SIZE];
};

__attribute__((format(printf, 3, 4))) void ld_error_set(struct ld_error *error, enum ld_code code,
                                                        const char *format, ...);

/* Puts "<formatted>: " before the message, to say where the error arose. */
__attribute__((format(printf, 2, 3))) void ld_error_prefix(struct ld_error *error,
                                                           const char *format, ...);

static inline bool ld_false(void) {
    return false;
}

/* Sets the error and is false, for `return LD_FAIL(...)`. */
#define LD_FAIL(error, ...) (ld_error_set(error, __VA_ARGS__), ld_false())

static inline bool ld_out_of_memory(struct ld_error *error) {
    return LD_FAIL(error, LD_EXHAUSTED, "out of memory");
}

struct ld_quoted {
    char text[128];
};

/* Users' text in double quotes, safe for one line of a message or log: control characters and
 * invalid UTF-8 are escaped, and long text is cut. Use as ld_quote(bytes).text. */
struct ld_quoted ld_quote(struct ld_bytes bytes);
