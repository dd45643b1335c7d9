/* An unfinished item is tied with each earlier one that it may yet turn out equal to. */
#pragma once

#include "mask/json/unique/place.h"

/* False only if no open item has a tie. In a string, `bytes` may be given, and gets each byte of
 * its text that would keep one. */
bool ld_place_is_tied(struct ld_json_machine *machine, const struct ld_json_place *place,
                      struct ld_byte_set *bytes);
