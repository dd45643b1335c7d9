/* Bytes that lie in several parts, as a message does when it comes off the network. */
#pragma once

#include "base/bytes.h"

struct ld_slices_part {
    const uint8_t *data;
    size_t end; /* the offset in the slices just past this part */
};

struct ld_slices {
    const struct ld_slices_part *parts;
    size_t part_count;
};

static inline size_t ld_slices_size(struct ld_slices slices) {
    return slices.part_count == 0 ? 0 : slices.parts[slices.part_count - 1].end;
}

/* In all of these, the range lies within the slices and is not empty. */

void ld_slices_copy(struct ld_slices slices, size_t offset, size_t size, uint8_t *out);
/* The range where it lies, if that is in one part; otherwise a copy in `scratch`. */
const uint8_t *ld_slices_view(struct ld_slices slices, size_t offset, size_t size,
                              uint8_t *scratch);
/* Gives `pieces` the address of each `piece_size` bytes of the range. Only a piece that spans parts
 * is copied, to its own place in `scratch`. */
void ld_slices_divide(struct ld_slices slices, size_t offset, size_t size, size_t piece_size,
                      uint8_t *scratch, const void **pieces);
