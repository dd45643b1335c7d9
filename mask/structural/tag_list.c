#include "mask/structural/tag_list.h"

#include "mask/compose/fragments.h"

struct tag_list {
    enum ld_trigger_kind kind;
    struct ld_node_list *triggers;
    struct ld_key key; /* of all that a tag's nodes depend on, besides its text */
};

/* Marks the triggers that the text starts with, and returns the index of the longest. */
static uint32_t use_triggers(struct ld_node_list *triggers, struct ld_bytes text) {
    const struct ld_bytes *strings = triggers->strings.items;
    uint32_t longest = UINT32_MAX;
    for (uint32_t i = 0; i < triggers->ids.count; i++) {
        if (strings[i].size <= text.size &&
            memcmp(strings[i].data, text.data, strings[i].size) == 0) {
            triggers->ids.items[i] = true;
            longest =
                longest != UINT32_MAX && strings[longest].size > strings[i].size ? longest : i;
        }
    }
    return longest;
}

/* The note is the index of the tag's trigger. */
static struct ld_fragment read_triggered_tag(struct ld_format_scope scope,
                                             const struct ld_tag_field *tag,
                                             struct ld_node_list *triggers) {
    struct ld_tag_field begin = ld_tag_field_member(tag, "begin");
    if (!ld_tag_field_is(&begin, LD_JSON_STRING)) {
        return (struct ld_fragment){.node = ld_tag_field_refuse(&begin, "a string")};
    }
    uint32_t trigger = use_triggers(triggers, ld_json_text(begin.value));
    if (!ld_meter_work(scope.composer->meter, triggers->ids.count) || trigger == UINT32_MAX) {
        ld_tag_field_fail(&begin, LD_INVALID_ARGUMENT, "is %s, which starts with no trigger",
                          ld_quote(ld_json_text(begin.value)).text);
        return (struct ld_fragment){0};
    }
    return (struct ld_fragment){ld_compose_tag(scope, tag, triggers->strings.items[trigger].size),
                                trigger};
}

/* A token may be given by its id in one place and by its piece in another, so each begin is taken
 * as a trigger without comparing them. */
static void add_token_trigger(struct ld_node_list *triggers, const struct ld_tag_field *tag) {
    struct ld_tag_field begin = ld_tag_field_member(tag, "begin");
    if (ld_tag_field_is(&begin, LD_JSON_OBJECT)) {
        ld_list_add_token(triggers, &begin);
    } else {
        ld_tag_field_refuse(&begin, "a format of the type \"token\"");
    }
}

static struct ld_fragment read_tag(struct ld_format_scope scope, const struct ld_tag_field *tag,
                                   const struct tag_list *list) {
    if (list->kind == LD_TEXT_TRIGGERS) {
        return read_triggered_tag(scope, tag, list->triggers);
    }
    if (list->kind == LD_TOKEN_TRIGGERS) {
        add_token_trigger(list->triggers, tag);
    }
    return (struct ld_fragment){.node = ld_compose_tag(scope, tag, 0)};
}

static uint32_t compose_lifted_tag(struct ld_format_scope scope, struct ld_tag_field tag,
                                   struct ld_bytes text, const struct tag_list *list) {
    struct ld_composer *composer = scope.composer;
    struct ld_key key = ld_key_with_bytes(list->key, text.data, text.size);
    struct ld_fragment fragment = {0};
    if (ld_fragment_recall(composer, key, text, &fragment)) {
        if (list->kind == LD_TEXT_TRIGGERS) {
            use_triggers(list->triggers, list->triggers->strings.items[fragment.note]);
        }
        return fragment.node;
    }
    struct ld_fragment_start start = ld_fragment_start(composer);
    struct ld_lifted lifted = ld_lift(text, scope.lifted->document, composer->meter);
    if (lifted.rest != NULL) {
        scope.lifted = &lifted;
        tag.value = lifted.rest;
        fragment = read_tag(scope, &tag, list);
    }
    ld_lifted_free(&lifted);
    if (list->kind != LD_TOKEN_TRIGGERS) {
        ld_fragment_remember(composer, key, text, start, fragment);
    }
    return fragment.node;
}

uint32_t ld_compose_any_tag(struct ld_format_scope scope, const struct ld_tag_field *format,
                            const char *key, enum ld_trigger_kind kind,
                            struct ld_node_list *triggers) {
    struct ld_composer *composer = scope.composer;
    uint64_t settings[] = {kind, scope.depth, (uintptr_t)scope.part};
    struct tag_list list = {kind, triggers, ld_key_of(settings, sizeof settings)};
    if (kind == LD_TEXT_TRIGGERS) {
        list.key = ld_key_with_strings(list.key, triggers->strings.items, triggers->strings.count);
    }
    struct ld_tag_field tags = ld_tag_field_member(format, key);
    struct ld_node_list nodes = {0};
    uint32_t count = ld_tag_field_length(&tags, false);
    for (uint32_t i = 0; i < count && ld_meter_ok(composer->meter); i++) {
        struct ld_tag_field tag = ld_tag_field_item(&tags, i);
        struct ld_bytes text = ld_lifted_object(scope.lifted, &tag);
        ld_list_add_id(composer, &nodes,
                       text.size > 0 ? compose_lifted_tag(scope, tag, text, &list)
                                     : read_tag(scope, &tag, &list).node);
    }
    return ld_compose_group(composer, LD_NODE_ONE_OF, &nodes);
}
