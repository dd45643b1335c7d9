/* The public functions for samplers and sequences. */
#include <openssl/sha.h>

#include "library/gpu/commit.h"
#include "library/gpu/planning.h"
#include "library/gpu/submit.h"
#include "library/options.h"

const char *logitd_version(void) {
    return LD_VERSION;
}

static logitd_sequence *new_sequence(logitd_sampler *sampler, logitd_vocabulary *vocabulary,
                                     logitd_catalog *catalog, uint64_t seed,
                                     struct ld_error *error) {
    logitd_sequence *sequence = calloc(1, sampler->backend->sequence_size);
    if (sequence == NULL) {
        ld_out_of_memory(error);
        return NULL;
    }
    *sequence = (logitd_sequence){.sampler = sampler,
                                  .vocabulary = vocabulary,
                                  .catalog = catalog,
                                  .references = 1,
                                  .seed = seed};
    return sequence;
}

static logitd_sequence *adopt(logitd_sequence *sequence) {
    atomic_fetch_add(&sequence->vocabulary->references, 1);
    if (sequence->catalog != NULL) {
        atomic_fetch_add(&sequence->catalog->references, 1);
    }
    LIST_INSERT_HEAD(&sequence->sampler->sequences, sequence, link);
    ld_start_run(sequence);
    return sequence;
}

static void free_sequence(logitd_sequence *sequence) {
    LIST_REMOVE(sequence, link);
    sequence->sampler->backend->close(sequence);
    logitd_vocabulary_free(sequence->vocabulary);
    logitd_catalog_free(sequence->catalog);
    ld_beam_history_free(sequence->beams);
    ld_gpu_sequence_free(&sequence->gpu, sequence->sampler->gpu);
    free(sequence);
}

void ld_handle_release(logitd_sequence *sequence) {
    if (--sequence->references == 0) {
        free_sequence(sequence);
    }
}

void logitd_sampler_free(logitd_sampler *sampler) {
    if (sampler == NULL) {
        return;
    }
    if (sampler->backend->stop != NULL) {
        sampler->backend->stop(sampler);
    }
    for (logitd_pending *pending = LIST_FIRST(&sampler->pending), *next; pending; pending = next) {
        next = LIST_NEXT(pending, link);
        ld_pending_free(pending);
    }
    for (logitd_sequence *each = LIST_FIRST(&sampler->sequences), *next; each; each = next) {
        next = LIST_NEXT(each, link);
        free_sequence(each);
    }
    ld_pending_free(sampler->returned);
    ld_arena_free(&sampler->edit_arena);
    ld_arena_free(&sampler->message_arena);
    ld_gpu_detach(sampler);
    sampler->backend->free(sampler);
}

static bool start(logitd_sequence *sequence, const struct ld_sequence_options *options,
                  struct ld_error *error) {
    if (options->beams != NULL) {
        sequence->beams = ld_beam_history_new(options->beams->settings.width);
    }
    bool started = (options->beams == NULL || sequence->beams != NULL || ld_out_of_memory(error)) &&
                   sequence->sampler->backend->open(sequence, options, error);
    if (!started) {
        ld_beam_history_free(sequence->beams);
    }
    return started;
}

static logitd_sequence *open_sequence(logitd_sampler *sampler, logitd_vocabulary *vocabulary,
                                      const logitd_options *options,
                                      const struct ld_beam_options *beams, logitd_error *error) {
    struct ld_error cause;
    struct ld_arena arena = {0};
    struct ld_sequence_options taken;
    logitd_catalog *catalog;
    logitd_sequence *sequence = NULL;
    if (ld_check_given(sampler, "the sampler", &cause) &&
        ld_check_given(vocabulary, "the vocabulary", &cause) &&
        ld_take_options(options, &taken, &catalog, &arena, &cause)) {
        taken.vocabulary = vocabulary->tokens;
        taken.beams = beams;
        sequence = new_sequence(sampler, vocabulary, catalog, taken.parameters.seed, &cause);
    }
    bool opened = sequence != NULL && start(sequence, &taken, &cause);
    ld_arena_free(&arena);
    if (!opened) {
        free(sequence);
        return ld_report(&cause, error);
    }
    adopt(sequence);
    if (sampler->gpu != NULL && sampler->plans_at_open) {
        ld_gpu_fetch_plan(sequence);
    }
    return sequence;
}

logitd_sequence *logitd_open(logitd_sampler *sampler, logitd_vocabulary *vocabulary,
                             const logitd_options *options, logitd_error *error) {
    return open_sequence(sampler, vocabulary, options, NULL, error);
}

logitd_sequence *logitd_open_beams(logitd_sampler *sampler, logitd_vocabulary *vocabulary,
                                   const logitd_options *options, const logitd_beam_options *beams,
                                   logitd_error *error) {
    struct ld_error cause;
    struct ld_beam_options taken;
    return ld_take_beam_options(beams, &taken, &cause)
               ? open_sequence(sampler, vocabulary, options, &taken, error)
               : ld_report(&cause, error);
}

const logitd_hypothesis *const *logitd_hypotheses(const logitd_sequence *search, size_t *count) {
    *count = search->beams == NULL ? 0 : search->beams->finished.count;
    return *count == 0 ? NULL : search->beams->finished.items;
}

logitd_sequence *logitd_fork_exact(logitd_sequence *sequence, uint64_t seed, logitd_error *error) {
    struct ld_error cause;
    if (!ld_check_given(sequence, "the sequence", &cause)) {
        return ld_report(&cause, error);
    }
    logitd_sequence *copy =
        new_sequence(sequence->sampler, sequence->vocabulary, sequence->catalog, seed, &cause);
    ld_gpu_commit_all(sequence->sampler);
    if (copy == NULL || !sequence->sampler->backend->fork(sequence, copy, &cause)) {
        free(copy);
        return ld_report(&cause, error);
    }
    copy->length = sequence->length;
    ld_gpu_sequence_fork(&copy->gpu, &sequence->gpu);
    return adopt(copy);
}

/* As the Python client does it, so that a program gives the same tokens in either language. */
static bool derive_seed(const logitd_sequence *sequence, uint64_t *seed, struct ld_error *error) {
    uint64_t words[] = {sequence->seed, sequence->derived_seeds + 1};
    uint64_t digest[SHA256_DIGEST_LENGTH / sizeof(uint64_t)] = {0};
    bool hashed = SHA256((const uint8_t *)words, sizeof words, (uint8_t *)digest) != NULL;
    *seed = digest[0];
    return hashed || ld_out_of_memory(error);
}

logitd_sequence *logitd_fork(logitd_sequence *sequence, uint64_t seed, logitd_error *error) {
    if (sequence == NULL || seed != LOGITD_ANY_SEED) {
        return logitd_fork_exact(sequence, seed, error);
    }
    struct ld_error cause;
    if (!derive_seed(sequence, &seed, &cause)) {
        return ld_report(&cause, error);
    }
    logitd_sequence *copy = logitd_fork_exact(sequence, seed, error);
    sequence->derived_seeds += copy != NULL;
    return copy;
}

void logitd_close(logitd_sequence *sequence) {
    if (sequence != NULL) {
        ld_handle_release(sequence);
    }
}

uint64_t logitd_seed(const logitd_sequence *sequence) {
    return sequence->seed;
}

static const logitd_result *edit(logitd_sequence *sequence, struct ld_edit change,
                                 logitd_error *error) {
    struct ld_error cause;
    if (!ld_check_given(sequence, "the sequence", &cause)) {
        return ld_report(&cause, error);
    }
    logitd_sampler *sampler = sequence->sampler;
    ld_gpu_commit_all(sampler);
    ld_arena_free(&sampler->edit_arena);
    sampler->edit = ld_empty_result();
    if (!sampler->backend->edit(sequence, change, &cause)) {
        return ld_report(&cause, error);
    }
    if (change.only_reads) {
        bool is_kept =
            ld_keep_parts(&sampler->edit_arena, &sampler->edit) || ld_out_of_memory(&cause);
        return is_kept ? &sampler->edit : ld_report(&cause, error);
    }
    size_t appended = change.tokens == NULL ? 0 : change.tokens->count;
    sequence->length = (uint32_t)sampler->edit.length;
    ld_gpu_sequence_set_mask(&sequence->gpu, false, NULL);
    if (appended > 0) {
        ld_gpu_sequence_bypass(&sequence->gpu, sequence->length - (uint32_t)appended);
    }
    ld_start_run(sequence);
    return &sampler->edit;
}

const logitd_result *logitd_restore(logitd_sequence *sequence, logitd_tokens tokens,
                                    logitd_text checkpoints, logitd_error *error) {
    struct ld_error cause;
    struct ld_token_list taken;
    struct ld_edit change = {.tokens = &taken};
    if (!ld_take_tokens(tokens, "tokens", &taken, &cause) ||
        !ld_take_text(checkpoints, "checkpoints", &change.checkpoint, &cause)) {
        return ld_report(&cause, error);
    }
    return edit(sequence, change, error);
}

const logitd_result *logitd_output(logitd_sequence *sequence, logitd_error *error) {
    return edit(sequence, (struct ld_edit){.only_reads = true}, error);
}

const logitd_result *logitd_append(logitd_sequence *sequence, logitd_tokens tokens,
                                   logitd_error *error) {
    return logitd_restore(sequence, tokens, (logitd_text){NULL, 0}, error);
}

const logitd_result *logitd_rewind(logitd_sequence *sequence, size_t count, logitd_error *error) {
    if (count > UINT32_MAX) {
        struct ld_error cause;
        ld_error_set(&cause, LD_INVALID_ARGUMENT, "cannot rewind %zu tokens: the output has fewer",
                     count);
        return ld_report(&cause, error);
    }
    return edit(sequence, (struct ld_edit){.rewind_count = (uint32_t)count}, error);
}

const logitd_message *logitd_get_message(logitd_sequence *sequence, logitd_error *error) {
    struct ld_error cause;
    return ld_check_given(sequence, "the sequence", &cause) &&
                   sequence->sampler->backend->message(sequence, &cause)
               ? &sequence->sampler->message
               : ld_report(&cause, error);
}

void logitd_prepare(logitd_sequence *sequence) {
    if (sequence != NULL && sequence->sampler->backend->prepare != NULL) {
        sequence->sampler->backend->prepare(sequence);
    }
}
