#include "cli/catalog/columns.h"

#include <ctype.h>

/* A name such as code_2, which is one of a series. */
struct numbered {
    struct ld_bytes stem;
    int64_t number;
};

static bool split_name(struct ld_bytes name, struct numbered *parts) {
    parts->stem = name;
    while (parts->stem.size > 0 && isdigit(name.data[parts->stem.size - 1])) {
        parts->stem.size--;
    }
    return ld_read_integer(
        (struct ld_bytes){name.data + parts->stem.size, name.size - parts->stem.size},
        &parts->number);
}

static bool same_series(const struct ld_cells *header, size_t a, size_t b) {
    struct numbered first;
    struct numbered second;
    return split_name(ld_cell(header, a), &first) && split_name(ld_cell(header, b), &second) &&
           ld_names_match(first.stem, second.stem);
}

/* By its name, or else its number from 1. */
static bool find_column(const struct ld_cells *header, struct ld_bytes name, size_t *column,
                        struct ld_error *error) {
    for (*column = 0; *column < header->ends.count; ++*column) {
        if (ld_names_match(ld_cell(header, *column), name)) {
            return true;
        }
    }
    int64_t number;
    if (!ld_read_integer(name, &number) || number < 1) {
        return LD_FAIL(error, LD_INVALID_ARGUMENT,
                       "no column is named %s; give a name in the header, or a number from 1",
                       ld_quote(name).text);
    }
    *column = (size_t)number - 1;
    return true;
}

static size_t first_named(const struct ld_cells *header) {
    size_t column = 0;
    while (column < header->ends.count && ld_cell(header, column).size == 0) {
        column++;
    }
    return column;
}

static bool choose_id(struct ld_columns *columns, const struct ld_cells *header,
                      struct ld_import *import) {
    columns->id = LD_NO_COLUMN;
    if (import->numbers_items) {
        return true;
    }
    if (import->id_field != NULL) {
        return find_column(header, ld_bytes_of(import->id_field), &columns->id, import->error);
    }
    size_t found = 0;
    size_t first = columns->id = first_named(header);
    for (size_t column = first; column < header->ends.count; column++) {
        if (ld_import_names_id(import, ld_cell(header, column))) {
            columns->id = column;
            found++;
        }
    }
    return found == 1 ||
           (found == 0 && !same_series(header, first, first + 1) &&
            !ld_names_tuple(ld_cell(header, first))) ||
           LD_FAIL(import->error, LD_INVALID_ARGUMENT,
                   "the header names %s; name the column with --id, or give --id none",
                   found == 0 ? "no id" : "several ids");
}

static bool choose_named_tokens(struct ld_columns *columns, const struct ld_cells *header,
                                struct ld_import *import) {
    for (const char *name = import->token_fields;; name++) {
        size_t size = strcspn(name, ",");
        size_t column;
        if (!find_column(header, (struct ld_bytes){(const uint8_t *)name, size}, &column,
                         import->error) ||
            !(LD_ARRAY_PUSH(&columns->tokens, column) || ld_out_of_memory(import->error))) {
            return false;
        }
        name += size;
        if (*name == '\0') {
            return true;
        }
    }
}

static int compare_by_number(const void *left, const void *right, void *header) {
    struct numbered a;
    struct numbered b;
    split_name(ld_cell(header, *(const size_t *)left), &a);
    split_name(ld_cell(header, *(const size_t *)right), &b);
    return (a.number > b.number) - (a.number < b.number);
}

static bool is_plainly_tokens(const struct ld_cells *header, size_t column) {
    return ld_names_tuple(ld_cell(header, column)) || same_series(header, column, column + 1);
}

static bool refuse_column(const struct ld_cells *header, size_t column, struct ld_error *error) {
    return LD_FAIL(error, LD_INVALID_ARGUMENT,
                   "column %s may not be a token; name those that are with --tokens",
                   ld_quote(ld_cell(header, column)).text);
}

/* Where some columns are plainly the tokens, another beside them may be a price or a count. Where
 * none are, one that the id parts from the others may be an index. */
static bool check_alike(struct ld_columns *columns, const struct ld_cells *header,
                        struct ld_error *error) {
    size_t *tokens = columns->tokens.items;
    size_t count = columns->tokens.count;
    size_t plain = 0;
    while (plain < count && !is_plainly_tokens(header, tokens[plain])) {
        plain++;
    }
    if (plain == count) {
        bool parted = count > 0 && tokens[0] < columns->id && columns->id < tokens[count - 1];
        return !parted || refuse_column(header, tokens[0], error);
    }
    for (size_t i = 0; i < count; i++) {
        if (i != plain && !same_series(header, tokens[plain], tokens[i])) {
            return refuse_column(header, tokens[i], error);
        }
    }
    qsort_r(tokens, count, sizeof *tokens, compare_by_number, (void *)header);
    return true;
}

/* Unnamed columns before the first name are a data frame's index. */
static bool choose_other_tokens(struct ld_columns *columns, const struct ld_cells *header,
                                struct ld_error *error) {
    columns->rest = header->ends.count;
    for (size_t column = first_named(header); column < header->ends.count; column++) {
        if (column != columns->id && ld_cell(header, column).size > 0 &&
            !LD_ARRAY_PUSH(&columns->tokens, column)) {
            return ld_out_of_memory(error);
        }
    }
    return check_alike(columns, header, error);
}

bool ld_columns_choose(struct ld_columns *columns, const struct ld_cells *header,
                       struct ld_import *import) {
    *columns = (struct ld_columns){.rest = LD_NO_COLUMN};
    return choose_id(columns, header, import) &&
           (import->token_fields != NULL ? choose_named_tokens(columns, header, import)
                                         : choose_other_tokens(columns, header, import->error));
}
