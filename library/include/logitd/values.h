/* Text, tokens and errors. <logitd/logitd.h> includes this. */
#ifndef LOGITD_VALUES_H
#define LOGITD_VALUES_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

/* Bytes that may hold NUL. Those in a result are followed by one. */
typedef struct logitd_text {
    const char *data;
    size_t size;
} logitd_text;

static inline logitd_text logitd_text_of(const char *string) {
    logitd_text text = {string, strlen(string)};
    return text;
}

typedef struct logitd_texts {
    const logitd_text *items;
    size_t count;
} logitd_texts;

typedef int32_t logitd_token;

#define LOGITD_NO_TOKEN (-1)

typedef struct logitd_tokens {
    const logitd_token *items;
    size_t count;
} logitd_tokens;

typedef struct logitd_items {
    const int64_t *items; /* their ids */
    size_t count;
} logitd_items;

typedef enum logitd_code {
    LOGITD_OK = 0,
    LOGITD_INVALID_ARGUMENT = 1,
    LOGITD_UNSUPPORTED = 2,        /* well formed, but it cannot be done exactly */
    LOGITD_LIMIT_EXCEEDED = 3,     /* past a stated limit */
    LOGITD_EXHAUSTED = 4,          /* no room at present */
    LOGITD_UNKNOWN_VOCABULARY = 6, /* the service has none of that name */
    LOGITD_STALE = 9,              /* the row assumed a wrong token, or the row before it failed */
    LOGITD_FINISHED = 10,          /* the sequence has finished */
    LOGITD_BAD_LOGITS = 11,        /* NaN or +inf where it counts */
    LOGITD_NOTHING_ALLOWED = 12,   /* every token is banned, masked or -inf */
    LOGITD_TOKEN_REJECTED = 13,    /* an appended token does not fit the constraint */
    LOGITD_UNKNOWN_CATALOG = 15,   /* the service has no such catalog */
    LOGITD_UNAVAILABLE = 100,      /* no replica can be reached */
    LOGITD_TIMEOUT = 101,          /* the service stayed silent for too long */
    LOGITD_UNAUTHENTICATED = 102   /* the service wants a token, or another */
} logitd_code;

typedef struct logitd_error {
    logitd_code code;
    char message[508]; /* one line of UTF-8 */
} logitd_error;

#endif
