/* Turns a call's arguments into JSON. */
#pragma once

#include "base/array.h"
#include "base/meter.h"
#include "mask/source.h"

/* Takes a schema in a style, and text in which special tokens are spelt as their pieces. Adds the
 * JSON, which is valid under the schema. Is false, with the meter sound, if the text is no match.
 */
bool ld_arguments_parse(const struct ld_language *language, struct ld_bytes text, ld_buffer *json,
                        struct ld_meter *meter);
