/* Goes through the spans of the text that has been shown. Each lies in parts whose names say where
 * in the message it belongs. */
#include "sequence/message.h"

#include "mask/calls.h"

struct gathering {
    const struct ld_output *output;
    const struct ld_network *network;
    struct ld_message *message;
    const char *content_part; /* NULL when all is content that is not reasoning */
    uint32_t position;        /* no token before it is among arguments that are still to be read */

    /* Of the call that is open. */
    ld_buffer name;
    ld_buffer arguments;
    uint32_t arguments_start; /* in the output's bytes */
    uint32_t arguments_end;
    enum {
        NO_CALL,
        BEFORE_ARGUMENTS,
        IN_ARGUMENTS,
        AFTER_ARGUMENTS
    } stage;
};

static struct ld_bytes bytes_in(ld_buffer buffer) {
    return (struct ld_bytes){buffer.items, buffer.count};
}

static bool lies_in(const char *path, const char *name) {
    size_t size = strlen(name);
    for (const char *part = path; part != NULL; part = strchr(part, '/')) {
        part += *part == '/';
        if (strncmp(part, name, size) == 0 && (part[size] == '/' || part[size] == '\0')) {
            return true;
        }
    }
    return false;
}

static void push_limited(size_t *cuts, size_t *count, size_t cut) {
    if (*count == LD_MOST_DOUBTFUL_TOKENS + 1) {
        memmove(cuts, cuts + 1, --*count * sizeof *cuts);
    }
    cuts[(*count)++] = cut;
}

/* Spells the special tokens among the arguments' bytes. */
static bool spell_arguments(struct gathering *work, ld_buffer *text,
                            struct ld_arguments_text *spelt) {
    const struct ld_output *output = work->output;
    const struct ld_milestone *milestones = output->milestones.items;
    uint32_t start = work->arguments_start;
    uint32_t end = work->arguments_end;
    size_t trailing[LD_MOST_DOUBTFUL_TOKENS];
    size_t trailing_count = 0;
    uint32_t copied = start;
    bool ok = LD_ARRAY_RESERVE(text, 1);
    push_limited(spelt->starts, &spelt->start_count, 0);
    while (milestones[work->position].text.size < start) {
        work->position++;
    }
    for (uint32_t i = work->position;
         ok && i < ld_output_length(output) && milestones[i].text.size <= end &&
         trailing_count < LD_MOST_DOUBTFUL_TOKENS;
         i++) {
        uint32_t token = ld_output_token(output, i);
        uint32_t offset = milestones[i].text.size;
        if (ld_vocabulary_kind(output->rules->vocabulary, token) == LD_TOKEN_SPECIAL) {
            struct ld_bytes piece = ld_vocabulary_piece(output->rules->vocabulary, token);
            ok = LD_ARRAY_APPEND(text, output->text.items + copied, offset - copied);
            copied = offset;
            if (offset == end) {
                trailing[trailing_count++] = text->count;
            }
            ok = ok && LD_ARRAY_APPEND(text, piece.data, piece.size);
            if (offset == start) {
                push_limited(spelt->starts, &spelt->start_count, text->count);
            }
        }
    }
    ok = ok && LD_ARRAY_APPEND(text, output->text.items + copied, end - copied);
    spelt->text = bytes_in(*text);
    spelt->ends[spelt->end_count++] = text->count;
    while (trailing_count > 0) {
        spelt->ends[spelt->end_count++] = trailing[--trailing_count];
    }
    return ok;
}

static bool end_call(struct gathering *work, struct ld_error *error) {
    if (!LD_ARRAY_PUSH(&work->message->calls, (struct ld_tool_call){.name = work->name})) {
        return ld_out_of_memory(error);
    }
    work->name = (ld_buffer){0};
    struct ld_tool_call *call = &work->message->calls.items[work->message->calls.count - 1];
    bool has_arguments = work->stage != BEFORE_ARGUMENTS;
    work->stage = NO_CALL;
    if (!has_arguments) {
        return LD_ARRAY_APPEND(&call->arguments, "{}", 2) || ld_out_of_memory(error);
    }
    ld_buffer text = {0};
    struct ld_arguments_text spelt = {0};
    bool ok =
        (spell_arguments(work, &text, &spelt) || ld_out_of_memory(error)) &&
        ld_call_arguments(work->network, bytes_in(call->name), &spelt, &call->arguments, error);
    free(text.items);
    return ok && (call->arguments.count > 0 ||
                  ld_quote_as_input(bytes_in(work->arguments), &call->arguments) ||
                  ld_out_of_memory(error));
}

/* `offset` is where the span starts in the output's bytes. */
static ld_buffer *place_in_call(struct gathering *work, const char *path, uint32_t offset) {
    bool is_in_arguments = lies_in(path, LD_NAME_OF_ARGUMENTS);
    if (is_in_arguments && work->stage < IN_ARGUMENTS) {
        work->arguments.count = 0;
        work->arguments_start = offset;
        work->stage = IN_ARGUMENTS;
    } else if (!is_in_arguments && work->stage == IN_ARGUMENTS) {
        work->arguments_end = offset;
        work->stage = AFTER_ARGUMENTS;
    } else if (work->stage == NO_CALL) {
        work->stage = BEFORE_ARGUMENTS;
    }
    return work->stage == IN_ARGUMENTS      ? &work->arguments
           : lies_in(path, LD_NAME_OF_TOOL) ? &work->name
                                            : NULL;
}

static bool add_span(struct gathering *work, const char *path, uint32_t offset,
                     struct ld_bytes text, struct ld_error *error) {
    ld_buffer *place = NULL;
    if (lies_in(path, LD_NAME_OF_CALL)) {
        place = place_in_call(work, path, offset);
    } else if (work->stage != NO_CALL && !end_call(work, error)) {
        return false;
    } else if (lies_in(path, LD_NAME_OF_REASONING)) {
        place = &work->message->reasoning;
    } else if (work->content_part == NULL || lies_in(path, work->content_part)) {
        place = &work->message->content;
    }
    return place == NULL || LD_ARRAY_APPEND(place, text.data, text.size) || ld_out_of_memory(error);
}

static const char *content_part_of(const struct ld_network *network) {
    if (ld_network_has_name(network, LD_NAME_OF_CONTENT) ||
        ld_network_has_name(network, LD_NAME_OF_CALL)) {
        return LD_NAME_OF_CONTENT;
    }
    return ld_network_has_name(network, LD_NAME_OF_ANSWER) ? LD_NAME_OF_ANSWER : NULL;
}

static bool add_spans(struct gathering *work, const ld_buffer *text,
                      const struct ld_answer_spans *spans, struct ld_error *error) {
    const struct ld_output *output = work->output;
    size_t start = 0;
    for (size_t i = 0; i < spans->list.count; i++) {
        struct ld_answer_span span = spans->list.items[i];
        uint32_t offset = i == 0 ? 0 : output->outline.boundaries.items[i - 1].offset;
        if (!add_span(work, (const char *)spans->paths.items + span.path, offset,
                      (struct ld_bytes){text->items + start, span.text_size}, error)) {
            return false;
        }
        start += span.text_size;
    }
    /* A stop string may have taken the call's last marker. */
    enum ld_finish finish = ld_output_state(output)->finish;
    return work->stage != AFTER_ARGUMENTS ||
           (finish != LD_FINISH_STOP && finish != LD_FINISH_BUDGET) || end_call(work, error);
}

bool ld_output_message(const struct ld_output *output, struct ld_message *message,
                       struct ld_error *error) {
    const struct ld_network *network =
        output->constraint == NULL ? NULL : ld_matcher_network(output->constraint);
    struct gathering work = {output, network, message, .content_part = content_part_of(network)};
    struct ld_outline_mark end = {ld_output_length(output), ld_output_state(output)->text};
    ld_buffer text = {0};
    struct ld_answer_spans spans = {0};
    bool ok = ((LD_ARRAY_RESERVE(&text, 1) &&
                ld_outline_show(&output->outline, &output->text, (struct ld_outline_mark){0}, end,
                                &text, &spans)) ||
               ld_out_of_memory(error)) &&
              add_spans(&work, &text, &spans, error);
    /* Whitespace before and between calls only sets them apart. */
    ld_buffer *content = &message->content;
    while (message->calls.count > 0 && content->count > 0 &&
           ld_byte_is_among(content->items[content->count - 1], " \t\r\n")) {
        content->count--;
    }
    free(text.items);
    ld_answer_spans_free(&spans);
    free(work.name.items);
    free(work.arguments.items);
    return ok;
}

size_t ld_message_size(const struct ld_message *message) {
    size_t size = message->reasoning.count + message->content.count;
    for (size_t i = 0; i < message->calls.count; i++) {
        const struct ld_tool_call *call = &message->calls.items[i];
        size += sizeof *call + call->name.count + call->arguments.count;
    }
    return size;
}

void ld_message_free(struct ld_message *message) {
    for (size_t i = 0; i < message->calls.count; i++) {
        free(message->calls.items[i].name.items);
        free(message->calls.items[i].arguments.items);
    }
    free(message->calls.items);
    free(message->reasoning.items);
    free(message->content.items);
}
