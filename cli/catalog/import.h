/* Reads items from the files that people keep them in. What a file leaves in doubt is refused, with
 * the flag that settles it. */
#pragma once

#include <stdio.h>

#include "mask/catalog/builder.h"

enum ld_id_type {
    LD_IDS_INTEGERS,
    LD_IDS_STRINGS,
    LD_IDS_AS_WRITTEN, /* integers if all are numbers, and strings if none is */
};

struct ld_import {
    /* From the flags. */
    const char *id_name; /* of a column or key, or NULL */
    bool numbers_items;  /* there is no id, so items are numbered from 0 */
    enum ld_id_type id_type;
    struct ld_bytes token_names[LD_MAX_TUPLE_LENGTH];
    size_t token_name_count;
    bool mixes_lengths;
    enum {
        LD_HEADER_IF_NAMED,
        LD_HEADER_FIRST,
        LD_HEADER_NONE
    } header;

    FILE *file;
    size_t file_size;
    size_t bytes_read;
    struct ld_bytes chunk;    /* the last that was read */
    LD_ARRAY(uint32_t) tuple; /* of the item being read */
    bool id_is_unnamed;       /* so it is only taken to be the first column */
    struct ld_catalog_builder builder;
    struct ld_error *error;
};

/* Each starts with the first chunk read, and reads the rest. Errors say where they are. */
typedef bool ld_reader(struct ld_import *import);
ld_reader ld_read_table, ld_read_json, ld_read_json_map;
ld_reader ld_read_xllm, ld_read_xllm_plain, ld_read_xllm_extended;

/* The share of the progress bar that reading takes. */
#define LD_READING_SHARE 0.5

/* Replaces the chunk. It is the last, and may be empty, once the file is at its end. */
bool ld_import_read_chunk(struct ld_import *import);

/* Hands that chunk and each later one to `parse`, until it fails. */
typedef bool ld_chunk_parser(void *context, struct ld_bytes chunk, bool is_last);
bool ld_import_parse(struct ld_import *import, ld_chunk_parser *parse, void *context);

/* These three add to the tuple: one token; a list such as "1 2 3" or "[1, 2, 3]"; and one level's
 * token, which is empty where the tuple has ended. */
bool ld_import_token(struct ld_import *import, struct ld_bytes text);
bool ld_import_token_list(struct ld_import *import, struct ld_bytes text);
bool ld_import_level(struct ld_import *import, size_t level, struct ld_bytes text);

/* Adds the tuple as an item, and starts another. `id` is unused where items are numbered. */
bool ld_import_item(struct ld_import *import, struct ld_bytes id);
