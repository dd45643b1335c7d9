/* DRY's sequence breakers: strings that no repeat reaches across, however they are tokenised. */
#pragma once

#include "base/arena.h"
#include "base/search.h"
#include "mask/vocabulary/vocabulary.h"
#include "sampling/cpu/sampler.h"

struct ld_breaker_strings {
    const struct ld_bytes *items;
    size_t count;
};

struct ld_breaker_set {
    const struct ld_vocabulary *vocabulary;
    struct ld_search *search; /* for the strings reversed; NULL if there are none */
};

/* Makes a set's search, unless it needs none. With `strings` NULL it takes the usual ones. */
bool ld_breakers_compile(struct ld_search **search, const struct ld_breaker_strings *strings,
                         const struct ld_vocabulary *vocabulary, struct ld_arena *arena,
                         struct ld_error *error);

struct ld_breakers ld_breakers_in(const struct ld_breaker_set *set, struct ld_recent recent);
