/* The back end that draws on a CPU. It has every sampler. */
#pragma once

#include "sampling/cpu/kernels/kernels.h"
#include "sampling/cpu/simd.h"
#include "sampling/draw.h"

/* Scratch memory and a kernel set. One thread uses it at a time. */
struct ld_sampler;

/* `simd` must be supported. Returns NULL when memory runs out. */
struct ld_sampler *ld_sampler_new(enum ld_simd simd);
void ld_sampler_free(struct ld_sampler *sampler);

/* Makes room for rows up to `width`, which costs nothing when there is room already. Returns false
 * when memory runs out or `width` exceeds LD_MAX_WIDTH. */
bool ld_sampler_reserve(struct ld_sampler *sampler, uint32_t width);

/* Allocates nothing. */
enum ld_sample_status ld_sampler_draw(struct ld_sampler *sampler, const struct ld_draw *draw,
                                      struct ld_sample *sample);
