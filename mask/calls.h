/* The names of the parts that make a chat message, and a call's arguments as JSON.
 *
 * A part named "tool_call" holds a "name" and then "arguments". Where those two are children of one
 * sequence, and the arguments are a schema in some style, the style says how to read them. */
#pragma once

#include "base/array.h"
#include "mask/source.h"

#define LD_NAME_OF_REASONING "reasoning"
#define LD_NAME_OF_CONTENT "content"
#define LD_NAME_OF_ANSWER "answer" /* which is the content, unless there are contents or calls */
#define LD_NAME_OF_CALL "tool_call"
#define LD_NAME_OF_TOOL "name"
#define LD_NAME_OF_ARGUMENTS "arguments"

struct ld_network;

/* Takes NULL, for a constraint that has no parts. */
bool ld_network_has_name(const struct ld_network *network, const char *name);

/* A call's arguments, with special tokens spelt as their pieces. Those have no width in an output's
 * text, so each one at either end may belong to the markers around the arguments instead. */
#define LD_MOST_DOUBTFUL_TOKENS 4

struct ld_arguments_text {
    struct ld_bytes text;
    size_t starts[LD_MOST_DOUBTFUL_TOKENS + 1]; /* ascending */
    size_t ends[LD_MOST_DOUBTFUL_TOKENS + 1];   /* descending */
    size_t start_count;
    size_t end_count;
};

/* Adds the JSON. Is true, having added nothing, if the arguments are in no known style. */
bool ld_call_arguments(const struct ld_network *network, struct ld_bytes tool,
                       const struct ld_arguments_text *arguments, ld_buffer *json,
                       struct ld_error *error);

/* Adds {"input": text}, which is how a custom tool gets its text. False when memory runs out. */
bool ld_quote_as_input(struct ld_bytes text, ld_buffer *json);

/* For a refusal: the name of the tool whose arguments that node is, or else nothing. */
struct ld_bytes ld_tool_of_node(const struct ld_language *composition, size_t index);
