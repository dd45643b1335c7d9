/* The Z algorithm, run from the end. Inside a match the tokens repeat the last ones, so a length
 * found earlier says how many need no second comparison. No match is longer than `longest`, so only
 * that many lengths are ever looked up. */
#include "sampling/repeats.h"

void ld_repeats_start(struct ld_repeats *repeats, struct ld_recent recent, uint32_t shortest,
                      uint32_t longest) {
    repeats->recent = recent;
    repeats->shortest = shortest;
    repeats->longest = longest;
    repeats->shift = repeats->box_start = repeats->box_end = 0;
}

static uint32_t back(struct ld_recent recent, uint32_t distance) {
    return recent.tokens[recent.count - 1 - distance];
}

static uint32_t match_at(struct ld_repeats *repeats, uint32_t shift) {
    struct ld_recent recent = repeats->recent;
    uint32_t length = 0;
    if (shift < repeats->box_end) {
        length = repeats->lengths[shift - repeats->box_start];
        if (length < repeats->box_end - shift) {
            return length;
        }
        length = repeats->box_end - shift;
    }
    while (length < repeats->longest && shift + length < recent.count &&
           back(recent, length) == back(recent, shift + length)) {
        length++;
    }
    repeats->box_start = shift;
    repeats->box_end = shift + length;
    return length;
}

bool ld_repeats_next(struct ld_repeats *repeats, struct ld_repeat *repeat) {
    while (repeats->shift < repeats->recent.count) {
        uint32_t shift = ++repeats->shift;
        uint32_t length = match_at(repeats, shift);
        if (shift < repeats->longest) {
            repeats->lengths[shift] = (uint16_t)length;
        }
        if (length >= repeats->shortest) {
            *repeat = (struct ld_repeat){length, back(repeats->recent, shift - 1)};
            return true;
        }
    }
    return false;
}
