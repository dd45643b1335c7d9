/* A plain validator for draft 2020-12 that shares no logic with the compiler: it follows the text
 * of the specification, with doubles for numbers and POSIX for patterns. It is meant for the small
 * schemas and values of generate.h. */
#pragma once

#include "base/json.h"

bool reference_validate(const struct ld_json *document, const struct ld_json *value);
