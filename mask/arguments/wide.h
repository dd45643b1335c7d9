/* The tokens of the three kinds of thread that allow most of the vocabulary: a string, a key that
 * the schema leaves open, and a JSON container. */
#pragma once

#include "mask/arguments/states.h"

/* Or in its margins. */
bool ld_style_is_in_open_string(const struct ld_arguments_machine *machine,
                                struct ld_style_thread thread);
/* For the tokens that get there at a node of the trie of all. Unless that is the root, no token may
 * pass a value's end. */
void ld_style_add_string(struct ld_arguments_machine *machine, struct ld_style_thread thread,
                         uint32_t node, struct ld_mask_builder *builder);
/* After up to `room` whitespace. False, having added nothing, if the names could run out. */
bool ld_style_add_name(struct ld_arguments_machine *machine, struct ld_style_thread thread,
                       uint32_t room, struct ld_mask_builder *builder);
void ld_style_add_container(struct ld_arguments_machine *machine, struct ld_style_thread thread,
                            struct ld_mask_builder *builder);
