/* Gathers what a node lists: strings, and the ids of tokens or of other nodes. */
#pragma once

#include "mask/structural/fields.h"

/* All zeros is an empty list. */
struct ld_node_list {
    LD_ARRAY(struct ld_bytes) strings;
    LD_ARRAY(uint32_t) ids;
};

void ld_list_add_id(struct ld_composer *composer, struct ld_node_list *list, uint32_t id);
/* An empty string is left out. */
void ld_list_add_string(struct ld_node_list *list, const struct ld_tag_field *field);
/* An id, a piece, or a format of the type "token" that holds one. */
void ld_list_add_token(struct ld_node_list *list, const struct ld_tag_field *field);
/* Adds each item of the member, which may be missing. */
void ld_list_add_each(struct ld_node_list *list, const struct ld_tag_field *object, const char *key,
                      void (*add)(struct ld_node_list *list, const struct ld_tag_field *field));
/* Each adds a tag's end, which may be NULL, if it is of that kind. */
void ld_list_add_text_ends(struct ld_node_list *list, const struct ld_tag_field *end);
void ld_list_add_token_end(struct ld_node_list *list, const struct ld_tag_field *end);

/* Both make a node of the list, and free it: as the node's strings and ids, or as its children. */
uint32_t ld_compose_with(struct ld_composer *composer, struct ld_node node,
                         struct ld_node_list *list);
uint32_t ld_compose_group(struct ld_composer *composer, enum ld_node_kind kind,
                          struct ld_node_list *children);
