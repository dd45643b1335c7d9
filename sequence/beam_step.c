/* One step of a beam search: shortlist the continuations, sort them into running and finished ones,
 * and only then change the beams. The rules are those of transformers' search. */
#include "sampling/cpu/beam.h"
#include "sequence/allowed.h"
#include "sequence/beams.h"

/* The shortlist has this many entries a beam: enough to run on with if every end token is in it. */
enum {
    FEWEST_PER_BEAM = 2,
    MOST_PER_BEAM = 16,
};

struct turn {
    struct ld_beams *beams;
    const struct ld_rules *rules;
    const struct ld_step *step;
    struct ld_workspace *workspace;
    struct ld_answer *answer;
    struct ld_error *error;
    struct ld_shortlist shortlist;
    ld_scores finished;
    uint32_t running_count;
    ld_running_beams next; /* a beam that takes over its parent's output is all zeros until then */
};

static bool set_up_draw(struct turn *turn, uint32_t parent, const struct ld_parameters *parameters,
                        struct ld_draw *draw) {
    struct ld_output *output = &turn->beams->running.items[parent].output;
    if (!ld_plan_next(output, parameters, turn->workspace, draw, turn->error)) {
        return false;
    }
    ld_draw_take_row(draw, turn->step, parent, turn->workspace);
    return true;
}

static bool make_shortlist(struct turn *turn) {
    const struct ld_beams *beams = turn->beams;
    size_t per_beam = 1 + turn->rules->stopping_tokens.count;
    per_beam = per_beam < FEWEST_PER_BEAM ? FEWEST_PER_BEAM : per_beam;
    per_beam = per_beam > MOST_PER_BEAM ? MOST_PER_BEAM : per_beam;
    turn->shortlist.capacity = (uint32_t)per_beam * beams->settings.width;
    turn->shortlist.items = malloc(turn->shortlist.capacity * sizeof *turn->shortlist.items);
    if (turn->shortlist.items == NULL) {
        return ld_out_of_memory(turn->error);
    }
    for (uint32_t i = 0; i < beams->running.count; i++) {
        struct ld_beam beam = {i, beams->running.items[i].score,
                               beams->settings.normalise_after_mask};
        struct ld_draw draw;
        uint32_t culprit;
        if (!set_up_draw(turn, i, &turn->rules->parameters, &draw) ||
            !(ld_shortlist_offer(&turn->shortlist, turn->workspace->sampler, &draw, beam,
                                 &culprit) ||
              ld_refuse_logit(culprit, turn->error))) {
            ld_error_prefix(turn->error, "beam %u", i);
            return false;
        }
    }
    if (turn->shortlist.count == 0 && beams->finished.count == 0) {
        ld_allowed_explain_empty(&beams->running.items[0].output, turn->error);
        return false;
    }
    ld_shortlist_sort(&turn->shortlist);
    return true;
}

/* Whether the score is among the best `width`. A tie goes to the beam that finished first. */
static bool admit_finished(struct turn *turn, double score) {
    ld_scores *scores = &turn->finished;
    if (scores->count < turn->beams->settings.width) {
        scores->count++;
    } else if (score <= scores->items[scores->count - 1]) {
        return false;
    }
    size_t place = scores->count - 1;
    for (; place > 0 && scores->items[place - 1] < score; place--) {
        scores->items[place] = scores->items[place - 1];
    }
    scores->items[place] = score;
    return true;
}

/* Decides on a continuation whose token its parent has just taken. It may change the score. */
static bool survives(struct turn *turn, const struct ld_output *output, uint32_t place,
                     double *score) {
    struct ld_beam_settings settings = turn->beams->settings;
    if (ld_output_state(output)->finish == LD_UNFINISHED) {
        turn->running_count++;
        return true;
    }
    *score = ld_length_penalised(*score, ld_output_length(output), settings.length_penalty);
    return place < settings.width && admit_finished(turn, *score);
}

static bool find_logprobs(struct turn *turn, struct ld_continuation continuation,
                          struct ld_sample *sample) {
    struct ld_parameters parameters = turn->rules->parameters;
    parameters.temperature = 1;
    struct ld_draw draw;
    if (!set_up_draw(turn, continuation.parent, &parameters, &draw)) {
        return false;
    }
    draw.given_token = &continuation.token;
    return ld_draw_sample(&draw, &turn->beams->running.items[continuation.parent].output,
                          turn->workspace, sample, turn->error);
}

static bool consider(struct turn *turn, uint32_t place) {
    struct ld_continuation continuation = turn->shortlist.items[place];
    struct ld_output *output = &turn->beams->running.items[continuation.parent].output;
    struct ld_sample sample = {.token = continuation.token};
    if ((turn->rules->parameters.logprobs_at != LD_LOGPROBS_NONE &&
         !find_logprobs(turn, continuation, &sample)) ||
        !ld_output_push(output, continuation.token, turn->error)) {
        return false;
    }
    bool reported = true;
    if (survives(turn, output, place, &continuation.score)) {
        struct ld_answer *beam = &turn->answer->beams.items[turn->answer->beams.count++];
        *beam = (struct ld_answer){.parent = continuation.parent, .score = continuation.score};
        reported = ld_answer_sample(beam, output, &sample, turn->error);
    }
    ld_output_truncate(output, turn->beams->length);
    return reported;
}

/* Whether no running beam is worth going on with, if the best of them has this score. */
static bool is_hopeless(const struct turn *turn, double score) {
    struct ld_beam_settings settings = turn->beams->settings;
    if (turn->finished.count < settings.width) {
        return false;
    }
    uint32_t length = settings.early_stopping == LD_STOP_NEVER && settings.length_penalty > 0
                          ? turn->rules->max_tokens
                          : turn->beams->length + 1;
    return settings.early_stopping == LD_STOP_AT_ONCE ||
           ld_length_penalised(score, length, settings.length_penalty) <=
               turn->finished.items[settings.width - 1];
}

static void drop_running_if_hopeless(struct turn *turn) {
    struct ld_answer *beams = turn->answer->beams.items;
    size_t count = turn->answer->beams.count;
    size_t kept = 0;
    while (kept < count && beams[kept].finish != LD_UNFINISHED) {
        kept++;
    }
    if (kept == count || !is_hopeless(turn, beams[kept].score)) {
        return;
    }
    for (size_t i = kept; i < count; i++) {
        if (beams[i].finish == LD_UNFINISHED) {
            ld_answer_free(&beams[i]);
        } else {
            beams[kept++] = beams[i];
        }
    }
    turn->answer->beams.count = kept;
    turn->running_count = 0;
}

static bool choose(struct turn *turn) {
    const struct ld_beams *beams = turn->beams;
    uint32_t width = beams->settings.width;
    if (!LD_ARRAY_RESERVE(&turn->finished, width) ||
        !LD_ARRAY_APPEND(&turn->finished, beams->finished.items, beams->finished.count) ||
        !LD_ARRAY_RESERVE(&turn->answer->beams, 2 * (size_t)width)) {
        return ld_out_of_memory(turn->error);
    }
    for (uint32_t i = 0; i < turn->shortlist.count && turn->running_count < width; i++) {
        if (i == width && turn->running_count == 0 &&
            is_hopeless(turn, turn->shortlist.items[i].score)) {
            break;
        }
        if (!consider(turn, i)) {
            return false;
        }
    }
    drop_running_if_hopeless(turn);
    return true;
}

/* A parent's first child extends the parent's output in place, so that a long output is copied only
 * where beams part. */
static bool grow(struct turn *turn, const struct ld_answer *child) {
    struct ld_output *parent = &turn->beams->running.items[child->parent].output;
    struct ld_running_beam *beam = &turn->next.items[turn->next.count++];
    *beam = (struct ld_running_beam){.score = child->score};
    if (ld_output_length(parent) == turn->beams->length) {
        return ld_output_push(parent, child->token, turn->error);
    }
    if (!ld_output_copy(&beam->output, parent)) {
        return ld_out_of_memory(turn->error);
    }
    ld_output_truncate(&beam->output, turn->beams->length);
    return ld_output_push(&beam->output, child->token, turn->error);
}

static bool grow_all(struct turn *turn) {
    bool grown =
        LD_ARRAY_RESERVE(&turn->next, turn->running_count) || ld_out_of_memory(turn->error);
    for (size_t i = 0; grown && i < turn->answer->beams.count; i++) {
        const struct ld_answer *child = &turn->answer->beams.items[i];
        grown = child->finish != LD_UNFINISHED || grow(turn, child);
    }
    grown = grown && ld_answer_deliver(turn->answer, turn->error);
    for (size_t i = 0; !grown && i < turn->beams->running.count; i++) {
        ld_output_truncate(&turn->beams->running.items[i].output, turn->beams->length);
    }
    return grown;
}

/* Leaves the old beams and scores in the turn, to be freed with it. */
static void commit(struct turn *turn) {
    struct ld_beams *beams = turn->beams;
    struct ld_running_beam *next = turn->next.items;
    for (size_t i = 0; i < turn->answer->beams.count; i++) {
        const struct ld_answer *child = &turn->answer->beams.items[i];
        if (child->finish == LD_UNFINISHED && next++->output.rules == NULL) {
            next[-1].output = beams->running.items[child->parent].output;
            beams->running.items[child->parent].output = (struct ld_output){0};
        }
    }
    ld_running_beams old_beams = beams->running;
    ld_scores old_scores = beams->finished;
    beams->running = turn->next;
    beams->finished = turn->finished;
    beams->length++;
    turn->next = old_beams;
    turn->finished = old_scores;
}

static bool extend(struct turn *turn) {
    struct ld_answer *answer = turn->answer;
    struct ld_answer kept = {0};
    bool extended = make_shortlist(turn) && choose(turn);
    answer->is_of_beams = true;
    answer->length = turn->beams->length + 1;
    answer->finish = turn->running_count == 0 ? LD_FINISH_STOP : LD_UNFINISHED;
    extended = extended && ld_answer_copy(&kept, answer, turn->error) && grow_all(turn);
    if (extended) {
        commit(turn);
        ld_answer_free(&turn->beams->last);
        turn->beams->last = kept;
    } else {
        ld_answer_free(&kept);
    }
    free(turn->shortlist.items);
    free(turn->finished.items);
    ld_running_beams_free(&turn->next);
    return extended;
}

static bool check_step(const struct ld_beams *beams, const struct ld_step *step,
                       struct ld_error *error) {
    if (beams->running.count == 0) {
        return LD_FAIL(error, LD_FINISHED, "the beam search has ended; close it");
    }
    if (step->position != beams->length) {
        return LD_FAIL(error, LD_BAD_POSITION,
                       "the rows are for position %u; the next position is %u", step->position,
                       beams->length);
    }
    if (step->further_rows + 1 != beams->running.count) {
        return LD_FAIL(
            error, LD_INVALID_ARGUMENT,
            "the beam search got %u rows; it takes one for each of its %zu running beams",
            step->further_rows + 1, beams->running.count);
    }
    if (step->sparse != NULL) {
        return LD_FAIL(error, LD_WHOLE_ROW_NEEDED, "a beam search takes whole rows");
    }
    return beams->length < beams->longest ||
           LD_FAIL(error, LD_LIMIT_EXCEEDED,
                   "the beams have reached the limit of %u tokens at this width", beams->longest);
}

bool ld_beams_step(struct ld_beams *beams, const struct ld_step *step,
                   struct ld_workspace *workspace, struct ld_answer *answer,
                   struct ld_error *error) {
    if (step->uncommitted || step->has_given_token || step->assumed_token != LD_NO_TOKEN) {
        return LD_FAIL(error, LD_INVALID_ARGUMENT,
                       "a beam search's rows are committed, and neither assume nor give a token");
    }
    if (beams->last.is_of_beams && step->position == beams->length - 1) {
        return ld_answer_copy(answer, &beams->last, error);
    }
    return check_step(beams, step, error) &&
           extend(&(struct turn){.beams = beams,
                                 .rules = beams->running.items[0].output.rules,
                                 .step = step,
                                 .workspace = workspace,
                                 .answer = answer,
                                 .error = error});
}
