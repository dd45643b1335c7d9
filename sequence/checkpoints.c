#include "sequence/checkpoints.h"

#include <math.h>
#include <string.h>

enum {
    VERSION = 1,
    SIZE = 1 + sizeof(struct ld_checkpoint),
};
_Static_assert(SIZE == 17, "a checkpoint is written as it lies in memory");

/* Far above what the limits on mirostat's settings let it reach. */
#define LARGEST_MU 1e100

struct ld_checkpoint ld_checkpoints_last(const ld_checkpoints *list, struct ld_checkpoint first) {
    return list->count == 0 ? first : list->items[list->count - 1];
}

bool ld_checkpoint_write(struct ld_checkpoint checkpoint, ld_buffer *bytes,
                         struct ld_error *error) {
    uint8_t written[SIZE] = {VERSION};
    memcpy(written + 1, &checkpoint, sizeof checkpoint);
    return LD_ARRAY_APPEND(bytes, written, SIZE) || ld_out_of_memory(error);
}

static bool read_one(struct ld_bytes bytes, uint32_t start, uint32_t end,
                     struct ld_checkpoint *checkpoint, struct ld_error *error) {
    if (bytes.data[0] != VERSION) {
        return LD_FAIL(error, LD_UNSUPPORTED, "a checkpoint has version %u; this release reads %d",
                       bytes.data[0], VERSION);
    }
    if (bytes.size < SIZE) {
        return LD_FAIL(error, LD_INVALID_ARGUMENT, "a checkpoint is cut short: %zu bytes of %d",
                       bytes.size, SIZE);
    }
    memcpy(checkpoint, bytes.data + 1, sizeof *checkpoint);
    if (checkpoint->previous >= checkpoint->length ||
        !(fabs(checkpoint->mirostat_mu) < LARGEST_MU)) {
        return LD_FAIL(error, LD_INVALID_ARGUMENT, "a checkpoint is damaged; send it as it came");
    }
    return (checkpoint->length > start && checkpoint->length <= end) ||
           LD_FAIL(error, LD_INVALID_ARGUMENT,
                   "a checkpoint is for an output of %u tokens; they must come in order, and be "
                   "for more than %u and at most %u",
                   checkpoint->length, start, end);
}

bool ld_checkpoints_read(ld_checkpoints *list, struct ld_bytes bytes, uint32_t start, uint32_t end,
                         struct ld_error *error) {
    size_t count = list->count;
    for (size_t offset = 0; offset < bytes.size; offset += SIZE) {
        struct ld_bytes rest = {bytes.data + offset, bytes.size - offset};
        struct ld_checkpoint checkpoint;
        if (!read_one(rest, start, end, &checkpoint, error) ||
            !(LD_ARRAY_PUSH(list, checkpoint) || ld_out_of_memory(error))) {
            list->count = count;
            return false;
        }
        start = checkpoint.length;
    }
    return true;
}

bool ld_checkpoints_rewind(ld_checkpoints *list, uint32_t length, struct ld_error *error) {
    size_t count = list->count;
    while (count > 0 && list->items[count - 1].length > length) {
        count--;
    }
    uint32_t known = count == 0 ? 0 : list->items[count - 1].length;
    if (count < list->count && known != length && list->items[count].previous != known) {
        return LD_FAIL(error, LD_INVALID_ARGUMENT,
                       "mirostat's state at %u tokens is not known; rebuild the sequence with the "
                       "checkpoints of all its draws",
                       length);
    }
    list->count = count;
    return true;
}
