#include "sequence/advance.h"

enum {
    /* Up to here, listing the tokens costs the receiver less than a bitset that it lacks. */
    MOST_LISTED = 64,
};

static bool report_mask(struct ld_sequence *sequence, const struct ld_mask_sink *sink,
                        struct ld_workspace *workspace, struct ld_answer *answer,
                        struct ld_error *error) {
    struct ld_allowed allowed;
    if (!ld_sequence_allowed(sequence, workspace, &allowed, answer, error)) {
        return false;
    }
    uint32_t size = ld_vocabulary_size(ld_sequence_vocabulary(sequence));
    if (sink != NULL) {
        sink->take(sink, allowed, size);
        return true;
    }
    bool reported = allowed.ids != NULL && allowed.id_count <= MOST_LISTED
                        ? LD_ARRAY_APPEND(&answer->allowed, allowed.ids, allowed.id_count)
                        : ld_keyed_masks_add(&answer->plan_masks, allowed, size);
    return reported || ld_out_of_memory(error);
}

static bool check_position(const struct ld_sequence *sequence, uint32_t position,
                           struct ld_error *error) {
    size_t length = ld_sequence_output(sequence).count;
    return position == length ||
           LD_FAIL(error, position > length ? LD_STALE : LD_BAD_POSITION,
                   "the row is for position %u; the next position is %zu", position, length);
}

bool ld_sequence_advance(struct ld_sequence *sequence, const struct ld_step *step,
                         struct ld_workspace *workspace, struct ld_answer *answer,
                         struct ld_error *error) {
    if (!step->has_given_token) {
        answer->token = LD_NO_TOKEN;
        return report_mask(sequence, step->sink, workspace, answer, error);
    }
    answer->token = step->given_token;
    if (!check_position(sequence, step->position, error) ||
        !ld_sequence_append(sequence, (struct ld_token_list){&step->given_token, 1},
                            (struct ld_bytes){0}, NULL, answer, error)) {
        return false;
    }
    if (answer->finish != LD_UNFINISHED ||
        report_mask(sequence, step->sink, workspace, answer, error)) {
        return true;
    }
    struct ld_error unreported;
    ld_sequence_rewind(sequence, 1, answer, &unreported);
    return false;
}
