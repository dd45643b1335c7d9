#include "sequence/byte_slices.h"

static size_t part_at(struct ld_slices slices, size_t offset) {
    size_t low = 0;
    size_t high = slices.part_count - 1;
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        if (slices.parts[middle].end <= offset) {
            low = middle + 1;
        } else {
            high = middle;
        }
    }
    return low;
}

/* The bytes from `offset` to the end of the part that holds it. */
static struct ld_bytes rest_of(struct ld_slices slices, size_t part, size_t offset) {
    size_t start = part == 0 ? 0 : slices.parts[part - 1].end;
    return (struct ld_bytes){slices.parts[part].data + (offset - start),
                             slices.parts[part].end - offset};
}

void ld_slices_copy(struct ld_slices slices, size_t offset, size_t size, uint8_t *out) {
    size_t copied = 0;
    for (size_t part = part_at(slices, offset); copied < size; part++) {
        struct ld_bytes rest = rest_of(slices, part, offset + copied);
        size_t taken = rest.size < size - copied ? rest.size : size - copied;
        memcpy(out + copied, rest.data, taken);
        copied += taken;
    }
}

const uint8_t *ld_slices_view(struct ld_slices slices, size_t offset, size_t size,
                              uint8_t *scratch) {
    struct ld_bytes rest = rest_of(slices, part_at(slices, offset), offset);
    if (rest.size >= size) {
        return rest.data;
    }
    ld_slices_copy(slices, offset, size, scratch);
    return scratch;
}

void ld_slices_divide(struct ld_slices slices, size_t offset, size_t size, size_t piece_size,
                      uint8_t *scratch, const void **pieces) {
    size_t part = part_at(slices, offset);
    for (size_t start = 0; start < size; start += piece_size) {
        while (slices.parts[part].end <= offset + start) {
            part++;
        }
        struct ld_bytes rest = rest_of(slices, part, offset + start);
        size_t wanted = size - start < piece_size ? size - start : piece_size;
        if (rest.size < wanted) {
            ld_slices_copy(slices, offset + start, wanted, scratch + start);
            rest.data = scratch + start;
        }
        *pieces++ = rest.data;
    }
}
