/* What goes into the draw of one token, and what comes out, in every back end.
 * docs/reference/sampling.md states the rules.
 *
 * A draw reads a sequence's state and never changes it: the caller commits the token, or not. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "sampling/history.h"
#include "sampling/parameters.h"

#define LD_MAX_WIDTH (1u << 21)
/* Every back end reads a row in blocks of this many logits. */
#define LD_BLOCK 256
#define LD_NO_TOKEN UINT32_MAX

enum ld_format {
    LD_F32,
    LD_F16,
    LD_BF16,
};

static inline size_t ld_format_size(enum ld_format format) {
    return format == LD_F32 ? 4 : 2;
}

/* Little-endian logits at any address. They are only read, and never past `width`. */
struct ld_row {
    const void *logits;
    enum ld_format format;
    uint32_t width;
    /* Unless NULL, the row lies in pieces: this has the address of each LD_BLOCK logits in turn,
     * and `logits` is not used. */
    const void *const *blocks;
};

/* A set of tokens below the row's width, in one of three forms: `bits`, where token t is bit
 * t % 32 of word t / 32 and bits past the width are clear; ascending `ids`; or, when both are NULL,
 * every token. The form changes no bit of a result. */
struct ld_allowed {
    const uint32_t *bits;
    const uint32_t *ids;
    uint32_t id_count;
};

/* The last tokens of the prompt and output, oldest first. */
struct ld_recent {
    const uint32_t *tokens;
    uint32_t count;
};

static inline struct ld_recent ld_recent_last(struct ld_recent recent, uint32_t most) {
    if (recent.count > most) {
        recent.tokens += recent.count - most;
        recent.count = most;
    }
    return recent;
}

/* Where DRY's repeats stop. With `holds_one` NULL there are no breakers. */
struct ld_breakers {
    bool (*holds_one)(const void *context, uint32_t token);
    const void *context;
    uint32_t tokens_since; /* the last of them */
};

struct ld_draw {
    struct ld_row row;
    const struct ld_parameters *parameters; /* accepted by ld_parameters_check for this width */
    const struct ld_history *history;       /* NULL unless the parameters use one */
    struct ld_recent recent;                /* the output, and the prompt within the lookback */
    struct ld_breakers breakers;
    double mirostat_mu;
    struct ld_allowed allowed;
    /* Bits of the ids that are tokens and not padding, or NULL when all are. Padding counts in the
     * raw normaliser, but is neither listed nor ranked. `allowed` holds none of it. */
    const uint32_t *real_tokens;
    /* Unless NULL, the token to report in place of the one drawn. Its logprob may be -inf. */
    const uint32_t *given_token;
    uint32_t position; /* output tokens before this one */
    uint32_t index;    /* 0, unless this is a further draw at the same position */
};

struct ld_logprob {
    uint32_t token;
    float logprob;
};

struct ld_sample {
    uint32_t token;
    float logprob; /* with `rank`, set only when the parameters ask for logprobs */
    uint32_t rank;
    const struct ld_logprob *top; /* likeliest first; the sampler's until its next draw */
    uint32_t top_count;
    double mirostat_mu; /* for the next draw */

    /* Details, where they are asked for. The lists too are the sampler's. */
    float entropy;
    const float *token_logprobs; /* one for each of the parameters' `logprob_tokens` */
    const uint32_t *kept;        /* ascending */
    uint32_t kept_count;
    uint32_t kept_total; /* with those that are not listed */
};

enum ld_sample_status {
    LD_SAMPLE_OK,
    LD_SAMPLE_BAD_WIDTH,       /* 0, or more than the sampler has reserved */
    LD_SAMPLE_BAD_LOGIT,       /* NaN or +inf where it counts; `token` is the lowest such id */
    LD_SAMPLE_NOTHING_ALLOWED, /* the allowed set is empty, or -inf throughout */
    LD_SAMPLE_NOT_DRAWN,       /* a GPU had no plan for the row */
};
