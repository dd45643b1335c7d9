#pragma once

#include "base/bytes.h"

/* What parts the cells of the table that starts with this text: a tab, semicolon, bar, comma or
 * space. */
uint8_t ld_find_delimiter(struct ld_bytes text);
