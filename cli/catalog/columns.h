/* Which of a table's columns hold the id and the tokens, from its header and the user's flags. */
#pragma once

#include "cli/catalog/import.h"

/* One row, without its trailing empty cells. All zeros is an empty one. */
struct ld_cells {
    ld_buffer text;
    LD_ARRAY(size_t) ends;
};

/* Empty past the row's end. */
static inline struct ld_bytes ld_cell(const struct ld_cells *row, size_t column) {
    if (column >= row->ends.count) {
        return ld_bytes_of("");
    }
    size_t start = column == 0 ? 0 : row->ends.items[column - 1];
    return (struct ld_bytes){row->text.items + start, row->ends.items[column] - start};
}

#define LD_NO_COLUMN SIZE_MAX

struct ld_columns {
    size_t id;               /* or LD_NO_COLUMN */
    LD_ARRAY(size_t) tokens; /* in the tuple's order */
    size_t rest;             /* if there are none of those: all from this one on, except the id */
    LD_ARRAY(size_t) words;  /* passed over, since the first item has no number there */
};

/* Whether a row names the id, and so can only be a header. */
bool ld_row_names_id(const struct ld_cells *row, const struct ld_import *import);

/* `header` is empty where there is none. The columns must be freed either way. */
bool ld_columns_choose(struct ld_columns *columns, const struct ld_cells *header,
                       const struct ld_cells *first_item, const struct ld_import *import);
void ld_columns_free(struct ld_columns *columns);

/* Fails if the row does not fit them, or shows that their choice may be wrong. */
bool ld_columns_check(const struct ld_columns *columns, const struct ld_cells *header,
                      const struct ld_cells *row, struct ld_error *error);
