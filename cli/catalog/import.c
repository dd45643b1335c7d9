#include "cli/catalog/import.h"

#include <ctype.h>

#include "base/file.h"
#include "cli/catalog/names.h"
#include "cli/catalog/numbers.h"
#include "cli/catalog/progress.h"

#define LIST_SEPARATORS ",; \t\r\n"
#define LENGTH_ADVICE "if the file is whole, and lengths are meant to differ, give --mixed-lengths"

bool ld_import_read_chunk(struct ld_import *import) {
    static uint8_t room[1 << 20];
    double done = import->bytes_read < import->file_size
                      ? (double)import->bytes_read / (double)import->file_size
                      : 0;
    ld_progress_show("Reading", LD_READING_SHARE * done, import->builder.ids.count);
    import->chunk = (struct ld_bytes){room, fread(room, 1, sizeof room, import->file)};
    import->bytes_read += import->chunk.size;
    return !ferror(import->file) || ld_file_fail(import->error);
}

bool ld_import_parse(struct ld_import *import, ld_chunk_parser *parse, void *context) {
    bool parsed = parse(context, import->chunk, feof(import->file));
    while (parsed && !feof(import->file)) {
        parsed = ld_import_read_chunk(import) && parse(context, import->chunk, feof(import->file));
    }
    return parsed;
}

bool ld_import_token(struct ld_import *import, struct ld_bytes text) {
    int64_t token;
    if (!ld_read_integer(text, &token) || token < 0 || token >= LD_MAX_VOCABULARY_SIZE) {
        return LD_FAIL(
            import->error, LD_INVALID_ARGUMENT,
            "a token is %s; give its number in the vocabulary, from 0 to %u, in plain digits",
            ld_quote(text).text, LD_MAX_VOCABULARY_SIZE - 1);
    }
    if (import->tuple.count == LD_MAX_TUPLE_LENGTH) {
        return LD_FAIL(import->error, LD_LIMIT_EXCEEDED, "the item has more than %d tokens",
                       LD_MAX_TUPLE_LENGTH);
    }
    return LD_ARRAY_PUSH(&import->tuple, (uint32_t)token) || ld_out_of_memory(import->error);
}

static bool has_leading_zero(struct ld_bytes number) {
    return number.size > 1 && number.data[0] == '0' && isdigit(number.data[1]);
}

bool ld_import_token_list(struct ld_import *import, struct ld_bytes text) {
    struct ld_bytes list = text;
    if (list.size >= 2 && ld_byte_is_among(list.data[0], "[({") &&
        ld_byte_is_among(list.data[list.size - 1], "])}")) {
        list = (struct ld_bytes){list.data + 1, list.size - 2};
    }
    bool after_token = false;
    for (size_t start = 0, end = 0; start < list.size; start = ++end) {
        while (end < list.size && !ld_byte_is_among(list.data[end], LIST_SEPARATORS)) {
            end++;
        }
        struct ld_bytes token = {list.data + start, end - start};
        /* 1,024 is no list. */
        if (token.size > 0 &&
            !ld_import_token(import, start > 0 && has_leading_zero(token) ? text : token)) {
            return false;
        }
        bool at_comma = end < list.size && !isspace(list.data[end]);
        if (at_comma && !after_token && token.size == 0) {
            return LD_FAIL(import->error, LD_INVALID_ARGUMENT, "a token is missing from %s",
                           ld_quote(text).text);
        }
        after_token = !at_comma && (after_token || token.size > 0);
    }
    return true;
}

bool ld_import_level(struct ld_import *import, size_t level, struct ld_bytes text) {
    if (text.size == 0) {
        return import->mixes_lengths || LD_FAIL(import->error, LD_INVALID_ARGUMENT,
                                                "token %zu is missing; " LENGTH_ADVICE, level + 1);
    }
    return import->tuple.count == level
               ? ld_import_token(import, text)
               : LD_FAIL(import->error, LD_INVALID_ARGUMENT,
                         "token %zu is missing, and a later one is not", import->tuple.count + 1);
}

/* One id that differs from the rest is likelier a total, a gap or a slip than an id. */
static bool check_id_as_written(const struct ld_import *import, struct ld_bytes id,
                                bool is_string) {
    const char *first_string = (const char *)import->builder.strings.items;
    if (import->builder.ids.count > 0 && is_string != (first_string != NULL)) {
        return LD_FAIL(import->error, LD_INVALID_ARGUMENT,
                       "the id is %s, and the first was %s; if all are ids, give --id-type string",
                       ld_quote(id).text,
                       is_string ? "a number" : ld_quote(ld_bytes_of(first_string)).text);
    }
    if (is_string && ld_names_no_item(id)) {
        return LD_FAIL(
            import->error, LD_INVALID_ARGUMENT,
            "the id is %s; if that is an item, and neither a sum nor a gap, give --id-type string",
            ld_quote(id).text);
    }
    return is_string || !has_leading_zero(id) ||
           LD_FAIL(import->error, LD_INVALID_ARGUMENT,
                   "the id is %s; give --id-type string to keep its zeros, or --id-type integer",
                   ld_quote(id).text);
}

static bool add_with_id(struct ld_import *import, struct ld_bytes id, struct ld_token_list tuple) {
    bool as_written = import->id_type == LD_IDS_AS_WRITTEN;
    bool is_string = as_written ? !ld_is_numeric(id) : import->id_type == LD_IDS_STRINGS;
    int64_t number = 0;
    if (!is_string && !ld_read_integer(id, &number)) {
        return LD_FAIL(import->error, LD_INVALID_ARGUMENT,
                       "the id is %s, which is not exactly an integer of 64 bits; write all its "
                       "digits plainly, or give --id-type string",
                       ld_quote(id).text);
    }
    return (!as_written || check_id_as_written(import, id, is_string)) &&
           (is_string ? ld_catalog_builder_add_string(&import->builder, id, tuple, import->error)
                      : ld_catalog_builder_add(&import->builder, number, tuple, import->error));
}

bool ld_import_item(struct ld_import *import, struct ld_bytes id) {
    struct ld_catalog_builder *builder = &import->builder;
    struct ld_token_list tuple = {import->tuple.items, import->tuple.count};
    import->tuple.count = 0;
    if (id.size == 0 && !import->numbers_items) {
        return LD_FAIL(import->error, LD_INVALID_ARGUMENT, "the id is empty");
    }
    if (!import->mixes_lengths && builder->ids.count > 0 && tuple.count != builder->longest) {
        return LD_FAIL(import->error, LD_INVALID_ARGUMENT,
                       "the item has %zu tokens, and those before it have %zu; " LENGTH_ADVICE,
                       tuple.count, builder->longest);
    }
    return import->numbers_items
               ? ld_catalog_builder_add(builder, (int64_t)builder->ids.count, tuple, import->error)
               : add_with_id(import, id, tuple);
}
