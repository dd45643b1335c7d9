#include "library/arguments.h"

#include <stdio.h>

#define SAME_CODE(name) _Static_assert((int)LOGITD_##name == (int)LD_##name, #name)
SAME_CODE(INVALID_ARGUMENT);
SAME_CODE(UNSUPPORTED);
SAME_CODE(LIMIT_EXCEEDED);
SAME_CODE(EXHAUSTED);
SAME_CODE(UNKNOWN_VOCABULARY);
SAME_CODE(STALE);
SAME_CODE(FINISHED);
SAME_CODE(BAD_LOGITS);
SAME_CODE(NOTHING_ALLOWED);
SAME_CODE(TOKEN_REJECTED);
SAME_CODE(UNKNOWN_CATALOG);

LD_ENDS_WITH(logitd_batch, given_tokens);
LD_ENDS_WITH(logitd_beam_options, length_penalty);
LD_ENDS_WITH(logitd_catalog_items, offset_count);
LD_ENDS_WITH(logitd_constraint, lark);
LD_ENDS_WITH(logitd_options, must_finish);
LD_ENDS_WITH(logitd_vocabulary_options, first_space);

void *ld_report(const struct ld_error *cause, logitd_error *error) {
    if (error != NULL) {
        error->code = (logitd_code)cause->code;
        snprintf(error->message, sizeof error->message, "%s", cause->message);
    }
    return NULL;
}

bool ld_take_struct(const void *given, void *defaults, const char *type, struct ld_error *error) {
    if (given == NULL) {
        return true;
    }
    size_t size = *(const size_t *)given;
    size_t known_size = *(const size_t *)defaults;
    if (size <= sizeof size) {
        return LD_FAIL(error, LD_INVALID_ARGUMENT,
                       "the %s has struct_size %zu; start from the function that makes one", type,
                       size);
    }
    if (size > known_size) {
        return LD_FAIL(error, LD_UNSUPPORTED,
                       "the %s has struct_size %zu, and this library knows %zu bytes of it; run "
                       "with the release that the program was built for, or a later one",
                       type, size, known_size);
    }
    memcpy(defaults, given, size);
    return true;
}

bool ld_check_list(const void *items, size_t count, const char *name, struct ld_error *error) {
    return items != NULL || count == 0 ||
           LD_FAIL(error, LD_INVALID_ARGUMENT, "%s is NULL, but has a length of %zu", name, count);
}

bool ld_take_text(logitd_text text, const char *name, struct ld_bytes *taken,
                  struct ld_error *error) {
    *taken = (struct ld_bytes){(const uint8_t *)text.data, text.size};
    return ld_check_list(text.data, text.size, name, error);
}

bool ld_take_tokens(logitd_tokens tokens, const char *name, struct ld_token_list *taken,
                    struct ld_error *error) {
    *taken = (struct ld_token_list){(const uint32_t *)tokens.items, tokens.count};
    return ld_check_list(tokens.items, tokens.count, name, error);
}

bool ld_take_texts(logitd_texts texts, const char *name, const struct ld_bytes **taken,
                   struct ld_arena *arena, struct ld_error *error) {
    if (!ld_check_list(texts.items, texts.count, name, error)) {
        return false;
    }
    struct ld_bytes *items = LD_ARENA_NEW(arena, struct ld_bytes, texts.count);
    if (items == NULL) {
        return ld_out_of_memory(error);
    }
    for (size_t i = 0; i < texts.count; i++) {
        if (!ld_take_text(texts.items[i], "the text", &items[i], error)) {
            ld_error_prefix(error, "%s[%zu]", name, i);
            return false;
        }
    }
    *taken = items;
    return true;
}
