/* Compiles constraints, and keeps them and their masks for reuse within a memory budget. Any
 * thread may call it. */
#pragma once

#include <stdatomic.h>

#include "mask/source.h"
#include "mask/vocabulary/vocabulary.h"

struct ld_constraint_limits {
    size_t source_size;       /* bytes of all of a constraint's text */
    uint64_t compile_work;    /* in a meter's units */
    uint64_t step_work;       /* for one mask or one token */
    size_t constraint_memory; /* for one constraint, with the states that it has built */
    size_t cache_memory;      /* for what is kept only in case it is wanted again */
};

struct ld_constraint_limits ld_constraint_limits_default(void);
/* The same for a process with that budget of bytes, of which the cache gets `cache_memory`. */
struct ld_constraint_limits ld_constraint_limits_within(size_t budget, size_t cache_memory);

bool ld_constraint_check_size(const struct ld_constraint_source *source,
                              const struct ld_constraint_limits *limits, struct ld_error *error);

struct ld_compiler;
struct ld_constraint;

/* Returns NULL when memory runs out. */
struct ld_compiler *ld_compiler_new(const struct ld_constraint_limits *limits);
/* Every constraint and matcher must have been released. */
void ld_compiler_free(struct ld_compiler *compiler);

/* The bytes that count against `cache_memory`. */
size_t ld_compiler_memory(const struct ld_compiler *compiler);

/* Lookups so far: first of compiled constraints, then of anything in the cache. Most of those are
 * for the parts that new masks are built from. */
struct ld_cache_counts {
    uint64_t hits[2];
    uint64_t misses[2];
};

struct ld_cache_counts ld_compiler_counts(struct ld_compiler *compiler);

/* Returns one reference, or NULL with LD_INVALID_ARGUMENT, LD_UNSUPPORTED, LD_LIMIT_EXCEEDED,
 * LD_EXHAUSTED, or LD_CANCELLED soon after `*cancelled` (which may be NULL) is set. The first
 * constraint for a vocabulary also indexes it. */
struct ld_constraint *ld_compile(struct ld_compiler *compiler, struct ld_vocabulary *vocabulary,
                                 const struct ld_constraint_source *source,
                                 const atomic_bool *cancelled, struct ld_error *error);

const struct ld_constraint_source *ld_constraint_source(const struct ld_constraint *constraint);

/* The bytes that it took when it was compiled. What matchers add later is theirs. */
size_t ld_constraint_memory(const struct ld_constraint *constraint);

/* Takes NULL too. */
void ld_constraint_release(struct ld_constraint *constraint);
