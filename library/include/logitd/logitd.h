/* logitd turns rows of logits into tokens, under sampling options and constraints.
 *
 * Errors. A call that takes a `logitd_error` (which may be NULL) fails by returning NULL or false,
 * and has then changed nothing. A row of a batch fails alone, in its result.
 *
 * Ownership. Arguments are copied or used during the call, except for logits that a step borrows.
 * Results belong to the sampler. Every function that frees or closes takes NULL too.
 *
 * Threads. Any threads may share a vocabulary. A sampler, with its sequences and steps, is used by
 * one thread at a time; logitd_prepare is the one exception.
 *
 * Growth. A struct that starts with `struct_size` is made by the function below it. Later
 * releases add values to enums, and fields to the end of those structs and of results, hypotheses
 * and statistics, which only the library makes. Every other struct stays as it is. */
#ifndef LOGITD_LOGITD_H
#define LOGITD_LOGITD_H

#include <logitd/options.h>

#ifdef __cplusplus
extern "C" {
#endif

/* As MAJOR.MINOR.PATCH. */
const char *logitd_version(void);

/* ---- Vocabularies ---- */

/* A model's tokens, and the cache of the constraints that have been compiled for them. */
typedef struct logitd_vocabulary logitd_vocabulary;

/* What the tokenizer's decoder does with a space at the start of a text. Where it is dropped, a
 * constrained sequence's first token may have one, which is in its piece and not in its text. */
typedef enum logitd_first_space {
    LOGITD_FIRST_SPACE_AS_IN_FILE, /* and kept where there is no file */
    LOGITD_FIRST_SPACE_KEPT,
    LOGITD_FIRST_SPACE_DROPPED
} logitd_first_space;

typedef struct logitd_vocabulary_options {
    size_t struct_size;
    logitd_tokens end_tokens;     /* if there are any, they replace those that the files name */
    logitd_tokens special_tokens; /* add nothing to the text */
    size_t size;                  /* the model's output width, if it exceeds the tokenizer's */
    size_t first_space;           /* a logitd_first_space */
} logitd_vocabulary_options;

static inline logitd_vocabulary_options logitd_vocabulary_options_default(void) {
    logitd_vocabulary_options options;
    memset(&options, 0, sizeof options);
    options.struct_size = sizeof options;
    return options;
}

/* In these three, `options` may be NULL. */

/* A model's folder, a tokenizer.json, a tiktoken file or a SentencePiece model. */
logitd_vocabulary *logitd_vocabulary_from_file(const char *path,
                                               const logitd_vocabulary_options *options,
                                               logitd_error *error);
/* The exact bytes of tokens 0, 1, 2 and so on. */
logitd_vocabulary *logitd_vocabulary_from_pieces(logitd_texts pieces,
                                                 const logitd_vocabulary_options *options,
                                                 logitd_error *error);
/* Tokens without text, as audio and image models have. */
logitd_vocabulary *logitd_vocabulary_of_size(size_t size, const logitd_vocabulary_options *options,
                                             logitd_error *error);

/* The least width of a row. */
size_t logitd_vocabulary_size(const logitd_vocabulary *vocabulary);
/* Sequences that use it keep it alive. */
void logitd_vocabulary_free(logitd_vocabulary *vocabulary);

/* ---- Catalogs ---- */

/* Items, each an id and a tuple of tokens. Any threads may share one. */
typedef struct logitd_catalog logitd_catalog;

typedef struct logitd_catalog_items {
    size_t struct_size;
    const logitd_tokens *tuples;
    size_t count;
    /* One for each tuple, in one of these two. With neither, the items are numbered from 0. */
    const int64_t *ids;
    const logitd_text *string_ids;
    /* What is added to a tuple's first token, to its second, and so on. */
    const int32_t *offsets;
    size_t offset_count; /* 0, or the length of the longest tuple */
} logitd_catalog_items;

static inline logitd_catalog_items logitd_catalog_items_of(const logitd_tokens *tuples,
                                                           size_t count) {
    logitd_catalog_items items;
    memset(&items, 0, sizeof items);
    items.struct_size = sizeof items;
    items.tuples = tuples;
    items.count = count;
    return items;
}

logitd_catalog *logitd_catalog_new(const logitd_catalog_items *items, logitd_error *error);
/* One that `logitd catalog build` made. */
logitd_catalog *logitd_catalog_from_file(const char *path, logitd_error *error);
/* The short form of logitd_catalog_new, for integer ids. `ids` may be NULL. */
logitd_catalog *logitd_catalog_from_items(const logitd_tokens *tuples, const int64_t *ids,
                                          size_t count, logitd_error *error);
/* NAME.catalog in a service's folder, in the version that it has at each open. For clients only. */
logitd_catalog *logitd_catalog_named(const char *name, logitd_error *error);
/* Sequences that use it keep it alive. */
void logitd_catalog_free(logitd_catalog *catalog);

/* ---- Results ---- */

/* Any value but the first means that the sequence has finished. */
typedef enum logitd_finish {
    LOGITD_FINISH_NONE,
    LOGITD_FINISH_STOP,
    LOGITD_FINISH_LENGTH,
    LOGITD_FINISH_BUDGET /* a match, which `must_finish` may have cut short */
} logitd_finish;

typedef struct logitd_alternative {
    logitd_token token;
    float logprob;
    logitd_text piece;
} logitd_alternative;

/* A stretch of a result's text, which may be empty. */
typedef struct logitd_span {
    logitd_text part; /* the names of the parts that it lies in, outermost first, joined by "/" */
    logitd_text text;
} logitd_span;

/* A named part of an output. */
typedef struct logitd_part {
    logitd_text path; /* the names of the parts that it lies in and its own, joined by "/" */
    logitd_text text; /* with that of the parts inside it; no NUL follows it */
    bool is_complete; /* it has ended, as opposed to being under way or cut short */
} logitd_part;

typedef struct logitd_result {
    const logitd_error *error; /* if set, the sequence is unchanged and the rest is empty */

    size_t length; /* of the output in tokens, with this one even if it is uncommitted */
    logitd_finish finish;
    bool matches;       /* the text is a whole match of the constraint; true without one */
    logitd_text text;   /* what is new and safe to show: whole characters, and no stop string */
    logitd_items items; /* ascending, if it has finished on a catalog's tuple */

    /* From a row. */
    logitd_token token;
    logitd_text piece; /* the token's own bytes */
    float logprob;
    uint32_t rank;                 /* 1 plus the number of likelier tokens, or 0 if unknown */
    const logitd_alternative *top; /* likeliest first */
    size_t top_count;

    /* From a mask: the bytes with which every match goes on. */
    logitd_text forced_text;
    logitd_tokens allowed; /* from logitd_allowed_tokens */

    /* From a step of a beam search, which has no token of its own: the beams that run on, and those
     * that have just finished among the best. Each list has the likeliest first. */
    const struct logitd_result *const *running;
    size_t running_count; /* rows that the next step takes; with 0, the search has finished */
    const struct logitd_result *const *finished;
    size_t finished_count;
    /* Of each of those. */
    size_t parent; /* its row among the search's rows in this step */
    double score;  /* the sum of its logprobs; once finished, with the length penalty */

    /* From a row, where the options ask for them. */
    float entropy;
    const float *token_logprobs; /* one for each of `logprob_token_ids` */
    logitd_tokens kept;          /* ascending; of more than `max_kept`, the likeliest */
    size_t kept_count;           /* with those that are not listed */
    logitd_text checkpoint;      /* under mirostat, for logitd_restore */

    logitd_texts item_strings; /* in place of `items`, where the catalog's ids are strings */

    /* With `text`, if the constraint has named parts. The first span goes on in the part that was
     * open, and before each other one exactly one part opens or closes. */
    const logitd_span *spans;
    size_t span_count;
    /* From logitd_output: in the order in which they open. */
    const logitd_part *parts;
    size_t part_count;
} logitd_result;

/* A finished beam, whole. */
typedef struct logitd_hypothesis {
    logitd_tokens tokens;
    logitd_text text;
    double score;
    logitd_finish finish;
    bool matches;
    logitd_items items;
    logitd_texts item_strings;
} logitd_hypothesis;

/* One for each row, in order. They last until the sampler next returns a `logitd_results`. */
typedef const logitd_result *const *logitd_results;

/* ---- Samplers and sequences ---- */

/* Where sequences live: in this process, or in a service (see <logitd/client.h>). */
typedef struct logitd_sampler logitd_sampler;
/* One generation. */
typedef struct logitd_sequence logitd_sequence;

/* Samples in the calling thread. */
logitd_sampler *logitd_sampler_new(logitd_error *error);
/* Also frees its sequences, steps and results. */
void logitd_sampler_free(logitd_sampler *sampler);

/* `options` may be NULL. */
logitd_sequence *logitd_open(logitd_sampler *sampler, logitd_vocabulary *vocabulary,
                             const logitd_options *options, logitd_error *error);
/* A beam search is a sequence that takes one row for each running beam, one at first, and gives one
 * result for them all. Each step must be collected before the next. It cannot be forked, appended
 * to, rewound or asked for a mask. */
logitd_sequence *logitd_open_beams(logitd_sampler *sampler, logitd_vocabulary *vocabulary,
                                   const logitd_options *options, const logitd_beam_options *beams,
                                   logitd_error *error);
/* The best finished beams so far, best first. They last until the search's next step or close. */
const logitd_hypothesis *const *logitd_hypotheses(const logitd_sequence *search, size_t *count);
/* A copy with another seed. LOGITD_ANY_SEED derives one from the original's. */
logitd_sequence *logitd_fork(logitd_sequence *sequence, uint64_t seed, logitd_error *error);
/* The same, but every value is a seed. */
logitd_sequence *logitd_fork_exact(logitd_sequence *sequence, uint64_t seed, logitd_error *error);
/* Steps that were submitted for it are still answered. */
void logitd_close(logitd_sequence *sequence);

uint64_t logitd_seed(const logitd_sequence *sequence);

/* The results of these three last until one of them is next called on the same sampler. */

/* Commits tokens that were chosen elsewhere: all of them or none. */
const logitd_result *logitd_append(logitd_sequence *sequence, logitd_tokens tokens,
                                   logitd_error *error);
/* The same for tokens that were drawn under mirostat, with their results' checkpoints end to end.
 * The last is enough to go on; a rewind needs the one at its target. */
const logitd_result *logitd_restore(logitd_sequence *sequence, logitd_tokens tokens,
                                    logitd_text checkpoints, logitd_error *error);
/* Drops the last `count` tokens, with their text and any finish. */
const logitd_result *logitd_rewind(logitd_sequence *sequence, size_t count, logitd_error *error);
/* All of the text that has been shown, with its spans and parts. It lasts as an append's result
 * does. */
const logitd_result *logitd_output(logitd_sequence *sequence, logitd_error *error);

typedef struct logitd_tool_call {
    logitd_text name;
    logitd_text arguments; /* as JSON, whatever the style in which the model wrote them */
} logitd_tool_call;

typedef struct logitd_message {
    logitd_text reasoning;
    logitd_text content;
    const logitd_tool_call *tool_calls; /* those that the model has finished */
    size_t tool_call_count;
} logitd_message;

/* The output so far as a chat message. It lasts until the next such call on the same sampler. */
const logitd_message *logitd_get_message(logitd_sequence *sequence, logitd_error *error);

/* Computes the next mask now, so that the next step need not. Any thread may do this, say while the
 * model runs, as long as no other call uses this sequence. A service does it by itself. */
void logitd_prepare(logitd_sequence *sequence);

/* For an engine that keeps its own sampler. Sets the `stride` words at `bits + i * stride` to the
 * tokens that sequence i allows next: token t is bit t % 32 of word t / 32. */
logitd_results logitd_masks(logitd_sampler *sampler, logitd_sequence *const *sequences,
                            size_t count, uint32_t *bits, size_t stride, logitd_error *error);
/* The same as ascending ids in each result, which is smaller where few are allowed. */
logitd_results logitd_allowed_tokens(logitd_sampler *sampler, logitd_sequence *const *sequences,
                                     size_t count, logitd_error *error);

/* ---- Steps ---- */

typedef enum logitd_format {
    LOGITD_F32,
    LOGITD_F16,
    LOGITD_BF16
} logitd_format;

/* A row of logits for each of some sequences. One that is listed again takes its next row. */
typedef struct logitd_batch {
    size_t struct_size;
    logitd_sequence *const *sequences;
    size_t count;

    const void *logits;
    logitd_format format;
    size_t width;  /* values in a row; those past the vocabulary are ignored */
    size_t stride; /* values from one row to the next; 0 means `width` */

    /* The rest are NULL, or have an entry for each sequence. */

    /* True reports the draw, and leaves the sequence as it was. */
    const bool *uncommitted;
    /* The token that the logits take to be the sequence's last, or LOGITD_NO_TOKEN. If it is not,
     * the row is LOGITD_STALE. */
    const logitd_token *assumed_tokens;
    /* Drafts to verify. A sequence then has one more row for each token of its draft. It gets the
     * accepted tokens and one more; the rows after those are LOGITD_STALE. */
    const logitd_tokens *drafts;
    /* Tokens to score. Unless its list is empty, a sequence has one row for each, and takes it as
     * logitd_append would, in place of a drawn one. Logprobs come if its options ask for them. */
    const logitd_tokens *given_tokens;
} logitd_batch;

static inline logitd_batch logitd_batch_of(logitd_sequence *const *sequences, size_t count,
                                           const void *logits, logitd_format format, size_t width) {
    logitd_batch batch;
    memset(&batch, 0, sizeof batch);
    batch.struct_size = sizeof batch;
    batch.sequences = sequences;
    batch.count = count;
    batch.logits = logits;
    batch.format = format;
    batch.width = width;
    return batch;
}

/* Draws a token for each row. */
logitd_results logitd_step(logitd_sampler *sampler, const logitd_batch *batch, logitd_error *error);

/* The same for one sequence, whose failure is the call's. It lasts as `logitd_results` do. */
const logitd_result *logitd_sample(logitd_sequence *sequence, const void *logits,
                                   logitd_format format, size_t width, logitd_error *error);

/* A step in two halves, so that several can be in flight to a service. */
typedef struct logitd_pending logitd_pending;

/* The logits may be overwritten once this returns, unless they lie in a logitd_buffer_new. */
logitd_pending *logitd_submit(logitd_sampler *sampler, const logitd_batch *batch,
                              logitd_error *error);
/* Saves a client's copy of the logits, which must then stay unchanged until the step is ready. */
logitd_pending *logitd_submit_borrowed(logitd_sampler *sampler, const logitd_batch *batch,
                                       logitd_error *error);
/* Waits for up to `seconds`, which may be 0. True once logitd_wait would return at once. */
bool logitd_ready(logitd_pending *pending, double seconds);
/* Waits for the results, and frees `pending`. Steps may be waited for in any order. */
logitd_results logitd_wait(logitd_pending *pending);

#ifdef __cplusplus
}
#endif

#endif
