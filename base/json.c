/* Builds the tree from yajl's events. Finished values wait on a stack until their container closes,
 * and then move to the arena together.
 *
 * yajl lets through some text that is not JSON, so that is checked here: overlong UTF-8, a lone
 * surrogate (which it turns into "?"), form feeds as space, and an unfinished token at the end. */
#include "base/json.h"

#include <yajl/yajl_parse.h>

#include "base/array.h"
#include "base/json_syntax.h"
#include "base/utf8.h"

struct builder {
    struct ld_bytes text;
    struct ld_arena *arena;
    struct ld_error *error;
    LD_ARRAY(struct ld_json_member) waiting; /* open containers, each followed by its contents */
    struct ld_bytes key;                     /* of the next value, in an object */
    size_t depth;
    size_t *open; /* where in `waiting` each open container is */
};

static bool no_room(struct builder *builder) {
    if (builder->arena->limit == 0 || builder->arena->starved) {
        return ld_out_of_memory(builder->error);
    }
    return LD_FAIL(builder->error, LD_LIMIT_EXCEEDED,
                   "the JSON takes more than the limit of %zu bytes of memory",
                   builder->arena->limit);
}

static bool add(struct builder *builder, struct ld_json value) {
    if (!LD_ARRAY_PUSH(&builder->waiting, (struct ld_json_member){builder->key, value})) {
        return ld_out_of_memory(builder->error);
    }
    size_t limit = builder->arena->limit;
    return limit == 0 || builder->waiting.count * sizeof value <= limit || no_room(builder);
}

static bool add_text(struct builder *builder, enum ld_json_type type, const void *text,
                     size_t size) {
    const uint8_t *copy = ld_arena_copy(builder->arena, text, size, 1);
    return copy == NULL ? no_room(builder)
                        : add(builder, (struct ld_json){type, (uint32_t)size, .text = copy});
}

static int on_null(void *context) {
    return add(context, (struct ld_json){.type = LD_JSON_NULL});
}

static int on_boolean(void *context, int value) {
    return add(context, (struct ld_json){.type = value ? LD_JSON_TRUE : LD_JSON_FALSE});
}

static int on_number(void *context, const char *text, size_t size) {
    return add_text(context, LD_JSON_NUMBER, text, size);
}

static int on_string(void *context, const unsigned char *text, size_t size) {
    return add_text(context, LD_JSON_STRING, text, size);
}

static int on_key(void *context, const unsigned char *text, size_t size) {
    struct builder *builder = context;
    builder->key = (struct ld_bytes){ld_arena_copy(builder->arena, text, size, 1), size};
    return builder->key.data != NULL || no_room(builder);
}

static int on_open(void *context) {
    struct builder *builder = context;
    if (builder->depth == LD_JSON_MAX_DEPTH) {
        return LD_FAIL(builder->error, LD_LIMIT_EXCEEDED,
                       "the JSON is nested deeper than the limit of %d", LD_JSON_MAX_DEPTH);
    }
    builder->open[builder->depth++] = builder->waiting.count;
    return add(builder, (struct ld_json){0});
}

/* Takes the innermost container's contents off the stack. They still follow it in memory. */
static struct ld_json_member *close_container(struct builder *builder, enum ld_json_type type) {
    size_t position = builder->open[--builder->depth];
    struct ld_json_member *container = &builder->waiting.items[position];
    container->value.type = type;
    container->value.count = (uint32_t)(builder->waiting.count - position - 1);
    builder->waiting.count = position + 1;
    return container;
}

static int on_object_end(void *context) {
    struct builder *builder = context;
    struct ld_json_member *object = close_container(builder, LD_JSON_OBJECT);
    object->value.members =
        ld_arena_copy(builder->arena, object + 1, object->value.count, sizeof *object);
    return object->value.members != NULL || no_room(builder);
}

static int on_array_end(void *context) {
    struct builder *builder = context;
    struct ld_json_member *array = close_container(builder, LD_JSON_ARRAY);
    struct ld_json *items = LD_ARENA_NEW(builder->arena, struct ld_json, array->value.count);
    if (items == NULL) {
        return no_room(builder);
    }
    for (size_t i = 0; i < array->value.count; i++) {
        items[i] = array[1 + i].value;
    }
    array->value.items = items;
    return true;
}

static bool locate(struct builder *builder, size_t offset) {
    struct ld_place place = ld_utf8_place(builder->text, offset);
    ld_error_prefix(builder->error, "line %u, column %u", place.line, place.column);
    return false;
}

static bool refuse(struct builder *builder, size_t offset, const char *reason) {
    ld_error_set(builder->error, LD_INVALID_ARGUMENT, "invalid JSON: %s", reason);
    return locate(builder, offset);
}

static bool check_rest(struct builder *builder, size_t offset) {
    for (; offset < builder->text.size; offset++) {
        uint8_t byte = builder->text.data[offset];
        if (byte != ' ' && byte != '\t' && byte != '\n' && byte != '\r') {
            return refuse(builder, offset, "more text follows the value");
        }
    }
    return true;
}

static bool read_events(struct builder *builder, yajl_handle parser) {
    yajl_config(parser, yajl_dont_validate_strings, 1);
    yajl_config(parser, yajl_allow_trailing_garbage, 1);
    yajl_status status = yajl_parse(parser, builder->text.data, builder->text.size);
    size_t offset = yajl_get_bytes_consumed(parser);
    if (status == yajl_status_error) {
        offset = ld_json_explain(parser, builder->text, builder->error);
        return locate(builder, offset);
    }
    if (status == yajl_status_ok && builder->waiting.count == 0) {
        /* Only the end of the text shows that a number at the root is whole. */
        status = yajl_complete_parse(parser);
    }
    if (status == yajl_status_client_canceled) {
        return locate(builder, offset);
    }
    if (builder->waiting.count == 0 || builder->depth > 0) {
        return refuse(builder, builder->text.size, LD_JSON_UNFINISHED);
    }
    return check_rest(builder, offset);
}

enum surrogate {
    NO_SURROGATE,
    HIGH_SURROGATE,
    LOW_SURROGATE
};

/* Of the text at `offset`, where any escape is known to be whole. */
static enum surrogate surrogate_at(struct ld_bytes text, size_t offset) {
    const uint8_t *escape = text.data + offset;
    if (escape[0] != '\\' || escape[1] != 'u' || (escape[2] | 0x20) != 'd' || escape[3] < '8') {
        return NO_SURROGATE;
    }
    return (escape[3] | 0x20) < 'c' ? HIGH_SURROGATE : LOW_SURROGATE;
}

static size_t find(struct ld_bytes text, size_t offset, uint8_t byte) {
    const uint8_t *found = memchr(text.data + offset, byte, text.size - offset);
    return found == NULL ? text.size : (size_t)(found - text.data);
}

/* For text that yajl has accepted. */
static bool check_leniencies(struct builder *builder) {
    struct ld_bytes text = builder->text;
    for (const char *space = "\f\v"; *space != '\0'; space++) {
        size_t offset = find(text, 0, (uint8_t)*space);
        if (offset < text.size) {
            return refuse(builder, offset, "a control character stands between tokens");
        }
    }
    const size_t escape_size = strlen("\\uD800");
    for (size_t at = find(text, 0, '\\'); at < text.size; at = find(text, at + 2, '\\')) {
        enum surrogate first = surrogate_at(text, at);
        if (first == HIGH_SURROGATE && surrogate_at(text, at + escape_size) == LOW_SURROGATE) {
            at += escape_size;
        } else if (first != NO_SURROGATE) {
            return refuse(builder, at, "half of a surrogate pair is not a character");
        }
    }
    return true;
}

static bool build(struct builder *builder) {
    static const yajl_callbacks callbacks = {
        .yajl_null = on_null,
        .yajl_boolean = on_boolean,
        .yajl_number = on_number,
        .yajl_string = on_string,
        .yajl_start_map = on_open,
        .yajl_map_key = on_key,
        .yajl_end_map = on_object_end,
        .yajl_start_array = on_open,
        .yajl_end_array = on_array_end,
    };
    if (builder->text.size > UINT32_MAX) {
        return LD_FAIL(builder->error, LD_LIMIT_EXCEEDED, "the JSON is over the limit of 4 GiB");
    }
    size_t valid = ld_utf8_valid_prefix(builder->text);
    if (valid < builder->text.size) {
        return refuse(builder, valid, "the text is not UTF-8");
    }
    yajl_handle parser = yajl_alloc(&callbacks, NULL, builder);
    if (parser == NULL) {
        return ld_out_of_memory(builder->error);
    }
    bool read = read_events(builder, parser);
    yajl_free(parser);
    return read && check_leniencies(builder);
}

const struct ld_json *ld_json_parse(struct ld_bytes text, struct ld_arena *arena,
                                    struct ld_error *error) {
    size_t open[LD_JSON_MAX_DEPTH];
    struct builder builder = {ld_utf8_skip_mark(text), arena, error, .open = open};
    const struct ld_json *root = NULL;
    if (build(&builder)) {
        root = ld_arena_copy(arena, &builder.waiting.items[0].value, 1, sizeof *root);
        if (root == NULL) {
            no_room(&builder);
        }
    }
    free(builder.waiting.items);
    return root;
}

const struct ld_json *ld_json_get(const struct ld_json *object, const char *key) {
    if (object == NULL || object->type != LD_JSON_OBJECT) {
        return NULL;
    }
    struct ld_bytes wanted = ld_bytes_of(key);
    for (size_t i = object->count; i-- > 0;) {
        if (ld_bytes_equal(object->members[i].key, wanted)) {
            return &object->members[i].value;
        }
    }
    return NULL;
}
