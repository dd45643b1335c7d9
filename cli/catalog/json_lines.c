/* JSON Lines, in which an item is {"id": 7, "tokens": [1, 2, 3]} or a bare [1, 2, 3]. Line ends and
 * an array around the items make no difference, so plain JSON is read too. */
#include "base/json.h"
#include "base/json_syntax.h"
#include "cli/catalog/import.h"

enum field {
    OTHER,
    ID,
    TOKENS,
};

struct reader {
    struct ld_import *import;
    yajl_handle parser;
    size_t lines_before; /* the current chunk */
    bool ends_line;      /* the chunk before did */
    unsigned depth;      /* within an item's object, which is 1 */
    unsigned arrays;     /* that are open around the items */
    bool is_empty;       /* the innermost of those, so far */
    enum field field;
    bool has[TOKENS + 1];
    int64_t id;
};

static int refuse_value(const struct reader *reader) {
    return LD_FAIL(reader->import->error, LD_INVALID_ARGUMENT, "%s",
                   reader->depth == 0
                       ? "an item must be like {\"id\": 7, \"tokens\": [1, 2, 3]}, or [1, 2, 3]"
                   : reader->field == ID ? "the id must be a whole number"
                                         : "the tokens must be an array of whole numbers");
}

static int on_null(void *context) {
    struct reader *reader = context;
    return (reader->depth > 0 && reader->field == OTHER) || refuse_value(reader);
}

static int on_boolean(void *context, int value) {
    (void)value;
    return on_null(context);
}

/* Large ids are often written as strings, for the sake of JavaScript. */
static int on_string(void *context, const unsigned char *text, size_t size) {
    struct reader *reader = context;
    if (reader->depth == 1 && reader->field == ID) {
        return ld_import_id(reader->import, (struct ld_bytes){text, size}, &reader->id);
    }
    bool is_token =
        reader->depth == 0 ? reader->arrays > 0 : reader->depth == 2 && reader->field == TOKENS;
    return is_token ? ld_import_token(reader->import, (struct ld_bytes){text, size})
                    : on_null(context);
}

static int on_number(void *context, const char *text, size_t size) {
    return on_string(context, (const unsigned char *)text, size);
}

static int on_key(void *context, const unsigned char *text, size_t size) {
    struct reader *reader = context;
    struct ld_import *import = reader->import;
    struct ld_bytes key = {text, size};
    if (reader->depth > 1) {
        return true;
    }
    bool names_tokens = import->token_fields == NULL
                            ? ld_names_tuple(key)
                            : ld_names_match(key, ld_bytes_of(import->token_fields));
    reader->field = names_tokens                                                ? TOKENS
                    : !import->numbers_items && ld_import_names_id(import, key) ? ID
                                                                                : OTHER;
    if (reader->field != OTHER && reader->has[reader->field]) {
        return LD_FAIL(import->error, LD_INVALID_ARGUMENT,
                       "%s is the item's second key for its %s; name the right one with --%s",
                       ld_quote(key).text, names_tokens ? "tokens" : "id",
                       names_tokens ? "tokens" : "id");
    }
    reader->has[reader->field] = true;
    return true;
}

static int descend(struct reader *reader, unsigned *depth) {
    return ++*depth <= LD_JSON_MAX_DEPTH ||
           LD_FAIL(reader->import->error, LD_LIMIT_EXCEEDED, "values are nested more than %d deep",
                   LD_JSON_MAX_DEPTH);
}

static int on_object(void *context) {
    struct reader *reader = context;
    reader->is_empty = false;
    bool fits = reader->depth == 0 ? reader->import->tuple.count == 0 : reader->field == OTHER;
    return fits ? descend(reader, &reader->depth) : refuse_value(reader);
}

static int on_object_end(void *context) {
    struct reader *reader = context;
    struct ld_import *import = reader->import;
    if (--reader->depth > 0) {
        return true;
    }
    if (!reader->has[TOKENS]) {
        return LD_FAIL(import->error, LD_INVALID_ARGUMENT,
                       "the item has no tokens; name their key with --tokens");
    }
    if (!reader->has[ID] && !import->numbers_items) {
        return LD_FAIL(import->error, LD_INVALID_ARGUMENT,
                       "the item has no id; name its key with --id, or give --id none");
    }
    reader->has[ID] = reader->has[TOKENS] = false;
    return ld_import_item(import, reader->id);
}

static int on_array(void *context) {
    struct reader *reader = context;
    if (reader->depth == 0) {
        reader->is_empty = true;
        return reader->import->tuple.count == 0 ? descend(reader, &reader->arrays)
                                                : refuse_value(reader);
    }
    bool fits = reader->field == OTHER || (reader->field == TOKENS && reader->depth == 1);
    return fits ? descend(reader, &reader->depth) : refuse_value(reader);
}

static int on_array_end(void *context) {
    struct reader *reader = context;
    struct ld_import *import = reader->import;
    if (reader->depth > 0) {
        reader->depth--;
        return true;
    }
    reader->arrays--;
    bool had_items = !reader->is_empty;
    reader->is_empty = false;
    if (import->tuple.count == 0) {
        /* To skip an empty tuple would renumber the items after it. */
        return had_items || LD_FAIL(import->error, LD_INVALID_ARGUMENT,
                                    "the array is empty; it must hold tokens or items");
    }
    return import->numbers_items
               ? ld_import_item(import, 0)
               : LD_FAIL(import->error, LD_INVALID_ARGUMENT,
                         "a bare array has no id; give --id none to number the items from 0");
}

static size_t count_lines(struct ld_bytes chunk, size_t size) {
    size_t lines = 0;
    for (size_t i = 0; i < size; i++) {
        lines += chunk.data[i] == '\n';
    }
    return lines;
}

/* yajl would overlook a string that is still open after the last item. A line end breaks that. */
static yajl_status complete(yajl_handle parser) {
    yajl_status status = yajl_parse(parser, (const unsigned char *)"\n", 1);
    return status == yajl_status_ok ? yajl_complete_parse(parser) : status;
}

static bool feed(void *state, struct ld_import *import, struct ld_bytes chunk, bool is_last) {
    static const yajl_callbacks callbacks = {
        .yajl_null = on_null,
        .yajl_boolean = on_boolean,
        .yajl_number = on_number,
        .yajl_string = on_string,
        .yajl_start_map = on_object,
        .yajl_map_key = on_key,
        .yajl_end_map = on_object_end,
        .yajl_start_array = on_array,
        .yajl_end_array = on_array_end,
    };
    struct reader *reader = state;
    if (reader->parser == NULL) {
        reader->import = import;
        reader->parser = yajl_alloc(&callbacks, NULL, reader);
        if (reader->parser == NULL) {
            return ld_out_of_memory(import->error);
        }
        yajl_config(reader->parser, yajl_allow_multiple_values, 1);
        /* The encoding of a title that nobody reads is no reason to stop. */
        yajl_config(reader->parser, yajl_dont_validate_strings, 1);
    }
    yajl_status status = yajl_parse(reader->parser, chunk.data, chunk.size);
    if (status == yajl_status_error) {
        size_t fault = ld_json_explain(reader->parser, chunk, import->error);
        ld_error_prefix(import->error, "line %zu",
                        reader->lines_before + count_lines(chunk, fault) + 1);
        return false;
    }
    size_t used = status == yajl_status_ok ? chunk.size : yajl_get_bytes_consumed(reader->parser);
    reader->lines_before += count_lines(chunk, used);
    reader->ends_line = used == 0 ? reader->ends_line : chunk.data[used - 1] == '\n';
    if (status == yajl_status_ok && is_last &&
        import->builder.ids.count + reader->depth + reader->arrays > 0) {
        status = complete(reader->parser);
    }
    if (status == yajl_status_error) {
        ld_error_set(import->error, LD_INVALID_ARGUMENT, "invalid JSON: " LD_JSON_UNFINISHED);
    }
    if (status != yajl_status_ok) {
        ld_error_prefix(import->error, "line %zu", reader->lines_before + !reader->ends_line);
    }
    return status == yajl_status_ok;
}

static void release(void *state) {
    struct reader *reader = state;
    if (reader->parser != NULL) {
        yajl_free(reader->parser);
    }
}

const struct ld_reader ld_json_lines_reader = {true, sizeof(struct reader), feed, release};
