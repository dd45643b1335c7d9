/* Reads a list of tags, of which those that a request has had before come from the cache. */
#pragma once

#include "mask/structural/formats.h"

enum ld_trigger_kind {
    LD_NO_TRIGGERS,
    LD_TEXT_TRIGGERS,  /* the list's `strings`; its `ids` get to say which of them open a tag */
    LD_TOKEN_TRIGGERS, /* each tag's begin joins the list */
};

/* Any one of the tags in the format's member `key`. */
uint32_t ld_compose_any_tag(struct ld_format_scope scope, const struct ld_tag_field *format,
                            const char *key, enum ld_trigger_kind kind,
                            struct ld_node_list *triggers);
