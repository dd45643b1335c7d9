#include "cli/vocabulary_flag.h"

#include "base/array.h"
#include "base/utf8.h"
#include "cli/values.h"

enum {
    MAX_NAME_SIZE = 255
};

typedef LD_ARRAY(uint32_t) id_array;

static bool add_range(char *text, id_array *ids, struct ld_error *error) {
    const char *first_text = strsep(&text, "-");
    uint64_t first;
    uint64_t last;
    if (!ld_parse_number(first_text, 0, LD_MAX_VOCABULARY_SIZE - 1, &first, error) ||
        !ld_parse_number(text == NULL ? first_text : text, first, LD_MAX_VOCABULARY_SIZE - 1, &last,
                         error)) {
        return false;
    }
    if (ids->count + (last - first) >= LD_MAX_VOCABULARY_SIZE) {
        return LD_FAIL(error, LD_LIMIT_EXCEEDED, "more than %u ids", LD_MAX_VOCABULARY_SIZE);
    }
    for (uint64_t id = first; id <= last; id++) {
        if (!LD_ARRAY_PUSH(ids, (uint32_t)id)) {
            return ld_out_of_memory(error);
        }
    }
    return true;
}

static bool parse_ids(char *text, struct ld_arena *arena, struct ld_token_list *list,
                      struct ld_error *error) {
    id_array ids = {0};
    bool parsed = true;
    while (parsed && text != NULL) {
        parsed = add_range(strsep(&text, "+"), &ids, error);
    }
    *list = (struct ld_token_list){ld_arena_copy(arena, ids.items, ids.count, sizeof *ids.items),
                                   ids.count};
    free(ids.items);
    return parsed && (list->ids != NULL || ld_out_of_memory(error));
}

static bool parse_option(char *text, struct ld_arena *arena, struct ld_vocabulary_options *options,
                         struct ld_error *error) {
    const char *key = strsep(&text, "=");
    bool parsed;
    if (text != NULL && strcmp(key, "eos") == 0 && options->end_tokens.count == 0) {
        parsed = parse_ids(text, arena, &options->end_tokens, error);
    } else if (text != NULL && strcmp(key, "special") == 0 && options->special_tokens.count == 0) {
        parsed = parse_ids(text, arena, &options->special_tokens, error);
    } else if (text != NULL && strcmp(key, "size") == 0 && options->size == 0) {
        uint64_t size = 0;
        parsed = ld_parse_number(text, 1, LD_MAX_VOCABULARY_SIZE, &size, error);
        options->size = (uint32_t)size;
    } else if (text != NULL && strcmp(key, "first_space") == 0 &&
               options->first_space == LD_FIRST_SPACE_AS_IN_FILE) {
        size_t index = 0;
        parsed = ld_parse_word(text, (const char *[]){"kept", "dropped"}, 2, &index, error);
        options->first_space = index == 0 ? LD_FIRST_SPACE_KEPT : LD_FIRST_SPACE_DROPPED;
    } else {
        parsed =
            LD_FAIL(error, LD_INVALID_ARGUMENT,
                    "expected eos=IDS, special=IDS or size=N, each once, with ids joined by +; "
                    "or first_space=kept|dropped");
    }
    if (!parsed) {
        ld_error_prefix(error, "%s", ld_quote(ld_bytes_of(key)).text);
    }
    return parsed;
}

bool ld_vocabulary_source_parse(const char *value, struct ld_arena *arena,
                                struct ld_vocabulary_flag *flag, struct ld_error *error) {
    char *rest = ld_arena_copy(arena, value, strlen(value) + 1, 1);
    if (rest == NULL) {
        return ld_out_of_memory(error);
    }
    *flag = (struct ld_vocabulary_flag){.path = strsep(&rest, ",")};
    while (rest != NULL) {
        if (!parse_option(strsep(&rest, ","), arena, &flag->options, error)) {
            return false;
        }
    }
    return true;
}

bool ld_vocabulary_flag_parse(const char *value, struct ld_arena *arena,
                              struct ld_vocabulary_flag *flag, struct ld_error *error) {
    char *rest = ld_arena_copy(arena, value, strlen(value) + 1, 1);
    if (rest == NULL) {
        return ld_out_of_memory(error);
    }
    const char *name = strsep(&rest, "=");
    if (*name == '\0' || rest == NULL || strcspn(rest, ",") == 0) {
        return LD_FAIL(error, LD_INVALID_ARGUMENT, "expected NAME=PATH");
    }
    if (strlen(name) > MAX_NAME_SIZE || ld_utf8_valid_prefix(ld_bytes_of(name)) < strlen(name)) {
        return LD_FAIL(error, LD_INVALID_ARGUMENT, "a name is at most %d bytes of UTF-8",
                       MAX_NAME_SIZE);
    }
    bool parsed = ld_vocabulary_source_parse(rest, arena, flag, error);
    flag->name = name;
    return parsed;
}
