#include "sampling/cpu/listed.h"

#include "sampling/cpu/adjust.h"
#include "sampling/cpu/members.h"

/* Padded, since whole blocks are read where they lie. */
struct ld_view ld_short_view(const struct ld_sampler *sampler, float *logits, uint32_t count,
                             float *peaks) {
    struct ld_row row = {logits, LD_F32, ld_blocks_for(count > 0 ? count : 1) * LD_BLOCK, NULL};
    for (uint32_t place = count; place < row.width; place++) {
        logits[place] = -INFINITY;
    }
    return ld_view_of(sampler->kernels, row, NULL, peaks);
}

static struct ld_view copy_listed(const struct ld_listed *listed, struct ld_view whole,
                                  float *logits, float *peaks) {
    for (uint32_t place = 0; place < listed->count; place++) {
        logits[place] = ld_view_logit(&whole, listed->tokens[place]);
    }
    return ld_short_view(listed->sampler, logits, listed->count, peaks);
}

static void drop_banned(struct ld_listed *listed) {
    uint32_t *bits = listed->sampler->listed_bits;
    size_t size = (listed->draw->row.width + 31) / 32 * sizeof *bits;
    for (uint32_t place = 0; place < listed->count; place++) {
        if (ld_bit(listed->allowed, listed->tokens[place])) {
            continue;
        }
        if (listed->known != bits) {
            listed->known = memcpy(bits, listed->known, size);
        }
        ld_clear_bit(bits, listed->tokens[place]);
        listed->known_count--;
    }
}

struct ld_listed ld_listed_find(struct ld_sampler *sampler, const struct ld_draw *draw,
                                struct ld_listing listing) {
    struct ld_listed listed = {
        .sampler = sampler,
        .draw = draw,
        .listing = listing,
        .allowed = ld_allowed_bits(sampler, draw),
        .tokens = sampler->listed_tokens,
        .count = ld_list_members(listing.listed, draw->row.width, sampler->listed_tokens)};
    listed.known = listing.listed;
    listed.known_count = listed.count;
    if (listed.allowed != NULL) {
        drop_banned(&listed);
    }
    struct ld_view whole = ld_view_of(sampler->kernels, draw->row, listed.known, sampler->peaks);
    if (ld_adjusts(draw)) {
        ld_adjust(&whole, &sampler->patches, draw);
    }
    listed.adjusted = copy_listed(&listed, whole, sampler->listed_logits, sampler->real_peaks);
    ld_view_scan(&listed.adjusted);
    return listed;
}

struct ld_view ld_listed_raw(const struct ld_listed *listed, const uint32_t *within) {
    return copy_listed(listed, (struct ld_view){.row = listed->draw->row, .allowed = within},
                       listed->sampler->kept_logits, listed->sampler->kept_peaks);
}

/* Writes the logits of the patches, but not their bits. */
static void scatter(const struct ld_listed *listed, struct ld_view *whole) {
    const float *logits = listed->adjusted.row.logits;
    float *by_token = listed->sampler->patches.logits;
    for (uint32_t place = 0; place < listed->count; place++) {
        uint32_t token = listed->tokens[place];
        float *peak = &whole->peaks[token / LD_BLOCK];
        by_token[token] = logits[place];
        *peak = logits[place] > *peak ? logits[place] : *peak;
    }
    whole->peak = listed->adjusted.peak;
}

void ld_listed_lay_over(const struct ld_listed *listed, struct ld_view *whole) {
    scatter(listed, whole);
    for (uint32_t place = 0; place < listed->count; place++) {
        ld_set_bit(whole->patches->bits, listed->tokens[place]);
    }
}

struct ld_view ld_listed_by_token(const struct ld_listed *listed) {
    struct ld_sampler *sampler = listed->sampler;
    struct ld_row row = {sampler->patches.logits, LD_F32, listed->draw->row.width, NULL};
    struct ld_view view = ld_view_of(sampler->kernels, row, listed->known, sampler->raw_peaks);
    for (uint32_t block = 0; block < view.block_count; block++) {
        view.peaks[block] = -INFINITY;
    }
    scatter(listed, &view);
    return view;
}
