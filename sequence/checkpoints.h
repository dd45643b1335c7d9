/* The state that tokens do not determine, which is mirostat's, after each draw of a sequence.
 *
 * Clients keep each draw's checkpoint, and hand them back end to end. One is a version byte, two
 * 32-bit lengths and a 64-bit float, all little-endian. */
#pragma once

#include "base/array.h"
#include "base/bytes.h"
#include "base/error.h"

struct ld_checkpoint {
    uint32_t length;   /* of the output, with the drawn token */
    uint32_t previous; /* the length at the draw before, or 0, which shows if that one is missing */
    double mirostat_mu;
};

typedef LD_ARRAY(struct ld_checkpoint) ld_checkpoints;

/* The last one, or else `first`. */
struct ld_checkpoint ld_checkpoints_last(const ld_checkpoints *list, struct ld_checkpoint first);

bool ld_checkpoint_write(struct ld_checkpoint checkpoint, ld_buffer *bytes, struct ld_error *error);
/* Adds those that were made as an output grew from `start` tokens to `end`: all or none. */
bool ld_checkpoints_read(ld_checkpoints *list, struct ld_bytes bytes, uint32_t start, uint32_t end,
                         struct ld_error *error);

/* Forgets those past `length`. Fails, changing nothing, if the state there was never handed back.
 */
bool ld_checkpoints_rewind(ld_checkpoints *list, uint32_t length, struct ld_error *error);
