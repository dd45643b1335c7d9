/* Reads items from the files that people keep them in. A reader is fed a file a chunk at a time. */
#pragma once

#include "mask/catalog/builder.h"

struct ld_import {
    struct ld_catalog_builder builder;
    const char *id_field;     /* as the user named it, or NULL */
    const char *token_fields; /* the same, separated by commas */
    bool numbers_items;       /* there is no id, so items are numbered from 0 */
    LD_ARRAY(uint32_t) tuple; /* of the item being read */
    struct ld_error *error;
};

struct ld_reader {
    bool reads_text;
    size_t size; /* of its state, which starts as zeros */
    /* Every chunk but the last is LD_IMPORT_CHUNK bytes, and the last may be empty. Errors say
     * where in the file they are. */
    bool (*feed)(void *state, struct ld_import *import, struct ld_bytes chunk, bool is_last);
    void (*release)(void *state); /* may be NULL */
};

/* A whole number of xLLM's records. */
#define LD_IMPORT_CHUNK (20 << 16)

extern const struct ld_reader ld_csv_reader;
extern const struct ld_reader ld_json_lines_reader;
extern const struct ld_reader ld_xllm_reader;

/* A whole number in 64 bits, which may be written as a spreadsheet's 12.0. */
bool ld_read_integer(struct ld_bytes text, int64_t *number);
bool ld_import_id(struct ld_import *import, struct ld_bytes text, int64_t *id);
/* Adds to the tuple. */
bool ld_import_token(struct ld_import *import, struct ld_bytes text);
/* Adds the tuple as an item, and starts another. */
bool ld_import_item(struct ld_import *import, int64_t id);

/* These three disregard case, spaces and punctuation. */
bool ld_names_match(struct ld_bytes a, struct ld_bytes b);
bool ld_import_names_id(const struct ld_import *import, struct ld_bytes name);
/* Whether it is a usual name for a whole tuple. */
bool ld_names_tuple(struct ld_bytes name);
