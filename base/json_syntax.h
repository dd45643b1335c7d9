/* Puts yajl's syntax errors in words that say what to mend. */
#pragma once

#include <yajl/yajl_parse.h>

#include "base/error.h"

#define LD_JSON_UNFINISHED "the text ends before its value is complete"

/* Sets the error, after yajl_parse has failed on `text`. Returns the offset of the fault. */
size_t ld_json_explain(yajl_handle parser, struct ld_bytes text, struct ld_error *error);
