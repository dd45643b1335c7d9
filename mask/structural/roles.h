/* What a tag is for. A structural tag does not say, so this goes by the markers that models use. */
#pragma once

#include "base/bytes.h"

/* Where a marker names a tool, as <function=weather> does: a part of it, which is otherwise empty.
 */
struct ld_bytes ld_marker_tool_name(struct ld_bytes marker);

/* All of it, if it could be a name and nothing else; otherwise nothing. */
struct ld_bytes ld_marker_bare_name(struct ld_bytes marker);

/* For a marker of no known model that is followed by a schema: its first word from `offset` on, or
 * else its last. */
struct ld_bytes ld_marker_word(struct ld_bytes marker, size_t offset);

/* Whether a tag that begins or ends so holds reasoning. */
bool ld_marker_is_of_thought(struct ld_bytes marker);
