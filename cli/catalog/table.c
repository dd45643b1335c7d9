/* CSV, TSV and the like. Rows without a number, before the first item, are titles, and the last of
 * them may be the header. From the first item on, a row is empty, an item or an error. */
#include <csv.h>
#include <ctype.h>

#include "cli/catalog/columns.h"
#include "cli/catalog/delimiter.h"
#include "cli/catalog/names.h"
#include "cli/catalog/numbers.h"

enum {
    MAX_ROW_SIZE = 1 << 20,
    BLOCK_SIZE = 4096, /* a full disk or a killed writer leaves a multiple of it */
};

struct table {
    struct ld_import *import;
    struct csv_parser parser;
    bool has_spaces; /* for its delimiter, so that there are no empty cells */
    bool failed;
    bool pairs_returns;  /* with line feeds, as on Windows */
    size_t line;         /* on which the row starts */
    size_t quoted_lines; /* that end within its cells */
    bool after_return;   /* so a line feed ends no further line */
    size_t empty_cells;  /* not yet in the row, since they may be its last */
    size_t fewest_cells; /* in an item so far, or else in the header; empty ones count */
    struct ld_cells row;
    struct ld_cells header;
    size_t header_line;
    bool has_columns;
    struct ld_columns columns;
};

static size_t token_column(const struct ld_columns *columns, size_t level) {
    size_t column = columns->rest + level;
    return columns->tokens.count > 0
               ? columns->tokens.items[level]
               : column + (columns->rest <= columns->id && columns->id <= column);
}

static bool add_item(const struct table *table) {
    const struct ld_columns *columns = &table->columns;
    const struct ld_cells *row = &table->row;
    size_t count = columns->tokens.count;
    if (!ld_columns_check(columns, &table->header, row, table->import->error)) {
        return false;
    }
    while (columns->tokens.count == 0 && token_column(columns, count) < row->ends.count) {
        count++;
    }
    for (size_t level = 0; level < count; level++) {
        struct ld_bytes cell = ld_cell(row, token_column(columns, level));
        if (count == 1 ? !ld_import_token_list(table->import, cell)
                       : !ld_import_level(table->import, level, cell)) {
            ld_error_prefix(table->import->error, "column %zu", token_column(columns, level) + 1);
            return false;
        }
    }
    return ld_import_item(table->import, ld_cell(row, columns->id));
}

/* Anything like a number counts, so that a faulty first item is not taken for a title. */
static bool has_number(const struct ld_cells *row) {
    size_t column = 0;
    while (column < row->ends.count && !ld_is_numeric(ld_cell(row, column))) {
        column++;
    }
    return column < row->ends.count;
}

/* Whether, after any names, it goes 0, 1 and so on, as a data frame heads unnamed columns. */
static bool counts_columns(const struct ld_cells *row) {
    size_t first = 0;
    while (first < row->ends.count && !ld_is_numeric(ld_cell(row, first))) {
        first++;
    }
    for (size_t column = first; column < row->ends.count; column++) {
        int64_t number;
        if (!ld_read_integer(ld_cell(row, column), &number) ||
            number != (int64_t)(column - first)) {
            return false;
        }
    }
    return row->ends.count - first > 1;
}

static bool is_heading(const struct table *table) {
    const struct ld_import *import = table->import;
    if (import->header != LD_HEADER_IF_NAMED) {
        return import->header == LD_HEADER_FIRST && table->header_line == 0;
    }
    bool is_past_header = table->header.ends.count > 1 && ld_row_names_id(&table->header, import);
    return !is_past_header && (ld_row_names_id(&table->row, import) || !has_number(&table->row));
}

static bool choose_columns(struct table *table) {
    struct ld_cells *header = &table->header;
    /* One cell above several is a title, and numbers alone name nothing. */
    if ((header->ends.count == 1 && table->row.ends.count > 1 &&
         !ld_names_tuple(ld_cell(header, 0))) ||
        (counts_columns(header) && ld_is_numeric(ld_cell(header, 0)))) {
        header->ends.count = 0;
    }
    if (header->ends.count == 0 && table->import->header == LD_HEADER_IF_NAMED &&
        counts_columns(&table->row)) {
        return LD_FAIL(
            table->import->error, LD_INVALID_ARGUMENT,
            "the row may be an item, or may number the columns; give --header no or --header yes");
    }
    table->import->id_is_unnamed = header->ends.count == 0 && table->import->id_name == NULL;
    table->has_columns = ld_columns_choose(&table->columns, header, &table->row, table->import);
    if (!table->has_columns && header->ends.count > 0) {
        table->line = table->header_line;
    }
    return table->has_columns;
}

/* As happens where files have been joined. */
static bool repeats_header(const struct table *table) {
    size_t same = 0;
    while (same < table->header.ends.count &&
           ld_bytes_equal(ld_cell(&table->row, same), ld_cell(&table->header, same))) {
        same++;
    }
    return same == table->row.ends.count && same == table->header.ends.count;
}

static bool take_row(struct table *table) {
    if (!table->has_columns && is_heading(table)) {
        struct ld_cells spare = table->header;
        table->header = table->row;
        table->header_line = table->line;
        table->row = spare;
        return true;
    }
    return (table->has_columns || choose_columns(table)) &&
           (repeats_header(table) || add_item(table));
}

static bool add_cell(struct table *table, struct ld_bytes cell) {
    struct ld_cells *row = &table->row;
    if (row->text.count + row->ends.count + table->empty_cells + cell.size > MAX_ROW_SIZE) {
        return LD_FAIL(table->import->error, LD_LIMIT_EXCEEDED,
                       "the row is longer than the limit of %d bytes", MAX_ROW_SIZE);
    }
    bool added = true;
    for (; added && table->empty_cells > 0; table->empty_cells--) {
        added = LD_ARRAY_PUSH(&row->ends, row->text.count);
    }
    return (added && LD_ARRAY_APPEND(&row->text, cell.data, cell.size) &&
            LD_ARRAY_PUSH(&row->ends, row->text.count)) ||
           ld_out_of_memory(table->import->error);
}

static void on_cell(void *data, size_t size, void *context) {
    struct table *table = context;
    struct ld_bytes cell = {data, size};
    table->after_return = false;
    for (size_t i = 0; i < size; i++) {
        table->quoted_lines += cell.data[i] == '\n';
    }
    while (cell.size > 0 && isspace(cell.data[cell.size - 1])) {
        cell.size--;
    }
    for (; cell.size > 0 && isspace(cell.data[0]); cell.size--) {
        cell.data++;
    }
    /* NumPy puts "# " before a header. */
    bool is_mark = table->has_spaces && table->row.ends.count == 0 && ld_bytes_is(cell, "#");
    if (cell.size == 0) {
        table->empty_cells += !table->has_spaces;
    } else if (!table->failed && !is_mark) {
        table->failed = !add_cell(table, cell);
    }
}

/* A last row without a line end is usual, but may have lost digits if there are signs of a cut. */
static bool check_last_row(const struct table *table, size_t cells) {
    bool is_short = cells < table->fewest_cells;
    return !(is_short || table->import->bytes_read % BLOCK_SIZE == 0) ||
           LD_FAIL(table->import->error, LD_INVALID_ARGUMENT,
                   "the file seems cut off: it stops %s, with no line end; add one if it is whole",
                   is_short ? "in a row with fewer cells than any other" : "at the end of a block");
}

static void on_row(int ending, void *context) {
    struct table *table = context;
    size_t cells = table->row.ends.count + table->empty_cells;
    if (!table->failed && table->row.ends.count > 0) {
        bool is_first = !table->has_columns;
        table->failed =
            !take_row(table) || (ending < 0 && table->has_columns && !check_last_row(table, cells));
        if (is_first || cells < table->fewest_cells) {
            table->fewest_cells = cells;
        }
    }
    if (!table->failed) {
        table->line += table->quoted_lines + !(ending == '\n' && table->after_return);
    }
    table->pairs_returns |= ending == '\n' && table->after_return;
    table->after_return = ending == '\r';
    table->row.text.count = table->row.ends.count = 0;
    table->quoted_lines = table->empty_cells = 0;
}

static bool parse(void *context, struct ld_bytes chunk, bool is_last) {
    struct table *table = context;
    struct csv_parser *parser = &table->parser;
    bool whole = csv_parse(parser, chunk.data, chunk.size, on_cell, on_row, table) == chunk.size;
    if (table->failed || !(whole || ld_out_of_memory(table->import->error))) {
        return false;
    }
    if (csv_get_buffer_size(parser) > MAX_ROW_SIZE) {
        return LD_FAIL(table->import->error, LD_LIMIT_EXCEEDED,
                       "a cell runs past the limit of %d bytes; a quote may be left open",
                       MAX_ROW_SIZE);
    }
    if (!is_last) {
        return true;
    }
    if (table->pairs_returns && table->after_return) {
        return LD_FAIL(table->import->error, LD_INVALID_ARGUMENT,
                       "the file is cut off between the two bytes of a line end");
    }
    /* Being strict only now allows a stray quote in a title, but not one that is never closed. */
    csv_set_opts(parser, CSV_REPALL_NL | CSV_STRICT | CSV_STRICT_FINI);
    return csv_fini(parser, on_cell, on_row, table) == 0
               ? !table->failed
               : LD_FAIL(table->import->error, LD_INVALID_ARGUMENT, "a quote is never closed");
}

/* libcsv would otherwise drop the tabs around an empty one. */
static int is_space(unsigned char byte) {
    return byte == ' ';
}

static int is_never_space(unsigned char byte) {
    (void)byte;
    return false;
}

static bool read_rows(struct table *table) {
    struct ld_import *import = table->import;
    if (!ld_import_parse(import, parse, table)) {
        ld_error_prefix(import->error, "line %zu", table->line);
        return false;
    }
    return table->has_columns || table->header_line == 0 ||
           LD_FAIL(import->error, LD_INVALID_ARGUMENT,
                   "no row up to line %zu is an item, whose tokens are whole numbers",
                   table->header_line);
}

bool ld_read_table(struct ld_import *import) {
    uint8_t delimiter = ld_find_delimiter(import->chunk);
    struct table table = {.import = import, .has_spaces = delimiter == ' ', .line = 1};
    csv_init(&table.parser, CSV_REPALL_NL);
    csv_set_delim(&table.parser, delimiter);
    csv_set_space_func(&table.parser, table.has_spaces ? is_never_space : is_space);
    bool whole = read_rows(&table);
    csv_free(&table.parser);
    free(table.row.text.items);
    free(table.row.ends.items);
    free(table.header.text.items);
    free(table.header.ends.items);
    ld_columns_free(&table.columns);
    return whole;
}
