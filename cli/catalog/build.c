#include <stdio.h>
#include <strings.h>
#include <sys/stat.h>

#include "base/file.h"
#include "base/utf8.h"
#include "cli/catalog/commands.h"
#include "cli/catalog/import.h"
#include "cli/catalog/progress.h"
#include "cli/catalog/replace.h"
#include "cli/values.h"

/* The bar's share for reading, and where it stands when writing starts. */
#define READ_SHARE 0.5
#define SORTED_SHARE 0.95

struct settings {
    const char *input;
    const char *output;
    const struct ld_reader *reader;
    struct ld_import import;
};

static bool take_input(void *settings, const char *path, struct ld_error *error) {
    (void)error;
    ((struct settings *)settings)->input = path;
    return true;
}

static bool take_output(void *settings, const char *path, struct ld_error *error) {
    ((struct settings *)settings)->output = path;
    return ld_file_check_replaceable(path, error);
}

static bool take_format(void *settings, const char *value, struct ld_error *error) {
    static const char *const names[] = {"csv", "tsv", "jsonl", "xllm"};
    static const struct ld_reader *const readers[] = {&ld_csv_reader, &ld_csv_reader,
                                                      &ld_json_lines_reader, &ld_xllm_reader};
    size_t index;
    if (!ld_parse_word(value, names, LD_COUNT_OF(names), &index, error)) {
        return false;
    }
    ((struct settings *)settings)->reader = readers[index];
    return true;
}

static bool take_id(void *settings, const char *value, struct ld_error *error) {
    (void)error;
    struct ld_import *import = &((struct settings *)settings)->import;
    import->numbers_items = strcmp(value, "none") == 0;
    import->id_field = import->numbers_items ? NULL : value;
    return true;
}

static bool take_tokens(void *settings, const char *value, struct ld_error *error) {
    (void)error;
    ((struct settings *)settings)->import.token_fields = value;
    return true;
}

static const struct ld_reader *reader_for(const char *path) {
    const char *dot = strrchr(path, '.');
    if (dot != NULL && strcasestr(dot, "json") != NULL) {
        return &ld_json_lines_reader;
    }
    return dot != NULL && strcasecmp(dot, ".bin") == 0 ? &ld_xllm_reader : &ld_csv_reader;
}

static bool start_text(struct ld_bytes *chunk, struct ld_error *error) {
    *chunk = ld_utf8_skip_mark(*chunk);
    return memchr(chunk->data, 0, chunk->size) == NULL ||
           LD_FAIL(error, LD_INVALID_ARGUMENT,
                   "line 1: it is binary or UTF-16; save it as UTF-8 text, or give --format xllm");
}

static bool feed_all(struct settings *settings, FILE *file, off_t size, void *state) {
    static uint8_t room[LD_IMPORT_CHUNK];
    struct ld_import *import = &settings->import;
    for (off_t done = 0; !feof(file); done += LD_IMPORT_CHUNK) {
        ld_progress_show("Reading", done < size ? READ_SHARE * (double)done / (double)size : 0,
                         import->builder.ids.count);
        struct ld_bytes chunk = {room, fread(room, 1, sizeof room, file)};
        if (ferror(file)) {
            return ld_file_fail(import->error);
        }
        if ((done == 0 && settings->reader->reads_text && !start_text(&chunk, import->error)) ||
            !settings->reader->feed(state, import, chunk, feof(file))) {
            return false;
        }
    }
    return true;
}

static bool read_file(struct settings *settings, FILE *file, struct ld_error *error) {
    struct stat input;
    struct stat output;
    if (fstat(fileno(file), &input) != 0) {
        return ld_file_fail(error);
    }
    if (stat(settings->output, &output) == 0 && input.st_dev == output.st_dev &&
        input.st_ino == output.st_ino) {
        return LD_FAIL(error, LD_INVALID_ARGUMENT, "it is also the output, and would be lost");
    }
    void *state = calloc(1, settings->reader->size);
    if (state == NULL) {
        return ld_out_of_memory(error);
    }
    bool whole = feed_all(settings, file, input.st_size, state);
    if (settings->reader->release != NULL) {
        settings->reader->release(state);
    }
    free(state);
    return whole;
}

static struct ld_catalog *make_catalog(struct settings *settings, struct ld_error *error) {
    struct ld_import *import = &settings->import;
    struct ld_catalog *catalog = NULL;
    FILE *file = strcmp(settings->input, "-") == 0 ? stdin : fopen(settings->input, "rb");
    if (file == NULL) {
        ld_file_fail(error);
        return NULL;
    }
    if (read_file(settings, file, error)) {
        ld_progress_show("Sorting", READ_SHARE, import->builder.ids.count);
        catalog = ld_catalog_builder_finish(&import->builder, error);
    }
    fclose(file);
    ld_catalog_builder_free(&import->builder);
    free(import->tuple.items);
    return catalog;
}

static enum ld_exit build(struct settings *settings, struct ld_error *error) {
    struct ld_catalog *catalog = make_catalog(settings, error);
    bool written = false;
    if (catalog != NULL) {
        ld_progress_show("Writing", SORTED_SHARE, ld_catalog_facts(catalog)->item_count);
        written = ld_file_replace(settings->output, ld_catalog_file(catalog), error);
    }
    ld_progress_clear();
    if (written) {
        ld_catalog_print(catalog);
    } else {
        const char *culprit = catalog == NULL ? settings->input : settings->output;
        ld_error_prefix(error, "%s", ld_quote(ld_bytes_of(culprit)).text);
    }
    ld_catalog_release(catalog);
    return written ? LD_EXIT_SUCCESS : ld_command_fail(error, LD_EXIT_FAILURE);
}

static enum ld_exit run(int argc, char **argv) {
    struct ld_error error;
    struct settings settings = {.import.error = &error};
    enum ld_exit status;
    if (!ld_command_parse(&ld_catalog_build_command, argc, argv, &settings, &status)) {
        return status;
    }
    const struct ld_import *import = &settings.import;
    settings.reader = settings.reader == NULL ? reader_for(settings.input) : settings.reader;
    if (!settings.reader->reads_text &&
        (import->numbers_items || import->id_field != NULL || import->token_fields != NULL)) {
        ld_error_set(&error, LD_INVALID_ARGUMENT, "xLLM's records take neither --id nor --tokens");
        return ld_command_fail(&error, LD_EXIT_USAGE);
    }
    return build(&settings, &error);
}

static const struct ld_flag flags[] = {
    {"input", "FILE", "The items, or - for standard input.", false, take_input},
    {"output", "FILE",
     "The catalog, which is put in place by rename. For a service's folder, "
     "call it NAME.catalog.",
     false, take_output},
    {"format", "csv|tsv|jsonl|xllm",
     "The kind of input. Default: jsonl for .jsonl, .ndjson and .json; xllm for .bin; otherwise "
     "csv, "
     "with commas, tabs, semicolons or bars.",
     false, take_format},
    {"id", "NAME|NUMBER|none",
     "The column or key of an item's id; none numbers the items from 0. "
     "Default: id, item_id or item, or else the first column.",
     false, take_id},
    {"tokens", "NAME|NUMBER,...",
     "The columns of its tokens, or one column or key that holds them all. "
     "Default: the other columns, or the key tokens.",
     false, take_tokens},
    {0},
};

const struct ld_command ld_catalog_build_command = {
    .name = "catalog build",
    .summary = "Make a catalog from CSV, TSV, JSON Lines or xLLM's records",
    .description = "Makes a catalog of items, each an id and a tuple of tokens.",
    .variable_prefix = "LOGITD_CATALOG_BUILD_",
    .flags = flags,
    .operands = 2,
    .run = run,
};
