/* What the names of columns and keys say. Case, spaces and punctuation make no difference. */
#pragma once

#include "base/bytes.h"

bool ld_names_match(struct ld_bytes a, struct ld_bytes b);

bool ld_names_id(struct ld_bytes name);
/* A name such as sku or product_id. Elsewhere than first, it may be the id of something else. */
bool ld_names_id_if_first(struct ld_bytes name);
bool ld_names_tuple(struct ld_bytes name);
/* As a spreadsheet labels its last row, or an export writes a missing value. */
bool ld_names_no_item(struct ld_bytes name);

/* A name that counts, as code_2 and code_b do. */
struct ld_level_column {
    struct ld_bytes stem;
    bool is_letter;
    size_t number; /* a is 0 */
};

bool ld_names_level(struct ld_bytes name, struct ld_level_column *level);
