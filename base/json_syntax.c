#include "base/json_syntax.h"

#include <ctype.h>

/* What people and models write most often that is not JSON; or NULL. */
static const char *find_habit(struct ld_bytes text, size_t offset) {
    size_t before = offset;
    while (before > 0 && isspace(text.data[before - 1])) {
        before--;
    }
    switch (offset < text.size ? text.data[offset] : 0) {
    case '}':
    case ']':
        return before > 0 && text.data[before - 1] == ',' ? "a comma follows the last item" : NULL;
    case '`':
        return "a Markdown fence is no part of it";
    case '\'':
        return "strings take double quotes";
    case '/':
    case '#':
        return "it cannot have comments";
    case 'N':
    case 'I':
    case 'T':
    case 'F':
        return "the only bare words are true, false and null";
    default:
        return NULL;
    }
}

size_t ld_json_explain(yajl_handle parser, struct ld_bytes text, struct ld_error *error) {
    size_t offset = yajl_get_bytes_consumed(parser);
    unsigned char *message = yajl_get_error(parser, false, NULL, 0);
    if (message == NULL) {
        ld_out_of_memory(error);
        return offset;
    }
    char *reason = (char *)message;
    bool lexical = strncmp(reason, "lexical", strlen("lexical")) == 0;
    reason += strcspn(reason, ":");
    reason += strspn(reason, ": ");
    size_t size = strcspn(reason, "\n");
    reason[size > 0 && reason[size - 1] == '.' ? size - 1 : size] = '\0';
    /* yajl has read past a byte that starts no token, and past a misplaced token, though it goes
     * back into one that follows a member of an object. */
    bool past = lexical ? strstr(reason, "invalid char in") != NULL
                        : strstr(reason, "after key and value") == NULL;
    offset -= past && offset > 0;
    const char *habit = past || strstr(reason, "comment") != NULL ? find_habit(text, offset) : NULL;
    ld_error_set(error, LD_INVALID_ARGUMENT, "invalid JSON: %s", habit != NULL ? habit : reason);
    yajl_free_error(parser, message);
    return offset;
}
