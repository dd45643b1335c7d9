/* The llama_sampler. `apply` is an uncommitted step, and `accept` an append. */
#include <errno.h>
#include <logitd/llama.h>
#include <math.h>
#include <stdlib.h>
#include <unistd.h>

#include "clients/llama/failure.h"
#include "clients/llama/result.h"

struct settings {
    logitd_sampler *sampler;
    size_t width;
    size_t logprob_token_count;
    bool picks_seed;
};

/* A chain cannot hold NULL, so a clone that fails is a sampler all the same: one without a
 * sequence, or for lack of memory without a state. */
struct state {
    struct settings settings;
    logitd_sequence *sequence;
    float *row; /* made by the first draw, since many clones only keep a place */

    logitd_result *result; /* of the last call; or NULL, and `error` says why */
    logitd_error error;
    bool drawn;  /* `result` is a draw that awaits its accept */
    bool broken; /* the sequence has lost step with the model */
};

static struct llama_sampler_i interface;

/* Takes NULL for a call that has filled in the state's error. */
static bool keep(struct state *state, const logitd_result *result) {
    logitd_result *copy = NULL;
    if (result != NULL) {
        copy = ld_llama_copy_result(result, state->settings.logprob_token_count);
        if (copy == NULL) {
            ld_llama_out_of_memory(&state->error);
        }
    }
    free(state->result);
    state->result = copy;
    state->drawn = false;
    return copy != NULL;
}

static const float *fill_row(struct state *state, const llama_token_data_array *candidates) {
    size_t width = state->settings.width;
    if (state->row == NULL && (state->row = malloc(width * sizeof(float))) == NULL) {
        return ld_llama_out_of_memory(&state->error);
    }
    float *row = state->row;
    for (size_t token = 0; token < width; token++) {
        row[token] = -INFINITY;
    }
    for (size_t i = 0; i < candidates->size; i++) {
        llama_token token = candidates->data[i].id;
        if (token < 0 || (size_t)token >= width) {
            return ld_llama_fail(&state->error, LOGITD_INVALID_ARGUMENT,
                                 "candidate %zu is token %d, but the vocabulary has %zu tokens; "
                                 "take it from the same model",
                                 i, token, width);
        }
        if (row[token] != -INFINITY) {
            return ld_llama_fail(&state->error, LOGITD_INVALID_ARGUMENT,
                                 "token %d is among the candidates twice", token);
        }
        row[token] = candidates->data[i].logit;
    }
    return row;
}

static const logitd_result *draw(struct state *state, const llama_token_data_array *candidates) {
    const float *row = fill_row(state, candidates);
    if (row == NULL) {
        return NULL;
    }
    const bool uncommitted = true;
    logitd_batch batch =
        logitd_batch_of(&state->sequence, 1, row, LOGITD_F32, state->settings.width);
    batch.uncommitted = &uncommitted;
    logitd_results results = logitd_step(state->settings.sampler, &batch, &state->error);
    if (results != NULL && results[0]->error != NULL) {
        state->error = *results[0]->error;
        return NULL;
    }
    return results == NULL ? NULL : results[0];
}

/* llama_sampler_sample aborts unless a candidate is selected, and a later sampler would choose anew
 * among any others. */
static void leave_only(llama_token_data_array *candidates, llama_token token, float logit) {
    static _Thread_local llama_token_data spare;
    llama_token_data *only = candidates->size > 0 ? candidates->data : &spare;
    *only = (llama_token_data){.id = token, .logit = logit, .p = 1};
    *candidates = (llama_token_data_array){.data = only, .size = 1, .selected = 0, .sorted = true};
}

static void apply(struct llama_sampler *self, llama_token_data_array *candidates) {
    struct state *state = self->ctx;
    if (state != NULL && !state->broken && keep(state, draw(state, candidates))) {
        state->drawn = true;
        leave_only(candidates, state->result->token, state->row[state->result->token]);
    } else {
        leave_only(candidates, LLAMA_TOKEN_NULL, 0);
    }
}

static void accept_token(struct llama_sampler *self, llama_token token) {
    struct state *state = self->ctx;
    /* llama_sampler_sample also accepts what a failed draw left. */
    if (state == NULL || state->broken || (token == LLAMA_TOKEN_NULL && state->result == NULL)) {
        return;
    }
    bool was_drawn = state->drawn && state->result->token == token;
    logitd_text checkpoint = was_drawn ? state->result->checkpoint : (logitd_text){NULL, 0};
    const logitd_result *appended =
        logitd_restore(state->sequence, (logitd_tokens){&token, 1}, checkpoint, &state->error);
    state->drawn = false;
    if (appended == NULL || !was_drawn) {
        state->broken = !keep(state, appended);
    }
}

static bool pick_seed(struct state *state) {
    uint64_t seed;
    /* Not one derived from the last, which all clones would share. */
    if (getentropy(&seed, sizeof seed) != 0) {
        ld_llama_fail(&state->error, LOGITD_UNSUPPORTED, "cannot pick a seed, so give one: %s",
                      strerror(errno));
        return false;
    }
    logitd_sequence *fork = logitd_fork_exact(state->sequence, seed, &state->error);
    if (fork != NULL) {
        logitd_close(state->sequence);
        state->sequence = fork;
    }
    return fork != NULL;
}

static const logitd_result *start_over(struct state *state) {
    if (state->settings.picks_seed && !pick_seed(state)) {
        return NULL;
    }
    /* The caller may have rewound the sequence, so only it knows its length. */
    const logitd_result *now = logitd_rewind(state->sequence, 0, &state->error);
    return now == NULL ? NULL : logitd_rewind(state->sequence, now->length, &state->error);
}

static void reset(struct llama_sampler *self) {
    struct state *state = self->ctx;
    if (state != NULL && state->sequence != NULL) {
        state->broken = !keep(state, start_over(state));
    }
}

static void copy_state(struct state *copy, const struct state *state) {
    *copy = (struct state){.settings = state->settings, .error = state->error, .broken = true};
    if (state->sequence != NULL) {
        copy->sequence =
            logitd_fork_exact(state->sequence, logitd_seed(state->sequence), &copy->error);
    }
    if (copy->sequence != NULL && (state->result == NULL || keep(copy, state->result))) {
        copy->drawn = state->drawn;
        copy->broken = state->broken;
    }
}

static struct llama_sampler *clone_sampler(const struct llama_sampler *self) {
    struct state *copy = self->ctx == NULL ? NULL : malloc(sizeof *copy);
    if (copy != NULL) {
        copy_state(copy, self->ctx);
    }
    return llama_sampler_init(&interface, copy);
}

static void free_state(struct state *state) {
    if (state != NULL) {
        logitd_close(state->sequence);
        free(state->row);
        free(state->result);
        free(state);
    }
}

static void free_sampler(struct llama_sampler *self) {
    free_state(self->ctx);
}

static const char *name(const struct llama_sampler *self) {
    (void)self;
    return "logitd";
}

static struct llama_sampler_i interface = {
    .name = name,
    .accept = accept_token,
    .apply = apply,
    .reset = reset,
    .clone = clone_sampler,
    .free = free_sampler,
};

static bool has_seed(const logitd_options *options) {
    return options != NULL && (options->seed != LOGITD_ANY_SEED ||
                               (options->struct_size > offsetof(logitd_options, exact_seed) &&
                                options->exact_seed != NULL));
}

struct llama_sampler *logitd_llama_open(logitd_sampler *sampler, logitd_vocabulary *vocabulary,
                                        const logitd_options *options, logitd_error *error) {
    struct state *state = calloc(1, sizeof *state);
    if (state == NULL) {
        return ld_llama_out_of_memory(error);
    }
    const logitd_result empty = {.token = LOGITD_NO_TOKEN};
    state->sequence = logitd_open(sampler, vocabulary, options, &state->error);
    if (state->sequence == NULL || !keep(state, &empty)) {
        ld_llama_fail(error, state->error.code, "%s", state->error.message);
        free_state(state);
        return NULL;
    }
    state->settings = (struct settings){
        .sampler = sampler,
        .width = logitd_vocabulary_size(vocabulary),
        .logprob_token_count = options == NULL ? 0 : options->logprob_token_ids.count,
        .picks_seed = !has_seed(options),
    };
    return llama_sampler_init(&interface, state);
}

static const struct state *state_of(const struct llama_sampler *self, logitd_error *error) {
    if (self == NULL || self->iface != &interface) {
        return ld_llama_fail(error, LOGITD_INVALID_ARGUMENT,
                             "the llama_sampler is not logitd's; llama_sampler_chain_get finds "
                             "that in a chain");
    }
    return self->ctx != NULL ? self->ctx : ld_llama_out_of_memory(error);
}

static void *report(const struct state *state, logitd_error *error) {
    if (state != NULL && error != NULL) {
        *error = state->error;
    }
    return NULL;
}

const logitd_result *logitd_llama_result(const struct llama_sampler *llama_sampler,
                                         logitd_error *error) {
    const struct state *state = state_of(llama_sampler, error);
    return state != NULL && state->result != NULL ? state->result : report(state, error);
}

logitd_sequence *logitd_llama_sequence(const struct llama_sampler *llama_sampler,
                                       logitd_error *error) {
    const struct state *state = state_of(llama_sampler, error);
    return state != NULL && state->sequence != NULL ? state->sequence : report(state, error);
}
