/* Where the named parts of a constraint open and close, as one token has left it.
 *
 * Text can have several readings for a while: "<" may be prose, or the start of a call. A mark is
 * settled once every reading has it, and text is held until all agree on the part that it is in. */
#pragma once

#include "base/bytes.h"

#define LD_SETTLED UINT32_MAX

struct ld_mark {
    const struct ld_bytes *name; /* of the part that opens; NULL where the innermost one closes */
    uint32_t age;                /* the bytes of text after it */
    uint32_t thread;             /* the reading that has it, or LD_SETTLED */
};

struct ld_reading {
    uint32_t held; /* bytes at the end of the text, at most, whose part is not settled */
    /* The token's bytes that lie in a thought. A special token counts as one byte here. */
    uint32_t thought_start;
    uint32_t thought_end;
    uint32_t final_thread; /* the reading to take if the output ends here */
    size_t mark_count;
    /* Those that the token has settled, and then the others of each reading, all in order. */
    struct ld_mark marks[];
};
