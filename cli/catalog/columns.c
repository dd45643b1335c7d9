/* Without flags, every column under a header must be accounted for. One is the id. The tokens are
 * one column that is named for the whole tuple, or levels that count up, as a, b, c do. Any other
 * must hold no number, since that might be a token or a price. */
#include "cli/catalog/columns.h"

#include "cli/catalog/names.h"
#include "cli/catalog/numbers.h"

/* Unnamed columns before this one are a data frame's index. */
static size_t first_named(const struct ld_cells *header) {
    size_t column = 0;
    while (column < header->ends.count && ld_cell(header, column).size == 0) {
        column++;
    }
    return column;
}

/* Both count the columns that fit, and give one. */
static size_t count_ids(const struct ld_cells *header, size_t *column) {
    size_t count = 0;
    *column = first_named(header);
    for (size_t i = 0; i < header->ends.count; i++) {
        if (ld_names_id(ld_cell(header, i))) {
            *column = i;
            count++;
        }
    }
    if (count > 0 || !ld_names_id_if_first(ld_cell(header, *column))) {
        return count;
    }
    /* Of category_id and sku, the first is no likelier than the second. */
    for (size_t i = 0; i < header->ends.count; i++) {
        count += ld_names_id_if_first(ld_cell(header, i));
    }
    return count;
}

static size_t count_named(const struct ld_cells *header, struct ld_bytes name,
                          bool (*match)(struct ld_bytes, struct ld_bytes), size_t *column) {
    size_t count = 0;
    for (size_t i = 0; i < header->ends.count; i++) {
        if (match(ld_cell(header, i), name)) {
            *column = i;
            count++;
        }
    }
    return count;
}

bool ld_row_names_id(const struct ld_cells *row, const struct ld_import *import) {
    size_t column;
    struct ld_bytes name = ld_bytes_of(import->id_name == NULL ? "0" : import->id_name);
    return count_ids(row, &column) > 0 ||
           (!ld_is_numeric(name) && count_named(row, name, ld_names_match, &column) > 0);
}

/* By its name, or else its number from 1. */
static bool find_column(const struct ld_cells *header, struct ld_bytes name, size_t *column,
                        struct ld_error *error) {
    size_t count = count_named(header, name, ld_bytes_equal, column);
    count = count > 0 ? count : count_named(header, name, ld_names_match, column);
    int64_t number;
    if (count == 0 && ld_read_integer(name, &number) && number > 0) {
        *column = (size_t)number - 1;
        return true;
    }
    return count == 1 ||
           LD_FAIL(error, LD_INVALID_ARGUMENT,
                   "%s named %s; give one column's name, or its number from 1",
                   count == 0 ? "no column is" : "several columns are", ld_quote(name).text);
}

static bool choose_id(size_t *id, const struct ld_cells *header, const struct ld_import *import) {
    *id = import->numbers_items ? LD_NO_COLUMN : 0;
    if (import->id_name != NULL) {
        return find_column(header, ld_bytes_of(import->id_name), id, import->error);
    }
    size_t count = import->numbers_items || header->ends.count == 0 ? 1 : count_ids(header, id);
    return count == 1 ||
           LD_FAIL(import->error, LD_INVALID_ARGUMENT,
                   "the header names %s; name the column with --id, or give --id none",
                   count == 0 ? "no id" : "several ids");
}

static bool choose_named_tokens(struct ld_columns *columns, const struct ld_cells *header,
                                const struct ld_import *import) {
    for (size_t i = 0; i < import->token_name_count; i++) {
        size_t column;
        if (!find_column(header, import->token_names[i], &column, import->error)) {
            return false;
        }
        if (column == columns->id && import->id_name == NULL) {
            return LD_FAIL(import->error, LD_INVALID_ARGUMENT,
                           "column %zu would be both a token and the id; name the id with --id, or "
                           "give --id none",
                           column + 1);
        }
        if (!LD_ARRAY_PUSH(&columns->tokens, column)) {
            return ld_out_of_memory(import->error);
        }
    }
    return true;
}

static bool refuse_column(const struct ld_cells *header, size_t column, struct ld_error *error) {
    return LD_FAIL(error, LD_INVALID_ARGUMENT,
                   "column %s may not be a token; name those that are, in order, with --tokens",
                   ld_quote(ld_cell(header, column)).text);
}

/* Puts each of the columns at its level. Numbers may count from 0 or from 1. A stray column is
 * seldom in the middle, so the others are compared with the one that is. */
static bool order_levels(struct ld_columns *columns, const struct ld_cells *header,
                         struct ld_error *error) {
    size_t count = columns->tokens.count;
    if (count > LD_MAX_TUPLE_LENGTH) {
        return LD_FAIL(error, LD_LIMIT_EXCEEDED, "the header has more than %d columns for tokens",
                       LD_MAX_TUPLE_LENGTH);
    }
    size_t given[LD_MAX_TUPLE_LENGTH];
    struct ld_level_column levels[LD_MAX_TUPLE_LENGTH];
    size_t lowest = 1;
    memcpy(given, columns->tokens.items, count * sizeof *given);
    for (size_t i = 0; i < count; i++) {
        columns->tokens.items[i] = LD_NO_COLUMN;
        if (!ld_names_level(ld_cell(header, given[i]), &levels[i])) {
            bool is_tuple = ld_names_tuple(ld_cell(header, given[i]));
            return refuse_column(header, given[i + (is_tuple && i + 1 < count)], error);
        }
        lowest = levels[i].is_letter || levels[i].number == 0 ? 0 : lowest;
    }
    const struct ld_level_column *middle = &levels[count / 2];
    for (size_t i = 0; i < count; i++) {
        size_t level = levels[i].number - lowest;
        if (levels[i].is_letter != middle->is_letter ||
            !ld_names_match(levels[i].stem, middle->stem) || level >= count ||
            columns->tokens.items[level] != LD_NO_COLUMN) {
            return refuse_column(header, given[i], error);
        }
        columns->tokens.items[level] = given[i];
    }
    return true;
}

static bool choose_other_tokens(struct ld_columns *columns, const struct ld_cells *header,
                                const struct ld_cells *first_item, struct ld_error *error) {
    for (size_t column = first_named(header); column < header->ends.count; column++) {
        struct ld_bytes name = ld_cell(header, column);
        struct ld_level_column level;
        bool may_be_token = ld_names_tuple(name) || ld_names_level(name, &level) ||
                            ld_is_numeric(ld_cell(first_item, column));
        if (column != columns->id && !(may_be_token ? LD_ARRAY_PUSH(&columns->tokens, column)
                                                    : LD_ARRAY_PUSH(&columns->words, column))) {
            return ld_out_of_memory(error);
        }
    }
    if (columns->tokens.count == 0) {
        return LD_FAIL(error, LD_INVALID_ARGUMENT,
                       "the header names no tokens; give their columns with --tokens");
    }
    columns->rest = columns->tokens.items[0];
    if (columns->tokens.count > 1 || !ld_names_tuple(ld_cell(header, columns->rest))) {
        return order_levels(columns, header, error);
    }
    /* In the last column, a tuple without quotes runs on to the row's end. */
    columns->tokens.count = columns->rest + 1 < header->ends.count;
    return true;
}

bool ld_columns_choose(struct ld_columns *columns, const struct ld_cells *header,
                       const struct ld_cells *first_item, const struct ld_import *import) {
    *columns = (struct ld_columns){0};
    return choose_id(&columns->id, header, import) &&
           (import->token_name_count > 0
                ? choose_named_tokens(columns, header, import)
                : header->ends.count == 0 ||
                      choose_other_tokens(columns, header, first_item, import->error));
}

void ld_columns_free(struct ld_columns *columns) {
    free(columns->tokens.items);
    free(columns->words.items);
}

bool ld_columns_check(const struct ld_columns *columns, const struct ld_cells *header,
                      const struct ld_cells *row, struct ld_error *error) {
    if (columns->tokens.count > 0 && header->ends.count > 0 &&
        row->ends.count > header->ends.count) {
        return LD_FAIL(error, LD_INVALID_ARGUMENT, "the row has %zu cells, and the header %zu",
                       row->ends.count, header->ends.count);
    }
    if (row->ends.count == 1 && columns->id != LD_NO_COLUMN) {
        return LD_FAIL(error, LD_INVALID_ARGUMENT,
                       "the row has only %s; an item has an id and tokens",
                       ld_quote(ld_cell(row, 0)).text);
    }
    for (size_t i = 0; i < columns->words.count && columns->words.items[i] < row->ends.count; i++) {
        if (ld_is_numeric(ld_cell(row, columns->words.items[i]))) {
            return refuse_column(header, columns->words.items[i], error);
        }
    }
    return true;
}
