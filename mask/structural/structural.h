/* XGrammar's structural tags: JSON that describes an output as formats inside formats. They are
 * lowered to the algebra with XGrammar's meaning, and their parts get the names that a message is
 * made of (mask/calls.h).
 *
 * The formats are tag, triggered_tags, token_triggered_tags, tags_with_separator, dispatch,
 * token_dispatch, sequence, or, repeat, optional, plus, star, const_string, json_schema,
 * qwen_xml_parameter, regex, grammar, any_text, any_tokens, token and exclude_token.
 *
 * A tag has XGrammar's meaning. An object that lists `properties` has no other keys unless it says
 * so, `properties` or `items` implies the type, a `pattern` matches the whole string, keys come in
 * the schema's order, and `.` in a `regex` matches a line break. These are the differences:
 *
 * - JSON follows logitd's rules: whitespace is bounded, no key comes twice, numbers have fewer
 *   spellings, strings have all of their escapes, and a constant may have whitespace.
 * - The whole schema is enforced, including what XGrammar ignores: `allOf`, `not`, `uniqueItems`,
 *   lengths beside `excludes` or in `gemma`, and required keys under `any_order`. An `array` or
 *   `object` that lists nothing takes anything, and `format` has the standard's strings.
 * - A bare string is not trimmed to fit its schema, since engines' parsers keep its whitespace.
 * - `excludes` in a schema apply to a string's characters, however they are escaped.
 * - The piece of a special token stands for that token in a marker, and its letters do not. So does
 *   one like `<|sep|>` at the end of a `regex` that has no groups or alternatives. An end token may
 *   be named, and then ends the output.
 * - `max_tokens` also counts a token that starts before the text and reaches into it.
 *
 * A structural tag does not say which tags are calls, so the message goes by the markers that
 * XGrammar's and vLLM's families use. In any other triggered tag around a schema, the first word
 * after the trigger is the tool's name. A tag whose markers speak of thinking holds reasoning.
 * Arguments that have no schema are read as JSON or in GLM's or Kimi's style if they fit, and are
 * otherwise the text of `input`. */
#pragma once

#include "mask/compose/composer.h"

#define LD_MAX_FORMAT_DEPTH 100

/* Returns the node of the whole, which borrows the text. A failure goes to the composer's meter,
 * and names its place. */
uint32_t ld_structural_tag_compose(struct ld_composer *composer, struct ld_bytes text);
