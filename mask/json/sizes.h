/* The sizes of the shortest JSON texts that a schema allows. They overlook that keys and unique
 * items may not repeat. */
#pragma once

#include "mask/guide.h"
#include "mask/json/frame.h"

struct ld_sizing;

struct ld_sizes {
    struct ld_json_machine *machine;
    struct ld_memo *memo;
    struct ld_sizing *sizing; /* NULL for callers */
};

/* LD_FAR for NULL. */
uint32_t ld_size_of_node(struct ld_sizes sizes, const struct ld_schema_node *node);
/* Of a member with its comma. */
uint32_t ld_size_of_property(struct ld_sizes sizes, const struct ld_property *property);
/* Of some of a name, with JSON's escapes. */
uint32_t ld_size_of_name(struct ld_bytes name);

/* Of the members or items that a frame still needs, each with a comma, and of its closing bracket.
 * `optional` gets the size that was counted for each member that only a minimum count needs, or 0.
 */
uint32_t ld_size_of_rest(struct ld_sizes sizes, const struct ld_frame *frame, uint32_t *optional);

/* To the nearest end of the number that a state is in. */
struct ld_estimate ld_number_estimate(struct ld_sizes sizes, ld_state state);
