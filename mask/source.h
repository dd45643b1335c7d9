/* A constraint as its user wrote it. Everything here is borrowed. */
#pragma once

#include "base/arena.h"
#include "base/key.h"

enum ld_language_kind {
    LD_LANGUAGE_ANY,     /* any text, and any special token */
    LD_LANGUAGE_WITHOUT, /* the same, but the text never holds one of `strings` */
    LD_LANGUAGE_CHOICE,  /* exactly one of `strings` */
    LD_LANGUAGE_REGEX,
    LD_LANGUAGE_GRAMMAR,
    LD_LANGUAGE_JSON_SCHEMA,
    LD_LANGUAGE_TAGS, /* free text with constrained spans in it */
};

struct ld_json_style {
    bool any_key_order; /* instead of the schema's order */
    bool compact;       /* no whitespace, instead of a bounded amount */
};

struct ld_tag;

/* In triggers and in the begin and end of a tag or of reasoning, the piece of a special token
 * stands for that token. */
struct ld_tags {
    const struct ld_tag *tags;
    size_t tag_count;
    const struct ld_bytes *triggers; /* each starts some tag's begin; with none, the begins do */
    size_t trigger_count;
    bool at_least_one;     /* the output starts with a tag */
    bool stop_after_first; /* the output ends with its first tag */
};

struct ld_language {
    enum ld_language_kind kind;
    struct ld_bytes text; /* of a regex, grammar or schema */
    const struct ld_bytes *strings;
    size_t string_count;
    struct ld_json_style json_style;
    struct ld_tags tags;
};

struct ld_tag {
    struct ld_bytes begin;
    struct ld_language content; /* not tags again */
    struct ld_bytes end;
};

/* Free text before the answer. It is off when `end` is empty. */
struct ld_reasoning {
    struct ld_bytes begin; /* empty when the prompt has opened the reasoning already */
    struct ld_bytes end;
    bool has_budget;
    uint32_t budget; /* output tokens after which `end` is forced */
};

struct ld_constraint_source {
    struct ld_language language;
    struct ld_reasoning reasoning;
};

/* The bytes of all of its text, and one more for each string of a list. */
size_t ld_source_size(const struct ld_constraint_source *source);
struct ld_key ld_source_key(const struct ld_constraint_source *source);
/* Makes the source point at copies in the arena. False when memory runs out. */
bool ld_source_detach(struct ld_constraint_source *source, struct ld_arena *arena);
