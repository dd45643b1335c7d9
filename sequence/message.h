/* An output as a chat message, from the names of its constraint's parts (mask/calls.h). */
#pragma once

#include "sequence/output.h"

struct ld_tool_call {
    ld_buffer name;
    ld_buffer arguments;
};

/* All zeros is an empty one. Its text is UTF-8. */
struct ld_message {
    ld_buffer reasoning;
    ld_buffer content;
    LD_ARRAY(struct ld_tool_call) calls;
};

/* Fills an empty message, which is to be freed whether or not this succeeds. */
bool ld_output_message(const struct ld_output *output, struct ld_message *message,
                       struct ld_error *error);

size_t ld_message_size(const struct ld_message *message);
void ld_message_free(struct ld_message *message);
