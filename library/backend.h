/* What lies behind the public handles.
 *
 * The public functions check arguments, number the rows and own the results. A backend does the
 * work, in this process or through a service, so the two cannot differ in anything else. */
#pragma once

#include <sys/queue.h>

#include "library/arguments.h"
#include "library/beams.h"
#include "library/catalog.h"
#include "library/gpu/state.h"
#include "library/vocabulary.h"
#include "sequence/sequence.h"

/* The first member of a backend's own struct. All zeros but `backend` is a new one. */
struct logitd_sampler {
    const struct ld_backend *backend;
    LIST_HEAD(, logitd_sequence) sequences;
    LIST_HEAD(, logitd_pending) pending;
    logitd_pending *returned; /* holds the last `logitd_results` */
    logitd_result edit;       /* that of the last append or rewind */
    struct ld_arena edit_arena;
    logitd_message message; /* the last that was asked for */
    struct ld_arena message_arena;
    struct ld_gpu *gpu; /* NULL until one is attached */

    /* A backend may set these. */
    uint32_t top_n;     /* the logits that a sparse row lists, or 0 */
    bool plans_at_open; /* asking for a plan is a wait that an open can take, and a step should not
                         */
};

/* The first member of a backend's own struct.
 *
 * Rows may be submitted ahead of their answers, each one position on from the last: a run. When one
 * fails, the rest of its run is stale. A new run starts only once the caller has collected such a
 * failure, since until then its logits are for later positions, however early the answer came. */
struct logitd_sequence {
    logitd_sampler *sampler;
    logitd_vocabulary *vocabulary; /* a reference */
    logitd_catalog *catalog;       /* another, or NULL */
    size_t references;             /* the caller's, and one for each row not yet collected */
    uint64_t seed;
    uint64_t derived_seeds;
    uint32_t length; /* of the output, as of the last answer */
    uint32_t next_position;
    uint64_t run;
    struct ld_beam_history *beams; /* NULL unless it is a beam search */
    struct ld_gpu_sequence gpu;
    LIST_ENTRY(logitd_sequence) link;
};

struct ld_pending_row {
    logitd_pending *pending;
    logitd_sequence *sequence;
    const uint8_t *logits; /* NULL if a GPU has drawn the row */
    /* Unless NULL, what a GPU made of it: its draw, or beside its logits perhaps a sparse row. */
    const struct ld_row_outcome *outcome;
    uint32_t height; /* rows of logits: 1, or a search's running beams */
    uint64_t run;
    uint32_t position;
    uint32_t assumed_token; /* or LD_NO_TOKEN */
    uint32_t given_token;   /* or LD_NO_TOKEN */
    bool uncommitted;
    bool is_on_device; /* `logits` is only room for them, until ld_row_fetch_logits */
    bool answered;
    logitd_result result;
};

/* The rows of a step, or of a call for masks. */
struct logitd_pending {
    logitd_sampler *sampler;
    struct ld_arena arena; /* holds the rows and all that their results point at */
    struct ld_pending_row *rows;
    const logitd_result **results;
    size_t count;
    size_t unanswered;
    enum ld_format format;
    uint32_t width;
    uint32_t stride;
    double deadline; /* for a backend that has a timeout */
    bool borrowed;   /* the logits stay as they are until the rows are answered */
    LIST_ENTRY(logitd_pending) link;

    /* Of a step whose logits are on a GPU. */
    struct ld_cuda_step *gpu_step;
    logitd_pending *travelling;       /* has taken over its rows that go to a CPU */
    struct ld_row_buffer *row_buffer; /* holds the logits, if this is such a part */
    bool lacks_tokens;                /* those of its travelling rows are not yet on the device */
    bool is_on_gpu;                   /* the backend has not seen it yet */
    STAILQ_ENTRY(logitd_pending) in_gpu;
};

/* An append, or a rewind if `tokens` is NULL, or neither. */
struct ld_edit {
    const struct ld_token_list *tokens;
    struct ld_bytes checkpoint;
    uint32_t rewind_count;
    bool only_reads; /* the whole output */
};

/* A function that fails has changed nothing. */
struct ld_backend {
    size_t sequence_size;

    /* These two fill in a sequence whose own fields are zeros. */
    bool (*open)(logitd_sequence *sequence, const struct ld_sequence_options *options,
                 struct ld_error *error);
    bool (*fork)(logitd_sequence *original, logitd_sequence *copy, struct ld_error *error);
    /* No row of the sequence is unanswered, unless the sampler is being freed. */
    void (*close)(logitd_sequence *sequence);
    /* Writes the sampler's `edit`. */
    bool (*edit)(logitd_sequence *sequence, struct ld_edit edit, struct ld_error *error);
    /* Calls ld_keep_message, and then ld_keep_tool_call for each call. */
    bool (*message)(logitd_sequence *sequence, struct ld_error *error);
    /* NULL if it happens by itself. */
    void (*prepare)(logitd_sequence *sequence);

    /* Answers every row before it returns. `bits` is clear, and each stride has room; or it is
     * NULL, for lists. */
    bool (*masks)(logitd_pending *pending, uint32_t *bits, size_t stride, struct ld_error *error);
    /* Answers the rows, now or during later calls. Once it returns, it reads the logits only if
     * they are borrowed. */
    bool (*submit)(logitd_pending *pending, struct ld_error *error);
    /* Returns when the rows are answered or the time is up. NULL if `submit` answers at once. */
    void (*wait)(logitd_pending *pending, double seconds);

    /* For a GPU. The first answers every query before it returns. */
    bool (*plans)(logitd_sampler *sampler, struct ld_plan_query *queries, size_t count,
                  struct ld_error *error);
    /* As of the last answer. It lasts until the next. */
    struct ld_token_list (*output)(logitd_sequence *sequence);
    /* Page-aligned memory from which rows need no copy. NULL where any will do. */
    void *(*new_buffer)(logitd_sampler *sampler, size_t size, struct ld_error *error);
    void (*free_buffer)(logitd_sampler *sampler, void *buffer);

    /* The first is called before the sampler's sequences are closed, and may be NULL. */
    void (*stop)(logitd_sampler *sampler);
    void (*free)(logitd_sampler *sampler);
};

static inline void ld_start_run(logitd_sequence *sequence) {
    sequence->next_position = sequence->length;
    sequence->run++;
}

static inline bool ld_pending_is_answered(const logitd_pending *pending) {
    return pending->unanswered == 0 &&
           (pending->travelling == NULL || pending->travelling->unanswered == 0);
}

/* NULL unless a GPU has drawn the row, so that it only has to be committed. */
static inline const struct ld_row_outcome *ld_row_draw(const struct ld_pending_row *row) {
    return row->logits == NULL ? row->outcome : NULL;
}

/* The bytes from the start of its logits to their end. */
static inline size_t ld_row_extent(const struct ld_pending_row *row) {
    const logitd_pending *pending = row->pending;
    return ((size_t)(row->height - 1) * pending->stride + pending->width) *
           ld_format_size(pending->format);
}

/* The same without the gaps between a search's rows. */
static inline size_t ld_row_size(const struct ld_pending_row *row) {
    size_t height = ld_row_draw(row) == NULL ? row->height : 0;
    return height * row->pending->width * ld_format_size(row->pending->format);
}

/* For the public functions. */

void ld_handle_release(logitd_sequence *sequence);
/* Takes NULL too. */
void ld_pending_free(logitd_pending *pending);

/* For backends. */

/* Copies the bytes with a NUL after them. False when memory runs out. */
bool ld_keep_text(struct ld_arena *arena, struct ld_bytes bytes, logitd_text *text);
bool ld_keep_details(struct ld_arena *arena, const struct ld_details *details,
                     logitd_result *result);
bool ld_keep_strings(struct ld_arena *arena, char *const *strings, size_t count,
                     logitd_texts *texts);
/* Appends a span to a result that has its text, and room for the span. False when memory runs out,
 * or when the span does not lie in the text. `offset` starts at 0. */
bool ld_keep_span(struct ld_arena *arena, const char *part, size_t text_size, size_t *offset,
                  logitd_result *result);
/* Works out the parts of a result whose spans are those of a whole output. */
bool ld_keep_parts(struct ld_arena *arena, logitd_result *result);
/* These two write the sampler's `message`. */
bool ld_keep_message(logitd_sampler *sampler, struct ld_bytes reasoning, struct ld_bytes content,
                     size_t call_count);
bool ld_keep_tool_call(logitd_sampler *sampler, struct ld_bytes name, struct ld_bytes arguments);
/* These two make plain copies. */
bool ld_keep_items(struct ld_arena *arena, const int64_t *ids, size_t count, logitd_items *items);
bool ld_keep_tokens(struct ld_arena *arena, const logitd_token *ids, size_t count,
                    logitd_tokens *tokens);
/* Writes the result of a search's row, whose beams lie in the step's arena, and adds them to its
 * history. If memory runs out, the history is unchanged. */
bool ld_keep_beams(struct ld_pending_row *row, logitd_result *beams, size_t count);

/* Each row gets one of these. The first two follow the writing of its result. */
void ld_row_drawn(struct ld_pending_row *row);
void ld_row_answered(struct ld_pending_row *row);
void ld_row_failed(struct ld_pending_row *row, const struct ld_error *cause);
/* For a step of which no row is answered. */
void ld_pending_fail(logitd_pending *pending, const struct ld_error *cause);

/* A result with no token and empty texts. */
logitd_result ld_empty_result(void);
