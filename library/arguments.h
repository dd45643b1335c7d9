/* Where callers' types meet those of the inside. */
#pragma once

#include <logitd/logitd.h>

#include "base/arena.h"
#include "mask/vocabulary/vocabulary.h"

/* A field added in a struct's closing padding would leave its struct_size as it was. */
#define LD_ENDS_WITH(type, field)                                                                  \
    _Static_assert(offsetof(type, field) + sizeof(((type *)NULL)->field) == sizeof(type), #type)

/* Hands an error to the caller, whose `error` may be NULL, and is NULL. */
void *ld_report(const struct ld_error *cause, logitd_error *error);

static inline bool ld_check_given(const void *pointer, const char *name, struct ld_error *error) {
    return pointer != NULL || LD_FAIL(error, LD_INVALID_ARGUMENT, "%s is NULL", name);
}

/* Lays a struct that starts with `struct_size` over its defaults, so that the fields which an older
 * caller does not know keep theirs. `given` may be NULL. */
bool ld_take_struct(const void *given, void *defaults, const char *type, struct ld_error *error);

/* Each refuses a list that has a length but no address. The result borrows the caller's bytes. */
bool ld_check_list(const void *items, size_t count, const char *name, struct ld_error *error);
bool ld_take_text(logitd_text text, const char *name, struct ld_bytes *taken,
                  struct ld_error *error);
bool ld_take_tokens(logitd_tokens tokens, const char *name, struct ld_token_list *taken,
                    struct ld_error *error);
bool ld_take_texts(logitd_texts texts, const char *name, const struct ld_bytes **taken,
                   struct ld_arena *arena, struct ld_error *error);
