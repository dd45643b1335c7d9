/* The items of an array, in a trie: each under a number's leading digits, and then its id. */
#pragma once

#include "mask/json/unique/values.h"

/* Both need the array without its last item to have been asked about. */
bool ld_items_have(struct ld_json_machine *machine, uint32_t array, uint32_t item);
/* Whether some number's first `count` digits are those of `digits`. */
bool ld_items_have_digits(struct ld_json_machine *machine, uint32_t array, uint64_t digits,
                          uint32_t count);
