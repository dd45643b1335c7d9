#include "library/vocabulary.h"

#include <stdlib.h>

#include "library/arguments.h"

static bool check_size(size_t size, struct ld_error *error) {
    return size <= LD_MAX_VOCABULARY_SIZE ||
           LD_FAIL(error, LD_LIMIT_EXCEEDED, "the vocabulary has %zu tokens; the limit is %u", size,
                   LD_MAX_VOCABULARY_SIZE);
}

static bool take_options(const logitd_vocabulary_options *given,
                         struct ld_vocabulary_options *taken, struct ld_error *error) {
    logitd_vocabulary_options options = logitd_vocabulary_options_default();
    if (!ld_take_struct(given, &options, "logitd_vocabulary_options", error)) {
        return false;
    }
    if (options.first_space > LOGITD_FIRST_SPACE_DROPPED) {
        return LD_FAIL(error, LD_INVALID_ARGUMENT,
                       "first_space is %zu; it must be a logitd_first_space", options.first_space);
    }
    *taken = (struct ld_vocabulary_options){
        .size = (uint32_t)options.size, .first_space = (enum ld_first_space)options.first_space};
    return check_size(options.size, error) &&
           ld_take_tokens(options.end_tokens, "end_tokens", &taken->end_tokens, error) &&
           ld_take_tokens(options.special_tokens, "special_tokens", &taken->special_tokens, error);
}

/* Takes over `tokens`, or reports why there are none. */
static logitd_vocabulary *wrap(struct ld_vocabulary *tokens, struct ld_error *cause,
                               logitd_error *error) {
    if (tokens == NULL) {
        return ld_report(cause, error);
    }
    struct ld_constraint_limits limits = ld_constraint_limits_default();
    struct ld_compiler *compiler = ld_compiler_new(&limits);
    logitd_vocabulary *vocabulary = compiler == NULL ? NULL : malloc(sizeof *vocabulary);
    if (vocabulary == NULL) {
        ld_compiler_free(compiler);
        ld_vocabulary_release(tokens);
        ld_out_of_memory(cause);
        return ld_report(cause, error);
    }
    *vocabulary = (logitd_vocabulary){.references = 1,
                                      .size = ld_vocabulary_size(tokens),
                                      .tokens = tokens,
                                      .compiler = compiler};
    memcpy(vocabulary->hash, ld_vocabulary_hash(tokens), sizeof vocabulary->hash);
    return vocabulary;
}

logitd_vocabulary *logitd_vocabulary_from_file(const char *path,
                                               const logitd_vocabulary_options *options,
                                               logitd_error *error) {
    struct ld_error cause;
    struct ld_vocabulary_options taken;
    if (!ld_check_given(path, "the path", &cause) || !take_options(options, &taken, &cause)) {
        return ld_report(&cause, error);
    }
    return wrap(ld_vocabulary_load(path, &taken, &cause), &cause, error);
}

logitd_vocabulary *logitd_vocabulary_from_pieces(logitd_texts pieces,
                                                 const logitd_vocabulary_options *options,
                                                 logitd_error *error) {
    struct ld_error cause;
    struct ld_vocabulary_options taken;
    struct ld_arena arena = {0};
    const struct ld_bytes *items;
    struct ld_vocabulary *tokens = NULL;
    if (check_size(pieces.count, &cause) && take_options(options, &taken, &cause) &&
        ld_take_texts(pieces, "pieces", &items, &arena, &cause)) {
        tokens = ld_vocabulary_from_pieces(items, pieces.count, &taken, &cause);
    }
    ld_arena_free(&arena);
    return wrap(tokens, &cause, error);
}

logitd_vocabulary *logitd_vocabulary_of_size(size_t size, const logitd_vocabulary_options *options,
                                             logitd_error *error) {
    struct ld_error cause;
    struct ld_vocabulary_options taken;
    if (!check_size(size, &cause) || !take_options(options, &taken, &cause)) {
        return ld_report(&cause, error);
    }
    if (taken.size != 0 && taken.size != size) {
        ld_error_set(&cause, LD_INVALID_ARGUMENT,
                     "the size is %zu, and that in the options %u; leave the second 0", size,
                     taken.size);
        return ld_report(&cause, error);
    }
    taken.size = (uint32_t)size;
    return wrap(ld_vocabulary_bare(&taken, &cause), &cause, error);
}

size_t logitd_vocabulary_size(const logitd_vocabulary *vocabulary) {
    return vocabulary->size;
}

void logitd_vocabulary_free(logitd_vocabulary *vocabulary) {
    if (vocabulary != NULL && atomic_fetch_sub(&vocabulary->references, 1) == 1) {
        ld_compiler_free(vocabulary->compiler);
        ld_vocabulary_release(vocabulary->tokens);
        free(vocabulary);
    }
}
