#include "mask/constraint.h"

struct ld_compiler {
    struct ld_constraint_limits limits;
    struct ld_cache cache;
    _Atomic uint64_t hits; /* of constraints, which the cache counts among its own */
    _Atomic uint64_t misses;
};

struct ld_constraint_limits ld_constraint_limits_default(void) {
    return (struct ld_constraint_limits){
        .source_size = 16 << 20,
        .compile_work = 50 * 1000 * 1000,
        .step_work = 160 * 1000 * 1000,
        .constraint_memory = 256 << 20,
        .cache_memory = 256 << 20,
    };
}

struct ld_constraint_limits ld_constraint_limits_within(size_t budget, size_t cache_memory) {
    struct ld_constraint_limits limits = ld_constraint_limits_default();
    if (budget / 8 < limits.constraint_memory) {
        limits.constraint_memory = budget / 8;
    }
    if (cache_memory < limits.cache_memory) {
        limits.cache_memory = cache_memory;
    }
    return limits;
}

struct ld_compiler *ld_compiler_new(const struct ld_constraint_limits *limits) {
    struct ld_compiler *compiler = calloc(1, sizeof *compiler);
    if (compiler != NULL) {
        compiler->limits = *limits;
        ld_cache_init(&compiler->cache, limits->cache_memory);
    }
    return compiler;
}

void ld_compiler_free(struct ld_compiler *compiler) {
    if (compiler != NULL) {
        ld_cache_clear(&compiler->cache);
        free(compiler);
    }
}

size_t ld_compiler_memory(const struct ld_compiler *compiler) {
    return atomic_load_explicit(&compiler->cache.size, memory_order_relaxed);
}

struct ld_cache_counts ld_compiler_counts(struct ld_compiler *compiler) {
    pthread_mutex_lock(&compiler->cache.lock);
    struct ld_cache_counts counts = {{atomic_load(&compiler->hits), compiler->cache.hits},
                                     {atomic_load(&compiler->misses), compiler->cache.misses}};
    pthread_mutex_unlock(&compiler->cache.lock);
    return counts;
}

struct ld_machine *ld_constraint_machine(struct ld_constraint *constraint) {
    pthread_mutex_lock(&constraint->lock);
    struct ld_machine *machine = ld_machine_retain(constraint->current);
    pthread_mutex_unlock(&constraint->lock);
    return machine;
}

struct ld_machine *ld_constraint_recompile(const struct ld_constraint *constraint,
                                           const atomic_bool *cancelled, struct ld_error *error) {
    return ld_machine_new(&constraint->source, constraint->index, constraint->limits, cancelled,
                          error);
}

void ld_constraint_adopt(struct ld_constraint *constraint, struct ld_machine *machine) {
    pthread_mutex_lock(&constraint->lock);
    struct ld_machine *former = constraint->current;
    constraint->current = ld_machine_retain(machine);
    pthread_mutex_unlock(&constraint->lock);
    ld_machine_release(former);
}

static void destroy(void *object) {
    struct ld_constraint *constraint = object;
    ld_machine_release(constraint->current);
    ld_entry_release(&constraint->index->entry);
    ld_arena_free(&constraint->text);
    pthread_mutex_destroy(&constraint->lock);
    free(constraint);
}

static size_t idle_size(const void *object) {
    return ld_machine_memory(((const struct ld_constraint *)object)->current);
}

/* Takes over the reference to the index. */
static struct ld_constraint *create(struct ld_compiler *compiler, struct ld_key key,
                                    struct ld_index *index,
                                    const struct ld_constraint_source *source,
                                    const atomic_bool *cancelled, struct ld_error *error) {
    struct ld_constraint *constraint = malloc(sizeof *constraint);
    if (constraint == NULL) {
        ld_entry_release(&index->entry);
        ld_out_of_memory(error);
        return NULL;
    }
    *constraint = (struct ld_constraint){
        .entry = {.key = key, .destroy = destroy, .idle_size = idle_size},
        .index = index,
        .limits = &compiler->limits,
        .source = *source,
        .lock = PTHREAD_MUTEX_INITIALIZER,
    };
    if (ld_source_detach(&constraint->source, &constraint->text) || ld_out_of_memory(error)) {
        constraint->current = ld_constraint_recompile(constraint, cancelled, error);
    }
    if (constraint->current == NULL) {
        destroy(constraint);
        return NULL;
    }
    constraint->entry.size = sizeof *constraint + constraint->text.size;
    constraint->compiled_memory = constraint->entry.size + ld_machine_memory(constraint->current);
    constraint = ld_cache_add(&compiler->cache, &constraint->entry);
    if (constraint == NULL) {
        ld_out_of_memory(error);
    }
    return constraint;
}

/* Replaces a crowded machine now, on the compiling thread, rather than in some sequence's step. */
static struct ld_constraint *refresh(struct ld_constraint *constraint, const atomic_bool *cancelled,
                                     struct ld_error *error) {
    struct ld_machine *machine = ld_constraint_machine(constraint);
    if (ld_machine_is_crowded(machine)) {
        ld_machine_release(machine);
        machine = ld_constraint_recompile(constraint, cancelled, error);
        if (machine == NULL) {
            ld_constraint_release(constraint);
            return NULL;
        }
        ld_constraint_adopt(constraint, machine);
    }
    ld_machine_release(machine);
    return constraint;
}

bool ld_constraint_check_size(const struct ld_constraint_source *source,
                              const struct ld_constraint_limits *limits, struct ld_error *error) {
    size_t size = ld_source_size(source);
    return size <= limits->source_size ||
           LD_FAIL(error, LD_LIMIT_EXCEEDED, "the constraint has %zu bytes; the limit is %zu", size,
                   limits->source_size);
}

struct ld_constraint *ld_compile(struct ld_compiler *compiler, struct ld_vocabulary *vocabulary,
                                 const struct ld_constraint_source *source,
                                 const atomic_bool *cancelled, struct ld_error *error) {
    if (!ld_vocabulary_has_text(vocabulary)) {
        ld_error_set(error, LD_INVALID_ARGUMENT,
                     "the vocabulary is a bare size; constraining text needs its tokens' pieces");
        return NULL;
    }
    if (!ld_constraint_check_size(source, &compiler->limits, error)) {
        return NULL;
    }
    struct ld_key key = ld_key_with_bytes(ld_source_key(source), ld_vocabulary_hash(vocabulary),
                                          LD_VOCABULARY_HASH_SIZE);
    struct ld_constraint *constraint = ld_cache_find(&compiler->cache, key);
    atomic_fetch_add(constraint != NULL ? &compiler->hits : &compiler->misses, 1);
    if (constraint != NULL) {
        return refresh(constraint, cancelled, error);
    }
    struct ld_index *index = ld_index_get(&compiler->cache, vocabulary, cancelled, error);
    return index == NULL ? NULL : create(compiler, key, index, source, cancelled, error);
}

const struct ld_constraint_source *ld_constraint_source(const struct ld_constraint *constraint) {
    return &constraint->source;
}

size_t ld_constraint_memory(const struct ld_constraint *constraint) {
    return constraint->compiled_memory;
}

void ld_constraint_release(struct ld_constraint *constraint) {
    if (constraint != NULL) {
        ld_entry_release(&constraint->entry);
    }
}
