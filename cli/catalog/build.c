#include <strings.h>
#include <sys/stat.h>

#include "base/file.h"
#include "base/utf8.h"
#include "cli/catalog/commands.h"
#include "cli/catalog/import.h"
#include "cli/catalog/numbers.h"
#include "cli/catalog/progress.h"
#include "cli/catalog/replace.h"
#include "cli/values.h"

/* Where the bar stands when writing starts. */
#define SORTED_SHARE 0.95

struct build_settings {
    const char *input;
    const char *output;
    ld_reader *reader;
    int32_t offsets[LD_MAX_TUPLE_LENGTH];
    struct ld_import import;
};

static struct ld_import *import_of(void *settings) {
    return &((struct build_settings *)settings)->import;
}

static bool take_input(void *settings, const char *path, struct ld_error *error) {
    (void)error;
    ((struct build_settings *)settings)->input = path;
    return true;
}

static bool take_output(void *settings, const char *path, struct ld_error *error) {
    ((struct build_settings *)settings)->output = path;
    return ld_file_check_replaceable(path, error);
}

static bool take_format(void *settings, const char *value, struct ld_error *error) {
    static const char *const names[] = {"csv",  "tsv",        "jsonl",        "map",
                                        "xllm", "xllm-plain", "xllm-extended"};
    static ld_reader *const readers[] = {ld_read_table,        ld_read_table, ld_read_json,
                                         ld_read_json_map,     ld_read_xllm,  ld_read_xllm_plain,
                                         ld_read_xllm_extended};
    size_t index;
    if (!ld_parse_word(value, names, LD_COUNT_OF(names), &index, error)) {
        return false;
    }
    ((struct build_settings *)settings)->reader = readers[index];
    return true;
}

static bool take_id(void *settings, const char *value, struct ld_error *error) {
    (void)error;
    struct ld_import *import = import_of(settings);
    import->numbers_items = strcmp(value, "none") == 0;
    import->id_name = import->numbers_items ? NULL : value;
    return true;
}

static bool take_id_type(void *settings, const char *value, struct ld_error *error) {
    static const char *const names[] = {[LD_IDS_INTEGERS] = "integer", [LD_IDS_STRINGS] = "string"};
    size_t index = 0;
    bool parsed = ld_parse_word(value, names, LD_COUNT_OF(names), &index, error);
    import_of(settings)->id_type = (enum ld_id_type)index;
    return parsed;
}

static bool take_header(void *settings, const char *value, struct ld_error *error) {
    bool has_header = false;
    bool parsed = ld_parse_switch(value, &has_header, error);
    import_of(settings)->header = has_header ? LD_HEADER_FIRST : LD_HEADER_NONE;
    return parsed;
}

static bool take_mixed_lengths(void *settings, const char *value, struct ld_error *error) {
    return ld_parse_switch(value, &import_of(settings)->mixes_lengths, error);
}

/* Takes one level's part of a list with commas. The list is NULL after its last. */
static bool take_part(const char **list, size_t level, struct ld_bytes *part,
                      struct ld_error *error) {
    *list += strspn(*list, " ");
    *part = (struct ld_bytes){(const uint8_t *)*list, strcspn(*list, ",")};
    *list = (*list)[part->size] == '\0' ? NULL : *list + part->size + 1;
    return (part->size > 0 && level < LD_MAX_TUPLE_LENGTH) ||
           LD_FAIL(error, LD_INVALID_ARGUMENT,
                   "expected from 1 to %d values, with a comma between each two",
                   LD_MAX_TUPLE_LENGTH);
}

static bool take_tokens(void *settings, const char *value, struct ld_error *error) {
    struct ld_import *import = import_of(settings);
    while (value != NULL) {
        struct ld_bytes name;
        if (!take_part(&value, import->token_name_count, &name, error)) {
            return false;
        }
        import->token_names[import->token_name_count++] = name;
    }
    return true;
}

static bool take_offsets(void *settings, const char *value, struct ld_error *error) {
    int32_t *values = ((struct build_settings *)settings)->offsets;
    struct ld_level_offsets *offsets = &import_of(settings)->builder.offsets;
    for (offsets->values = values; value != NULL;) {
        struct ld_bytes part;
        int64_t offset;
        if (!take_part(&value, offsets->count, &part, error)) {
            return false;
        }
        if (!ld_read_integer(part, &offset) || offset < INT32_MIN || offset > INT32_MAX) {
            return LD_FAIL(error, LD_INVALID_ARGUMENT,
                           "expected a whole number for each level, such as 0,256,512");
        }
        values[offsets->count++] = (int32_t)offset;
    }
    return true;
}

static ld_reader *reader_for(const char *path, struct ld_bytes start) {
    const char *dot = strrchr(path, '.');
    const char *ending = dot == NULL ? "" : dot;
    if (strcasecmp(ending, ".bin") == 0) {
        return ld_read_xllm;
    }
    if (strcasecmp(ending, ".csv") == 0 || strcasecmp(ending, ".tsv") == 0) {
        return ld_read_table;
    }
    bool is_json = strcasestr(ending, "json") != NULL ||
                   (start.size > 0 && ld_byte_is_among(start.data[0], "{["));
    return is_json ? ld_read_json : ld_read_table;
}

static bool read_items(struct ld_import *import, const char *path, ld_reader *reader) {
    if (!ld_import_read_chunk(import)) {
        return false;
    }
    struct ld_bytes text = ld_utf8_skip_mark(import->chunk);
    reader = reader != NULL ? reader : reader_for(path, text);
    if (import->header != LD_HEADER_IF_NAMED && reader != ld_read_table) {
        return LD_FAIL(import->error, LD_INVALID_ARGUMENT, "--header is for tables alone");
    }
    if (reader != ld_read_table && reader != ld_read_json && reader != ld_read_json_map) {
        return reader(import);
    }
    if (memchr(text.data, 0, text.size) != NULL) {
        return LD_FAIL(import->error, LD_INVALID_ARGUMENT,
                       "it is UTF-16, or binary as Parquet, NumPy, Excel and compressed files are; "
                       "save it as UTF-8 text, or give --format xllm for xLLM's records");
    }
    import->chunk = text;
    return reader(import);
}

/* A file that is still being written or copied looks whole at the end of any row. */
static bool check_unchanged(FILE *file, const struct stat *before, struct ld_error *error) {
    struct stat after;
    return !S_ISREG(before->st_mode) ||
           (fstat(fileno(file), &after) == 0 && after.st_size == before->st_size) ||
           LD_FAIL(error, LD_INVALID_ARGUMENT,
                   "it changed while it was read; build once it is whole");
}

static bool read_file(struct build_settings *settings, struct ld_error *error) {
    struct ld_import *import = &settings->import;
    struct stat input;
    struct stat output;
    if (fstat(fileno(import->file), &input) != 0) {
        return ld_file_fail(error);
    }
    if (stat(settings->output, &output) == 0 && input.st_dev == output.st_dev &&
        input.st_ino == output.st_ino) {
        return LD_FAIL(error, LD_INVALID_ARGUMENT, "it is also the output, and would be lost");
    }
    import->file_size = (size_t)input.st_size;
    /* With mixed lengths, a level that does not exist shows only at the end. */
    return read_items(import, settings->input, settings->reader) &&
           check_unchanged(import->file, &input, error) &&
           (import->builder.ids.count == 0 || import->builder.longest >= import->token_name_count ||
            LD_FAIL(error, LD_INVALID_ARGUMENT, "--tokens names %s, which no item has",
                    ld_quote(import->token_names[import->builder.longest]).text));
}

static struct ld_catalog *make_catalog(struct build_settings *settings, struct ld_error *error) {
    struct ld_import *import = &settings->import;
    struct ld_catalog *catalog = NULL;
    import->file = strcmp(settings->input, "-") == 0 ? stdin : fopen(settings->input, "rb");
    if (import->file == NULL) {
        ld_file_fail(error);
        return NULL;
    }
    if (read_file(settings, error)) {
        ld_progress_show("Sorting", LD_READING_SHARE, import->builder.ids.count);
        catalog = ld_catalog_builder_finish(&import->builder, error);
    }
    /* A table of bare tuples looks like one with ids, except that its first column repeats. */
    if (catalog != NULL && import->id_is_unnamed && !ld_catalog_facts(catalog)->has_string_ids &&
        ld_catalog_repeats_an_id(catalog)) {
        ld_error_set(error, LD_INVALID_ARGUMENT,
                     "the first column has no name and repeats a number, so it may be a token; "
                     "give --id none if it is, or else --id 1");
        ld_catalog_release(catalog);
        catalog = NULL;
    }
    fclose(import->file);
    ld_catalog_builder_free(&import->builder);
    free(import->tuple.items);
    return catalog;
}

static enum ld_exit build(struct build_settings *settings, struct ld_error *error) {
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
    struct build_settings settings = {.import = {.id_type = LD_IDS_AS_WRITTEN, .error = &error}};
    enum ld_exit status;
    if (!ld_command_parse(&ld_catalog_build_command, argc, argv, &settings, &status)) {
        return status;
    }
    if (settings.import.numbers_items && settings.import.id_type == LD_IDS_STRINGS) {
        ld_error_set(&error, LD_INVALID_ARGUMENT,
                     "--id none makes integers, so it takes no --id-type string");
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
    {"format", "csv|tsv|jsonl|map|xllm|xllm-plain|xllm-extended",
     "The kind of input; map is a JSON object whose keys are the ids. Default: xllm for .bin; "
     "jsonl for .jsonl, .ndjson, .json or a first { or [; otherwise csv, with commas, tabs, "
     "semicolons, bars or spaces. In a table, a byte order mark, titles, a header and empty rows "
     "are optional, and a number may be 12, 12.0 or 1.2e+01, but not 1,024 or the rounded 1.2E+17.",
     false, take_format},
    {"id", "NAME|NUMBER|none",
     "The column, from 1, or key of an item's id; none numbers the items from 0. Default: id, "
     "item_id or item; or a first column called sku, asin or like product_id, if no other is; or, "
     "without a header, the first column, if no number repeats there.",
     false, take_id},
    {"id-type", "integer|string",
     "Default: integer if all ids are numbers with no leading zero, and string if none is a "
     "number.",
     false, take_id_type},
    {"tokens", "NAME|NUMBER,...",
     "The columns or keys of its tokens, or one that holds them all. Default: tokens, token_ids, "
     "codes, semantic_id or sid; or columns that count up, as a,b,c and code_0,code_1 do; or, "
     "without a header, all the others. No further column may then hold a number.",
     false, take_tokens},
    {"offsets", "NUMBER,...", "What is added to an item's first token, to its second, and so on.",
     false, take_offsets},
    {"mixed-lengths", NULL, "Lets tuples differ in length, so that a short row is a shorter tuple.",
     false, take_mixed_lengths},
    {"header", "yes|no",
     "Whether a table's first row is its header. Default: a header is known by its names, and "
     "0,1,2,3 is refused as ambiguous.",
     false, take_header},
    {0},
};

const struct ld_command ld_catalog_build_command = {
    .name = "catalog build",
    .summary = "Make a catalog from CSV, TSV, JSON or xLLM's records",
    .description = "Makes a catalog of items, each an id and a tuple of tokens.",
    .variable_prefix = "LOGITD_CATALOG_BUILD_",
    .flags = flags,
    .operands = 2,
    .run = run,
};
