/* The names of the parts that make a chat message, and a call's arguments as JSON.
 *
 * A part named "tool_call" holds a "name" and then "arguments". Where those two are children of one
 * sequence, and the arguments are a schema in some style, the style says how to read them. */
#pragma once

#include "base/array.h"
#include "base/error.h"

#define LD_NAME_OF_REASONING "reasoning"
#define LD_NAME_OF_CONTENT "content"
#define LD_NAME_OF_ANSWER "answer" /* which is the content, unless there are contents or calls */
#define LD_NAME_OF_CALL "tool_call"
#define LD_NAME_OF_TOOL "name"
#define LD_NAME_OF_ARGUMENTS "arguments"
