/* The readers of formats. Each returns the format's node, and has had its fields' names checked. */
#pragma once

#include "mask/structural/lift.h"
#include "mask/structural/list.h"

#define LD_TAG_FIELDS "begin content end"

/* What a format takes from those around it. */
struct ld_format_scope {
    struct ld_composer *composer;
    const struct ld_lifted *lifted;
    const struct ld_tag_field
        *end;         /* of the innermost tag, which free text may not hold; or NULL */
    const char *part; /* what its text is called, or NULL */
    unsigned depth;
};

typedef uint32_t ld_format_reader(struct ld_format_scope scope, const struct ld_tag_field *format);

/* Any format. */
ld_format_reader ld_read_format;

ld_format_reader ld_read_const_string, ld_read_regex, ld_read_grammar, ld_read_json_schema;
ld_format_reader ld_read_any_text, ld_read_token, ld_read_exclude_token, ld_read_any_tokens;

ld_format_reader ld_read_tag, ld_read_tags_with_separator;
ld_format_reader ld_read_triggered_tags, ld_read_token_triggered_tags;
ld_format_reader ld_read_dispatch, ld_read_token_dispatch;

/* The older form, with "structures" and "triggers"; and its schemas. */
ld_format_reader ld_read_structures, ld_read_older_schema;

/* A tag that a trigger of `trigger_size` bytes opens; 0 for any other. */
uint32_t ld_compose_tag(struct ld_format_scope scope, const struct ld_tag_field *tag,
                        size_t trigger_size);

/* Both free the list. The node gives the text's limits. The token is none of those listed, nor of
 * the format's "exclude_tokens", nor the end of the tag around it. */
uint32_t ld_compose_free_text(struct ld_format_scope scope, struct ld_node node,
                              struct ld_node_list *excludes);
uint32_t ld_compose_other_token(struct ld_format_scope scope, const struct ld_tag_field *format,
                                struct ld_node_list *tokens);
