/* The formats that list tags or rules, one of which comes after a trigger or a separator. */
#include "mask/structural/formats.h"
#include "mask/structural/tag_list.h"

static uint32_t compose_pair(struct ld_composer *composer, uint32_t first, uint32_t second) {
    return ld_compose_sequence(composer, (uint32_t[]){first, second}, 2);
}

uint32_t ld_read_tags_with_separator(struct ld_format_scope scope,
                                     const struct ld_tag_field *format) {
    struct ld_composer *composer = scope.composer;
    uint32_t tag = ld_compose_any_tag(scope, format, "tags", LD_NO_TRIGGERS, NULL);
    uint32_t separator = ld_compose_literal(composer, ld_member_text(format, "separator"));
    uint32_t tags = tag;
    if (!ld_member_flag(format, "stop_after_first", false)) {
        uint32_t next = compose_pair(composer, separator, tag);
        tags = compose_pair(composer, tag, ld_compose_repeat(composer, next, 0, LD_UNBOUNDED));
    }
    return ld_member_flag(format, "at_least_one", false) ? tags
                                                         : ld_compose_repeat(composer, tags, 0, 1);
}

/* How often one of the alternatives comes. */
struct frequency {
    bool comes_first;
    bool loops;
};

static struct frequency frequency_of_tags(const struct ld_tag_field *format) {
    return (struct frequency){ld_member_flag(format, "at_least_one", false),
                              !ld_member_flag(format, "stop_after_first", false)};
}

static struct frequency frequency_of_rules(const struct ld_tag_field *format) {
    return (struct frequency){false, ld_member_flag(format, "loop", true)};
}

static uint32_t with_first(struct ld_composer *composer, struct frequency frequency, uint32_t first,
                           uint32_t rest) {
    if (!frequency.comes_first) {
        return rest;
    }
    return frequency.loops ? compose_pair(composer, first, rest) : first;
}

/* Reads the rules, which are pairs of a trigger and a format, and adds their triggers. */
static uint32_t compose_any_rule(struct ld_format_scope scope, const struct ld_tag_field *format,
                                 bool has_tokens, struct ld_node_list *triggers) {
    struct ld_composer *composer = scope.composer;
    struct ld_tag_field rules = ld_tag_field_member(format, "rules");
    struct ld_node_list nodes = {0};
    for (uint32_t i = 0, count = ld_tag_field_length(&rules, false); i < count; i++) {
        struct ld_tag_field rule = ld_tag_field_item(&rules, i);
        if (!ld_tag_field_is(&rule, LD_JSON_ARRAY) || rule.value->count != 2) {
            ld_tag_field_refuse(&rule, "an array of a trigger and a format");
            break;
        }
        struct ld_tag_field trigger = ld_tag_field_item(&rule, 0);
        struct ld_tag_field content = ld_tag_field_item(&rule, 1);
        if (ld_tag_field_is(&trigger, LD_JSON_STRING) && trigger.value->count == 0) {
            ld_tag_field_refuse(&trigger, "a trigger that is not empty");
        }
        (has_tokens ? ld_list_add_token : ld_list_add_string)(triggers, &trigger);
        uint32_t begin = has_tokens ? ld_read_token(scope, &trigger)
                                    : ld_compose_literal(composer, ld_tag_field_text(&trigger));
        ld_list_add_id(composer, &nodes,
                       compose_pair(composer, begin, ld_read_format(scope, &content)));
    }
    return ld_compose_group(composer, LD_NODE_ONE_OF, &nodes);
}

/* ---- Triggers that are text ---- */

/* Frees both lists. */
static uint32_t compose_dispatch(struct ld_format_scope scope, struct frequency frequency,
                                 uint32_t alternatives, struct ld_node_list *triggers,
                                 struct ld_node_list *excludes) {
    uint32_t children[] = {ld_compose_free_text(scope, (struct ld_node){0}, excludes),
                           alternatives};
    struct ld_node node = {LD_NODE_DISPATCH, .children = children, .child_count = 2,
                           .loops = frequency.loops};
    return with_first(scope.composer, frequency, alternatives,
                      ld_compose_with(scope.composer, node, triggers));
}

uint32_t ld_read_dispatch(struct ld_format_scope scope, const struct ld_tag_field *format) {
    struct ld_node_list triggers = {0};
    struct ld_node_list excludes = {0};
    uint32_t rules = compose_any_rule(scope, format, false, &triggers);
    ld_list_add_each(&excludes, format, "excludes", ld_list_add_string);
    return compose_dispatch(scope, frequency_of_rules(format), rules, &triggers, &excludes);
}

/* Nothing can follow a trigger that opens no tag, so the text may not hold it. */
static void exclude_unused(struct ld_meter *meter, struct ld_node_list *triggers,
                           struct ld_node_list *excludes) {
    size_t used = 0;
    for (size_t i = 0; i < triggers->ids.count; i++) {
        if (triggers->ids.items[i]) {
            triggers->strings.items[used++] = triggers->strings.items[i];
        } else {
            ld_meter_allocated(meter,
                               LD_ARRAY_PUSH(&excludes->strings, triggers->strings.items[i]));
        }
    }
    triggers->strings.count = used;
    triggers->ids.count = 0;
}

static uint32_t read_triggered(struct ld_format_scope scope, const struct ld_tag_field *format,
                               const char *key) {
    struct ld_composer *composer = scope.composer;
    struct ld_node_list triggers = {0};
    ld_list_add_each(&triggers, format, "triggers", ld_list_add_string);
    for (size_t i = 0; i < triggers.strings.count; i++) {
        ld_list_add_id(composer, &triggers, false);
    }
    uint32_t tags = ld_compose_any_tag(scope, format, key, LD_TEXT_TRIGGERS, &triggers);
    struct ld_node_list excludes = {0};
    ld_list_add_each(&excludes, format, "excludes", ld_list_add_string);
    ld_list_add_text_ends(&excludes, scope.end);
    exclude_unused(composer->meter, &triggers, &excludes);
    return compose_dispatch(scope, frequency_of_tags(format), tags, &triggers, &excludes);
}

uint32_t ld_read_triggered_tags(struct ld_format_scope scope, const struct ld_tag_field *format) {
    return read_triggered(scope, format, "tags");
}

uint32_t ld_read_structures(struct ld_format_scope scope, const struct ld_tag_field *format) {
    return read_triggered(scope, format, "structures");
}

/* ---- Triggers that are tokens ---- */

static uint32_t compose_token_dispatch(struct ld_format_scope scope,
                                       const struct ld_tag_field *format,
                                       struct frequency frequency, uint32_t alternatives,
                                       struct ld_node_list *triggers) {
    struct ld_composer *composer = scope.composer;
    uint32_t other = ld_compose_other_token(scope, format, triggers);
    uint32_t either = ld_compose_one_of(composer, (uint32_t[]){other, alternatives}, 2);
    uint32_t rest = ld_compose_repeat(composer, frequency.loops ? either : other, 0, LD_UNBOUNDED);
    if (!frequency.loops) {
        rest = compose_pair(composer, rest, ld_compose_repeat(composer, alternatives, 0, 1));
    }
    return with_first(composer, frequency, alternatives, rest);
}

uint32_t ld_read_token_dispatch(struct ld_format_scope scope, const struct ld_tag_field *format) {
    struct ld_node_list triggers = {0};
    uint32_t rules = compose_any_rule(scope, format, true, &triggers);
    scope.end = NULL; /* in XGrammar, rules do not heed the tag around them */
    return compose_token_dispatch(scope, format, frequency_of_rules(format), rules, &triggers);
}

uint32_t ld_read_token_triggered_tags(struct ld_format_scope scope,
                                      const struct ld_tag_field *format) {
    struct ld_node_list triggers = {0};
    ld_list_add_each(&triggers, format, "trigger_tokens", ld_list_add_token);
    uint32_t tags = ld_compose_any_tag(scope, format, "tags", LD_TOKEN_TRIGGERS, &triggers);
    return compose_token_dispatch(scope, format, frequency_of_tags(format), tags, &triggers);
}
