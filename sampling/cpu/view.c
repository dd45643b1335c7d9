#include "sampling/cpu/view.h"

#include <math.h>

#include "sampling/elementary.h"

enum share {
    NONE,
    SOME,
    ALL,
};

#define FOUR_TIMES(x) x, x, x, x
static const struct ld_block banned = {{FOUR_TIMES(FOUR_TIMES(FOUR_TIMES(FOUR_TIMES(-INFINITY))))}};
_Static_assert(LD_BLOCK == 4 * 4 * 4 * 4, "`banned` must be filled");

static uint32_t tokens_in(const struct ld_view *view, uint32_t block) {
    uint32_t left = view->row.width - block * LD_BLOCK;
    return left < LD_BLOCK ? left : LD_BLOCK;
}

static const char *address_of(const struct ld_view *view, uint32_t block) {
    return ld_row_address(view->row, block * LD_BLOCK, ld_format_size(view->row.format));
}

static enum share share_of(const uint32_t *bits) {
    uint32_t any = 0;
    uint32_t all = UINT32_MAX;
    for (size_t i = 0; i < LD_BLOCK_WORDS; i++) {
        any |= bits[i];
        all &= bits[i];
    }
    return any == 0 ? NONE : all == UINT32_MAX ? ALL : SOME;
}

/* The caller's bits stop with the row, so those of a short last block are made up in `room`. */
static const uint32_t *allowed_in(const struct ld_view *view, uint32_t block,
                                  uint32_t room[LD_BLOCK_WORDS]) {
    uint32_t count = tokens_in(view, block);
    const uint32_t *bits = view->allowed + block * LD_BLOCK_WORDS;
    if (count == LD_BLOCK) {
        return bits;
    }
    memset(room, 0, LD_BLOCK_WORDS * sizeof *room);
    return memcpy(room, bits, (count + 31) / 32 * sizeof *bits);
}

static const float *widen(const struct ld_view *view, const void *halves, float *room) {
    (view->row.format == LD_F16 ? view->kernels->widen_f16 : view->kernels->widen_bf16)(halves,
                                                                                        room);
    return room;
}

static const void *block_as_sent(const struct ld_view *view, uint32_t block, float *room) {
    uint32_t count = tokens_in(view, block);
    const void *logits = address_of(view, block);
    uint16_t halves[LD_BLOCK];
    if (view->row.format == LD_F32) {
        if (count == LD_BLOCK) {
            return logits;
        }
        memcpy(room, logits, count * sizeof *room);
    } else {
        if (count < LD_BLOCK) {
            memset(halves, 0, sizeof halves);
            logits = memcpy(halves, logits, count * sizeof *halves);
        }
        widen(view, logits, room);
    }
    for (uint32_t i = count; i < LD_BLOCK; i++) {
        room[i] = -INFINITY;
    }
    return room;
}

static const void *altered_block(const struct ld_view *view, uint32_t block,
                                 struct ld_block *room) {
    uint32_t last_bits[LD_BLOCK_WORDS];
    const uint32_t *allowed = view->allowed ? allowed_in(view, block, last_bits) : NULL;
    enum share share = allowed ? share_of(allowed) : ALL;
    if (share == NONE) {
        return banned.logits;
    }
    const void *logits = block_as_sent(view, block, room->logits);
    if (view->patches != NULL) {
        const uint32_t *patched = view->patches->bits + block * LD_BLOCK_WORDS;
        if (share_of(patched) != NONE) {
            view->kernels->blend(patched, view->patches->logits + block * LD_BLOCK, logits,
                                 room->logits);
            logits = room->logits;
        }
    }
    if (share == SOME) {
        view->kernels->blend(allowed, logits, banned.logits, room->logits);
        logits = room->logits;
    }
    return logits;
}

/* Small enough for the scans to inline. */
static inline const void *block_of(const struct ld_view *view, uint32_t block,
                                   struct ld_block *room) {
    if (view->allowed != NULL || view->patches != NULL || block + 1 == view->block_count) {
        return altered_block(view, block, room);
    }
    if (view->row.format == LD_F32) {
        return address_of(view, block);
    }
    return widen(view, address_of(view, block), room->logits);
}

const void *ld_view_block(const struct ld_view *view, uint32_t block, struct ld_block *room) {
    return block_of(view, block, room);
}

struct ld_view ld_view_of(const struct ld_kernels *kernels, struct ld_row row,
                          const uint32_t *allowed, float *peaks) {
    uint32_t block_count = ld_blocks_for(row.width);
    for (uint32_t block = 0; block < ld_blocks_for(block_count) * LD_BLOCK; block++) {
        peaks[block] = block < block_count ? NAN : -INFINITY;
    }
    return (struct ld_view){kernels, row, allowed, NULL, block_count, peaks, NAN};
}

struct ld_view ld_view_within(const struct ld_view *whole, const uint32_t *allowed, float *peaks) {
    struct ld_view view = ld_view_of(whole->kernels, whole->row, allowed, peaks);
    if (allowed == NULL) {
        memcpy(peaks, whole->peaks, view.block_count * sizeof *peaks);
        view.peak = whole->peak;
        return view;
    }
    uint32_t last_bits[LD_BLOCK_WORDS];
    for (uint32_t block = 0; block < view.block_count; block++) {
        if (share_of(allowed_in(&view, block, last_bits)) == ALL) {
            peaks[block] = whole->peaks[block];
        }
    }
    return view;
}

static float peak_of(const struct ld_view *view, uint32_t block) {
    struct ld_block room;
    if (view->allowed != NULL && view->patches == NULL && block + 1 < view->block_count) {
        const uint32_t *allowed = view->allowed + block * LD_BLOCK_WORDS;
        return share_of(allowed) == NONE
                   ? -INFINITY
                   : view->kernels->peak_within(allowed, block_as_sent(view, block, room.logits));
    }
    const void *logits = block_of(view, block, &room);
    return logits == banned.logits ? -INFINITY : view->kernels->peak(logits);
}

/* `logits` are the block as sent, and `peak` is theirs. */
static float peak_of_part(const struct ld_view *part, uint32_t block, const void *logits,
                          float peak) {
    if (part->allowed == NULL) {
        return peak;
    }
    uint32_t last_bits[LD_BLOCK_WORDS];
    const uint32_t *allowed = allowed_in(part, block, last_bits);
    enum share share = share_of(allowed);
    if (share == SOME) {
        return part->kernels->peak_within(allowed, logits);
    }
    return share == ALL ? peak : -INFINITY;
}

static void find_overall_peak(struct ld_view *view) {
    view->peak = -INFINITY;
    for (uint32_t first = 0; first < view->block_count; first += LD_BLOCK) {
        float peak = view->kernels->peak(view->peaks + first);
        if (isnan(peak) || peak > view->peak) {
            view->peak = peak;
        }
    }
}

/* Finds the peaks of the row as sent, but for the last few blocks, where one may be short. */
static void scan_abreast(struct ld_view *view) {
    const struct ld_kernels *kernels = view->kernels;
    enum ld_format format = view->row.format;
    uint32_t stride = (view->block_count - 1) / LD_ABREAST;
    for (uint32_t first = 0; first < stride; first++) {
        const void *blocks[LD_ABREAST];
        float peaks[LD_ABREAST];
        for (uint32_t each = 0; each < LD_ABREAST; each++) {
            blocks[each] = address_of(view, first + each * stride);
        }
        (format == LD_F32   ? kernels->peaks_f32
         : format == LD_F16 ? kernels->peaks_f16
                            : kernels->peaks_bf16)(blocks, peaks);
        for (uint32_t each = 0; each < LD_ABREAST; each++) {
            view->peaks[first + each * stride] = peaks[each];
        }
    }
}

void ld_view_scan(struct ld_view *view) {
    if (!isnan(view->peak)) {
        return;
    }
    /* The peaks of an unaltered row are known either all or not at all. */
    if (view->allowed == NULL && view->patches == NULL && isnan(view->peaks[0])) {
        scan_abreast(view);
    }
    for (uint32_t block = 0; block < view->block_count; block++) {
        if (isnan(view->peaks[block])) {
            view->peaks[block] = peak_of(view, block);
        }
    }
    find_overall_peak(view);
}

/* The halves of the row take turns, so that memory is at work on both. */
static uint32_t block_at_turn(const struct ld_view *view, uint32_t turn) {
    return turn % 2 * ((view->block_count + 1) / 2) + turn / 2;
}

/* Weights are taken against the highest peak so far. The few blocks that raise it are read twice,
 * and the sum is rescaled. */
static inline double scan_mass(struct ld_view *view, double temperature, struct ld_view *part) {
    struct ld_weighing weighing = ld_weighing_at(-FLT_MAX, temperature);
    struct ld_block room;
    double mass = 0;
    for (uint32_t turn = 0; turn < view->block_count; turn++) {
        uint32_t block = block_at_turn(view, turn);
        const void *logits = block_of(view, block, &room);
        if (logits == banned.logits) {
            view->peaks[block] = -INFINITY;
            continue;
        }
        struct ld_block_mass sum;
        view->kernels->mass(logits, &weighing, &sum);
        if (sum.peak > weighing.peak && sum.peak < INFINITY) {
            mass *= ld_exp(((double)weighing.peak - sum.peak) / temperature);
            weighing.peak = sum.peak;
            view->kernels->mass(logits, &weighing, &sum);
        }
        view->peaks[block] = isnan(sum.mass) ? NAN : sum.peak;
        mass += sum.mass;
        if (part != NULL && isnan(part->peaks[block])) {
            part->peaks[block] = peak_of_part(part, block, logits, view->peaks[block]);
        }
    }
    find_overall_peak(view);
    return mass;
}

double ld_view_scan_mass(struct ld_view *view, double temperature) {
    return scan_mass(view, temperature, NULL);
}

double ld_view_scan_both(struct ld_view *whole, struct ld_view *part) {
    return scan_mass(whole, 1, part);
}

uint32_t ld_view_blocks_from(const struct ld_view *view, float floor,
                             uint32_t blocks[LD_MAX_BLOCKS]) {
    uint32_t count = 0;
    for (uint32_t first = 0; first < view->block_count; first += LD_BLOCK) {
        float peaks[LD_BLOCK];
        count += view->kernels->gather(view->peaks + first, first, floor, peaks, blocks + count);
    }
    return count;
}

static uint32_t first_bad_token(const struct ld_view *view) {
    uint32_t block = 0;
    while (view->peaks[block] < INFINITY) {
        block++;
    }
    struct ld_block room;
    struct ld_row logits = {ld_view_block(view, block, &room), LD_F32, tokens_in(view, block),
                            NULL};
    uint32_t offset = 0;
    while (offset + 1 < logits.width && ld_row_logit(logits, offset) < INFINITY) {
        offset++;
    }
    return block * LD_BLOCK + offset;
}

enum ld_sample_status ld_view_check(const struct ld_view *view, uint32_t *culprit) {
    if (isfinite(view->peak)) {
        return LD_SAMPLE_OK;
    }
    if (view->peak == -INFINITY) {
        return LD_SAMPLE_NOTHING_ALLOWED;
    }
    *culprit = first_bad_token(view);
    return LD_SAMPLE_BAD_LOGIT;
}
