#include "cli/load/transcript.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>

#include "cli/load/random.h"

static uint64_t fold(uint64_t digest, uint64_t value) {
    digest ^= value;
    return ld_load_random(&digest);
}

static uint64_t fold_text(uint64_t digest, logitd_text text) {
    for (size_t i = 0; i < text.size; i++) {
        digest = fold(digest, (uint8_t)text.data[i]);
    }
    return fold(digest, text.size);
}

/* Leaves out the rank, which a sparse row may not give. */
static uint64_t digest_of(const logitd_result *result) {
    uint64_t digest = fold(fold(result->length, result->finish), result->matches);
    for (size_t i = 0; i < result->top_count; i++) {
        digest = fold(digest, (uint64_t)result->top[i].token);
    }
    return fold_text(fold_text(digest, result->piece), result->text);
}

bool ld_transcript_add(struct ld_transcript *transcript, uint32_t row,
                       const logitd_result *result) {
    struct ld_transcript_entry entry = {row, result->logprob, digest_of(result)};
    return LD_ARRAY_PUSH(&transcript->entries, entry) &&
           LD_ARRAY_PUSH(&transcript->tokens, result->token);
}

static void clear(struct ld_transcript *transcript) {
    free(transcript->tokens.items);
    free(transcript->entries.items);
    *transcript = (struct ld_transcript){0};
}

/* Seeds are random, so their low bits choose evenly. The first transcript always stays. */
static bool belongs(const struct ld_archive *archive, const struct ld_transcript *transcript) {
    return archive->transcripts.count == 0 ||
           (transcript->seed & ((UINT64_C(1) << archive->halvings) - 1)) == 0;
}

static bool keep(struct ld_archive *archive, struct ld_transcript *transcript) {
    bool wanted =
        archive->limit > 0 && transcript->tokens.count > 0 && belongs(archive, transcript);
    if (wanted && LD_ARRAY_PUSH(&archive->transcripts, *transcript)) {
        archive->token_count += transcript->tokens.count;
        return true;
    }
    clear(transcript);
    return !wanted;
}

static void halve(struct ld_archive *archive) {
    size_t count = archive->transcripts.count;
    archive->halvings++;
    archive->transcripts.count = archive->token_count = 0;
    for (size_t i = 0; i < count; i++) {
        struct ld_transcript transcript = archive->transcripts.items[i];
        keep(archive, &transcript);
    }
}

bool ld_archive_add(struct ld_archive *archive, struct ld_transcript *transcript) {
    bool added = keep(archive, transcript);
    *transcript = (struct ld_transcript){0};
    while (archive->token_count > archive->limit && archive->transcripts.count > 1 &&
           archive->halvings < 63) {
        halve(archive);
    }
    return added;
}

/* Sparse rows and other releases may each be off by the documented tolerance. */
static bool logprobs_agree(float got, float expected) {
    return got == expected || (isnan(got) && isnan(expected)) ||
           fabsf(got - expected) <= 2 * (1e-5F + 1e-6F * fabsf(expected));
}

static bool compare(const struct ld_transcript *transcript, size_t position,
                    const logitd_result *expected, logitd_error *fault) {
    const struct ld_transcript_entry *entry = &transcript->entries.items[position];
    logitd_token token = transcript->tokens.items[position];
    if (token != expected->token) {
        snprintf(fault->message, sizeof fault->message,
                 "the service gave token %d, and the library gives %d", token, expected->token);
    } else if (!logprobs_agree(entry->logprob, expected->logprob)) {
        snprintf(fault->message, sizeof fault->message,
                 "the service gave logprob %g, and the library gives %g", entry->logprob,
                 expected->logprob);
    } else if (entry->digest != digest_of(expected)) {
        snprintf(fault->message, sizeof fault->message,
                 "the text, the finish or the alternatives differ from the library's");
    } else {
        return true;
    }
    return false;
}

/* Returns how many of the answers are right, up to the first that is not. */
static size_t replay(const struct ld_transcript *transcript, const struct ld_workload *plan,
                     logitd_sampler *sampler, logitd_error *fault) {
    const struct ld_rows *rows = &plan->rows;
    logitd_options options = ld_mix_options(&plan->mix, transcript->seed);
    logitd_sequence *sequence = logitd_open(sampler, plan->vocabulary, &options, fault);
    size_t position = 0;
    for (; sequence != NULL && position < transcript->tokens.count; position++) {
        const void *logits = ld_rows_at(rows, transcript->entries.items[position].row);
        const logitd_result *expected =
            logitd_sample(sequence, logits, rows->format, rows->width, fault);
        if (expected == NULL || !compare(transcript, position, expected, fault)) {
            break;
        }
    }
    logitd_close(sequence);
    return position;
}

void ld_archive_check(const struct ld_archive *archive, const struct ld_workload *plan,
                      struct ld_totals *totals) {
    logitd_error fault;
    logitd_sampler *sampler = logitd_sampler_new(&fault);
    for (size_t i = 0; i < archive->transcripts.count; i++) {
        const struct ld_transcript *transcript = &archive->transcripts.items[i];
        size_t right = sampler == NULL ? 0 : replay(transcript, plan, sampler, &fault);
        totals->checked_tokens += right;
        if (right < transcript->tokens.count) {
            const char *kind = ld_mix_case(&plan->mix, transcript->seed)->text;
            LD_TOTALS_FAULT(totals, wrong_sequences, "case %s, seed %" PRIu64 ", position %zu: %s",
                            ld_quote(ld_bytes_of(kind)).text, transcript->seed, right,
                            fault.message);
        }
    }
    logitd_sampler_free(sampler);
}

void ld_archive_free(struct ld_archive *archive) {
    for (size_t i = 0; i < archive->transcripts.count; i++) {
        clear(&archive->transcripts.items[i]);
    }
    free(archive->transcripts.items);
}
