/* Compiles a whole constraint: its language alone, or a network of parts. */
#pragma once

#include "mask/source.h"
#include "mask/state_history.h"

struct ld_index;
struct ld_network;

/* Without an index there are no special tokens. The source must outlive the recogniser. NULL leaves
 * the cause in the meter's error. */
struct ld_recogniser *ld_source_compile(const struct ld_constraint_source *source,
                                        const struct ld_index *index, struct ld_meter *meter);

/* NULL unless the recogniser is a network. A network's `step` reads mere bytes: it takes no token
 * as a whole, counts none against a budget and follows no part. The two calls below do. */
struct ld_network *ld_network_of(struct ld_recogniser *recogniser);

struct ld_history_entry ld_network_first(const struct ld_network *network);
/* The state is LD_DEAD if the token is not allowed. */
struct ld_history_entry ld_network_take(struct ld_network *network,
                                        const struct ld_state_history *history, uint32_t token,
                                        struct ld_bytes piece);
