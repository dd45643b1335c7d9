/* CSV and TSV. Rows without a number, before the first item, are titles, and the last of them may
 * be the header. From the first item on, a row is empty, an item or an error. */
#include <csv.h>
#include <ctype.h>

#include "cli/catalog/columns.h"

enum {
    MAX_ROW_SIZE = 1 << 20,
    SAMPLE_LINES = 64,
};

struct reader {
    struct ld_import *import;
    struct csv_parser parser;
    bool failed;
    size_t line;         /* on which the row starts */
    size_t quoted_lines; /* that end within its cells */
    bool after_return;   /* so a line feed ends no further line */
    size_t empty_cells;  /* not yet in the row, since they may be its last */
    struct ld_cells row;
    struct ld_cells header;
    size_t header_line;
    size_t widest_row; /* of the items */
    bool has_columns;
    struct ld_columns columns;
};

static size_t count_lines_with(struct ld_bytes text, uint8_t delimiter, size_t *all) {
    size_t count = 0;
    bool quoted = false;
    bool has_delimiter = false;
    bool has_digit = false;
    *all = 0;
    for (size_t i = 0; i <= text.size && *all < SAMPLE_LINES; i++) {
        uint8_t byte = i < text.size ? text.data[i] : '\n';
        quoted ^= byte == '"';
        has_delimiter |= byte == delimiter && !quoted;
        has_digit |= isdigit(byte) != 0;
        if (byte == '\n' || byte == '\r') {
            *all += has_digit;
            count += has_digit && has_delimiter;
            quoted = has_delimiter = has_digit = false;
        }
    }
    return count;
}

/* The comma comes last, since it may also separate the tokens within a cell. */
static uint8_t find_delimiter(struct ld_bytes text) {
    for (const char *delimiter = "\t;|"; *delimiter != '\0'; delimiter++) {
        size_t all;
        size_t count = count_lines_with(text, (uint8_t)*delimiter, &all);
        if (count > 0 && 2 * count >= all) {
            return (uint8_t)*delimiter;
        }
    }
    return ',';
}

static bool is_separator(uint8_t byte) {
    return byte == ',' || byte == ';' || isspace(byte);
}

/* Whether a comma or semicolon lacks a token before it, as in "1,,3". */
static bool has_gap(struct ld_bytes list) {
    bool after_token = false;
    for (size_t i = 0; i < list.size; i++) {
        if (!isspace(list.data[i])) {
            bool separates = is_separator(list.data[i]);
            if (separates && !after_token) {
                return true;
            }
            after_token = !separates;
        }
    }
    return false;
}

/* A cell such as "1 2 3" or "[1, 2, 3]". */
static bool add_token_list(struct ld_import *import, struct ld_bytes cell) {
    struct ld_bytes list = cell;
    if (list.size >= 2 && ((list.data[0] == '[' && list.data[list.size - 1] == ']') ||
                           (list.data[0] == '(' && list.data[list.size - 1] == ')'))) {
        list = (struct ld_bytes){list.data + 1, list.size - 2};
    }
    if (has_gap(list)) {
        return LD_FAIL(import->error, LD_INVALID_ARGUMENT, "a token is missing from %s",
                       ld_quote(cell).text);
    }
    for (size_t start = 0, end = 0; start < list.size; start = ++end) {
        while (end < list.size && !is_separator(list.data[end])) {
            end++;
        }
        struct ld_bytes token = {list.data + start, end - start};
        /* As in 1,024, which is no list. */
        bool padded = start > 0 && token.size > 1 && token.data[0] == '0' && token.data[1] != '.';
        if (token.size > 0 && !ld_import_token(import, padded ? cell : token)) {
            return false;
        }
    }
    return true;
}

static size_t token_column(const struct ld_columns *columns, size_t index) {
    if (index < columns->tokens.count) {
        return columns->tokens.items[index];
    }
    size_t column = columns->rest + (index - columns->tokens.count);
    return column + (columns->rest <= columns->id && columns->id <= column);
}

static size_t count_token_cells(const struct ld_columns *columns, const struct ld_cells *row) {
    size_t count = columns->tokens.count;
    while (columns->rest != LD_NO_COLUMN && token_column(columns, count) < row->ends.count) {
        count++;
    }
    return count;
}

static bool add_tokens(struct reader *reader) {
    const struct ld_columns *columns = &reader->columns;
    size_t count = count_token_cells(columns, &reader->row);
    if (count == 1) {
        return add_token_list(reader->import, ld_cell(&reader->row, token_column(columns, 0)));
    }
    if (columns->tokens.count > 1 && count > columns->tokens.count) {
        return LD_FAIL(reader->import->error, LD_INVALID_ARGUMENT,
                       "the row has %zu cells, and the header %zu", reader->row.ends.count,
                       columns->rest);
    }
    while (count > 0 && ld_cell(&reader->row, token_column(columns, count - 1)).size == 0) {
        count--;
    }
    for (size_t i = 0; i < count; i++) {
        if (!ld_import_token(reader->import, ld_cell(&reader->row, token_column(columns, i)))) {
            ld_error_prefix(reader->import->error, "column %zu", token_column(columns, i) + 1);
            return false;
        }
    }
    return true;
}

static bool add_item(struct reader *reader) {
    int64_t id = 0;
    if (reader->row.ends.count > reader->widest_row) {
        reader->widest_row = reader->row.ends.count;
    }
    return (reader->columns.id == LD_NO_COLUMN ||
            ld_import_id(reader->import, ld_cell(&reader->row, reader->columns.id), &id)) &&
           add_tokens(reader) && ld_import_item(reader->import, id);
}

/* Anything like a number counts, so that a faulty first item is not taken for a title. */
static bool is_numeric(struct ld_bytes cell) {
    bool has_digit = false;
    for (size_t i = 0; i < cell.size; i++) {
        has_digit |= isdigit(cell.data[i]) != 0;
        if (isalpha(cell.data[i]) || !isascii(cell.data[i])) {
            return false;
        }
    }
    return has_digit;
}

static bool names_id(const struct ld_import *import, const struct ld_cells *row) {
    for (size_t i = 0; i < row->ends.count; i++) {
        if (!is_numeric(ld_cell(row, i)) && ld_import_names_id(import, ld_cell(row, i))) {
            return true;
        }
    }
    return false;
}

/* A row that names the id is the header, even if, as in a data frame, its other names are 0, 1 and
 * 2. What follows it is no title. */
static bool is_heading(const struct reader *reader) {
    if (names_id(reader->import, &reader->row)) {
        return true;
    }
    for (size_t i = 0; i < reader->row.ends.count; i++) {
        if (is_numeric(ld_cell(&reader->row, i))) {
            return false;
        }
    }
    return reader->header.ends.count < 2 || !names_id(reader->import, &reader->header);
}

static bool choose_columns(struct reader *reader) {
    struct ld_cells *header = &reader->header;
    /* One cell above several is a title. */
    if (header->ends.count == 1 && reader->row.ends.count > 1) {
        header->ends.count = 0;
    }
    reader->has_columns = ld_columns_choose(&reader->columns, header, reader->import);
    if (!reader->has_columns && header->ends.count > 0) {
        reader->line = reader->header_line;
    }
    return reader->has_columns;
}

static bool take_row(struct reader *reader) {
    if (!reader->has_columns && is_heading(reader)) {
        struct ld_cells spare = reader->header;
        reader->header = reader->row;
        reader->header_line = reader->line;
        reader->row = spare;
        return true;
    }
    return (reader->has_columns || choose_columns(reader)) && add_item(reader);
}

static bool add_cell(struct reader *reader, struct ld_bytes cell) {
    struct ld_cells *row = &reader->row;
    if (row->text.count + row->ends.count + reader->empty_cells + cell.size > MAX_ROW_SIZE) {
        return LD_FAIL(reader->import->error, LD_LIMIT_EXCEEDED,
                       "the row is longer than the limit of %d bytes", MAX_ROW_SIZE);
    }
    bool added = true;
    for (; added && reader->empty_cells > 0; reader->empty_cells--) {
        added = LD_ARRAY_PUSH(&row->ends, row->text.count);
    }
    return (added && LD_ARRAY_APPEND(&row->text, cell.data, cell.size) &&
            LD_ARRAY_PUSH(&row->ends, row->text.count)) ||
           ld_out_of_memory(reader->import->error);
}

static void on_cell(void *data, size_t size, void *context) {
    struct reader *reader = context;
    struct ld_bytes cell = {data, size};
    reader->after_return = false;
    for (size_t i = 0; i < size; i++) {
        reader->quoted_lines += cell.data[i] == '\n';
    }
    while (cell.size > 0 && isspace(cell.data[cell.size - 1])) {
        cell.size--;
    }
    for (; cell.size > 0 && isspace(cell.data[0]); cell.size--) {
        cell.data++;
    }
    if (cell.size == 0) {
        reader->empty_cells++;
    } else if (!reader->failed) {
        reader->failed = !add_cell(reader, cell);
    }
}

static void on_row(int ending, void *context) {
    struct reader *reader = context;
    reader->failed = reader->failed || (reader->row.ends.count > 0 && !take_row(reader));
    if (!reader->failed) {
        reader->line += reader->quoted_lines + !(ending == '\n' && reader->after_return);
    }
    reader->after_return = ending == '\r';
    reader->row.text.count = reader->row.ends.count = 0;
    reader->quoted_lines = reader->empty_cells = 0;
}

static bool parse(struct reader *reader, struct ld_bytes chunk, bool is_last) {
    struct csv_parser *parser = &reader->parser;
    bool whole = csv_parse(parser, chunk.data, chunk.size, on_cell, on_row, reader) == chunk.size;
    if (reader->failed || !(whole || ld_out_of_memory(reader->import->error))) {
        return false;
    }
    if (csv_get_buffer_size(parser) > MAX_ROW_SIZE) {
        return LD_FAIL(reader->import->error, LD_LIMIT_EXCEEDED,
                       "a cell runs past the limit of %d bytes; a quote may be left open",
                       MAX_ROW_SIZE);
    }
    if (!is_last) {
        return true;
    }
    /* Being strict only now allows a stray quote in a title, but not one that is never closed. */
    csv_set_opts(parser, CSV_REPALL_NL | CSV_STRICT | CSV_STRICT_FINI);
    return csv_fini(parser, on_cell, on_row, reader) == 0
               ? !reader->failed
               : LD_FAIL(reader->import->error, LD_INVALID_ARGUMENT, "a quote is never closed");
}

/* A short row is a shorter tuple, so a column that does not exist shows only at the end. */
static bool check_columns_exist(const struct reader *reader) {
    for (size_t i = 0; i < reader->columns.tokens.count; i++) {
        size_t column = reader->columns.tokens.items[i];
        if (column >= reader->widest_row && column >= reader->header.ends.count) {
            return LD_FAIL(reader->import->error, LD_INVALID_ARGUMENT,
                           "--tokens names column %zu, which no row has", column + 1);
        }
    }
    return true;
}

/* libcsv would otherwise drop the tabs around an empty cell. */
static int is_space(unsigned char byte) {
    return byte == ' ';
}

static bool feed(void *state, struct ld_import *import, struct ld_bytes chunk, bool is_last) {
    struct reader *reader = state;
    if (reader->import == NULL) {
        *reader = (struct reader){.import = import, .line = 1};
        csv_init(&reader->parser, CSV_REPALL_NL);
        csv_set_delim(&reader->parser, find_delimiter(chunk));
        csv_set_space_func(&reader->parser, is_space);
    }
    if (!parse(reader, chunk, is_last)) {
        ld_error_prefix(import->error, "line %zu", reader->line);
        return false;
    }
    if (is_last && reader->has_columns) {
        return check_columns_exist(reader);
    }
    return !is_last || reader->header_line == 0 ||
           LD_FAIL(import->error, LD_INVALID_ARGUMENT,
                   "no row up to line %zu is an item, whose id and tokens are whole numbers",
                   reader->header_line);
}

static void release(void *state) {
    struct reader *reader = state;
    csv_free(&reader->parser);
    free(reader->row.text.items);
    free(reader->row.ends.items);
    free(reader->header.text.items);
    free(reader->header.ends.items);
    free(reader->columns.tokens.items);
}

const struct ld_reader ld_csv_reader = {true, sizeof(struct reader), feed, release};
