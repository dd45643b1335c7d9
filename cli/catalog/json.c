/* JSON and JSON Lines. An item is an object such as {"id": 7, "tokens": [1, 2, 3]}, a bare
 * [1, 2, 3], or a member of a map such as {"7": [1, 2, 3]}. Line ends and an array around the items
 * make no difference. */
#include <strings.h>

#include "base/json.h"
#include "base/json_syntax.h"
#include "cli/catalog/import.h"
#include "cli/catalog/names.h"
#include "cli/catalog/numbers.h"

enum field {
    OTHER,
    ID,
    TOKENS,
    LEVEL, /* one token, where --tokens names several keys */
};

struct json_reader {
    struct ld_import *import;
    yajl_handle parser;
    size_t lines_before; /* the current chunk */
    bool ends_line;      /* the chunk before did */
    unsigned depth;      /* within an item's object or a map, which is 1 */
    unsigned arrays;     /* that are open around the items */
    bool is_empty;       /* the innermost of those, so far */
    bool only_maps;
    bool is_map;
    bool has_key;
    enum field field;
    bool has[LEVEL];
    size_t level;
    ld_buffer id;
    ld_buffer levels[LD_MAX_TUPLE_LENGTH];
};

static int refuse_value(const struct json_reader *reader) {
    static const char *const wanted[] = {
        [ID] = "the id must be a number or a string; save a data frame with orient=\"records\"",
        [TOKENS] = "the tokens must be an array of whole numbers",
        [LEVEL] = "each key in --tokens must hold one whole number",
    };
    return LD_FAIL(reader->import->error, LD_INVALID_ARGUMENT, "%s",
                   reader->depth > 0
                       ? wanted[reader->field]
                       : "an item must be like {\"id\": 7, \"tokens\": [1, 2, 3]}, or [1, 2, 3]");
}

static bool keep(const struct json_reader *reader, ld_buffer *kept, struct ld_bytes text) {
    kept->count = 0;
    return LD_ARRAY_APPEND(kept, text.data, text.size) || ld_out_of_memory(reader->import->error);
}

static struct ld_bytes take_kept(ld_buffer *kept) {
    struct ld_bytes text = {kept->items, kept->count};
    kept->count = 0;
    return text;
}

static int on_boolean(void *context, int value) {
    (void)value;
    const struct json_reader *reader = context;
    return (reader->depth > 0 && reader->field == OTHER) || refuse_value(reader);
}

/* A level that is null is missing. */
static int on_null(void *context) {
    const struct json_reader *reader = context;
    return (reader->depth > 0 && (reader->field == LEVEL || reader->field == ID)) ||
           on_boolean(context, false);
}

/* Numbers are often written as strings, for the sake of JavaScript. */
static int on_string(void *context, const unsigned char *data, size_t size) {
    struct json_reader *reader = context;
    struct ld_bytes text = {data, size};
    if (reader->depth == 0 ? reader->arrays > 0 : reader->depth == 2 && reader->field == TOKENS) {
        return ld_import_token(reader->import, text);
    }
    if (reader->depth == 1 && (reader->field == ID || reader->field == LEVEL)) {
        return keep(reader, reader->field == ID ? &reader->id : &reader->levels[reader->level],
                    text);
    }
    bool is_named_list =
        reader->depth == 1 && reader->field == TOKENS && reader->import->token_name_count > 0;
    return is_named_list ? ld_import_token_list(reader->import, text) : on_boolean(context, false);
}

static int on_number(void *context, const char *text, size_t size) {
    return on_string(context, (const unsigned char *)text, size);
}

/* Punctuation counts in a flag, so that it can tell id from _id. */
static bool is_key(struct ld_bytes key, struct ld_bytes name) {
    return key.size == name.size &&
           strncasecmp((const char *)key.data, (const char *)name.data, key.size) == 0;
}

static enum field field_of(const struct ld_import *import, struct ld_bytes key, size_t *level) {
    for (*level = 0; *level < import->token_name_count; ++*level) {
        if (is_key(key, import->token_names[*level])) {
            return import->token_name_count == 1 ? TOKENS : LEVEL;
        }
    }
    if (import->id_name != NULL ? is_key(key, ld_bytes_of(import->id_name))
                                : !import->numbers_items && ld_names_id(key)) {
        return ID;
    }
    return import->token_name_count == 0 && ld_names_tuple(key) ? TOKENS : OTHER;
}

static bool names_fields(const struct ld_import *import) {
    return import->id_name != NULL || import->numbers_items || import->token_name_count > 0;
}

static int on_key(void *context, const unsigned char *text, size_t size) {
    struct json_reader *reader = context;
    struct ld_bytes key = {text, size};
    if (reader->depth > 1) {
        return true;
    }
    /* Keys that are words might as well name the columns of a table, so those need the flag. */
    if (!reader->has_key) {
        reader->is_map = reader->only_maps || (!names_fields(reader->import) && ld_is_numeric(key));
        reader->has_key = true;
    }
    if (reader->is_map) {
        reader->field = TOKENS;
        return keep(reader, &reader->id, key);
    }
    reader->field = field_of(reader->import, key, &reader->level);
    bool is_second = reader->field == LEVEL ? reader->levels[reader->level].count > 0
                                            : reader->field != OTHER && reader->has[reader->field];
    reader->has[reader->field == LEVEL ? TOKENS : reader->field] = true;
    const char *flag = reader->field == ID ? "id" : "tokens";
    return !is_second ||
           LD_FAIL(reader->import->error, LD_INVALID_ARGUMENT,
                   "%s is the item's second key for its %s; name the right one with --%s",
                   ld_quote(key).text, flag, flag);
}

static int descend(struct json_reader *reader, unsigned *depth) {
    return ++*depth <= LD_JSON_MAX_DEPTH ||
           LD_FAIL(reader->import->error, LD_LIMIT_EXCEEDED, "values are nested more than %d deep",
                   LD_JSON_MAX_DEPTH);
}

static int on_object(void *context) {
    struct json_reader *reader = context;
    reader->is_empty = false;
    bool fits = reader->depth == 0 ? reader->import->tuple.count == 0 : reader->field == OTHER;
    return fits ? descend(reader, &reader->depth) : refuse_value(reader);
}

static bool add_object(struct json_reader *reader) {
    struct ld_import *import = reader->import;
    if (!reader->has[TOKENS] && !reader->has[ID] && !names_fields(import)) {
        return LD_FAIL(import->error, LD_INVALID_ARGUMENT,
                       "the object has neither an id nor tokens. If its keys are ids, give "
                       "--format map; if it is an item, name its keys with --id and --tokens; and "
                       "if it wraps the items, take them out");
    }
    if (!reader->has[TOKENS]) {
        return LD_FAIL(import->error, LD_INVALID_ARGUMENT,
                       "the item has no tokens; name their key, or a key for each, with --tokens");
    }
    if (!reader->has[ID] && !import->numbers_items) {
        return LD_FAIL(import->error, LD_INVALID_ARGUMENT,
                       "the item has no id; name its key with --id, or give --id none");
    }
    for (size_t level = 0; import->token_name_count > 1 && level < import->token_name_count;
         level++) {
        if (!ld_import_level(import, level, take_kept(&reader->levels[level]))) {
            ld_error_prefix(import->error, "key %s", ld_quote(import->token_names[level]).text);
            return false;
        }
    }
    return ld_import_item(import, take_kept(&reader->id));
}

static int on_object_end(void *context) {
    struct json_reader *reader = context;
    if (--reader->depth > 0) {
        return true;
    }
    bool added = reader->is_map || add_object(reader);
    reader->has[ID] = reader->has[TOKENS] = reader->has_key = reader->is_map = false;
    return added;
}

static int on_array(void *context) {
    struct json_reader *reader = context;
    if (reader->depth == 0) {
        reader->is_empty = true;
        return reader->import->tuple.count == 0 ? descend(reader, &reader->arrays)
                                                : refuse_value(reader);
    }
    bool fits = reader->field == OTHER || (reader->field == TOKENS && reader->depth == 1);
    return fits ? descend(reader, &reader->depth) : refuse_value(reader);
}

static int on_array_end(void *context) {
    struct json_reader *reader = context;
    struct ld_import *import = reader->import;
    if (reader->depth > 0) {
        reader->depth--;
        return !reader->is_map || ld_import_item(import, take_kept(&reader->id));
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
               ? ld_import_item(import, (struct ld_bytes){0})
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

static bool parse(void *context, struct ld_bytes chunk, bool is_last) {
    struct json_reader *reader = context;
    struct ld_import *import = reader->import;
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

static bool read_values(struct ld_import *import, bool only_maps) {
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
    struct json_reader reader = {.import = import, .only_maps = only_maps};
    reader.parser = yajl_alloc(&callbacks, NULL, &reader);
    if (reader.parser == NULL) {
        return ld_out_of_memory(import->error);
    }
    yajl_config(reader.parser, yajl_allow_multiple_values, 1);
    /* The encoding of a title that nobody reads is no reason to stop. */
    yajl_config(reader.parser, yajl_dont_validate_strings, 1);
    bool parsed = ld_import_parse(import, parse, &reader);
    yajl_free(reader.parser);
    free(reader.id.items);
    for (size_t level = 0; level < import->token_name_count; level++) {
        free(reader.levels[level].items);
    }
    return parsed;
}

bool ld_read_json(struct ld_import *import) {
    return read_values(import, false);
}

bool ld_read_json_map(struct ld_import *import) {
    return names_fields(import) ? LD_FAIL(import->error, LD_INVALID_ARGUMENT,
                                          "a map takes neither --id nor --tokens")
                                : read_values(import, true);
}
