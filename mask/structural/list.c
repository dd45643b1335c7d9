#include "mask/structural/list.h"

void ld_list_add_string(struct ld_node_list *list, const struct ld_tag_field *field) {
    struct ld_bytes text = ld_tag_field_text(field);
    if (text.size > 0) {
        ld_meter_allocated(field->composer->meter, LD_ARRAY_PUSH(&list->strings, text));
    }
}

void ld_list_add_id(struct ld_composer *composer, struct ld_node_list *list, uint32_t id) {
    ld_meter_allocated(composer->meter, LD_ARRAY_PUSH(&list->ids, id));
}

void ld_list_add_token(struct ld_node_list *list, const struct ld_tag_field *field) {
    struct ld_tag_field inner = ld_tag_field_member(field, "token");
    if (ld_tag_field_is(field, LD_JSON_OBJECT) && ld_tag_field_has_only(field, "token")) {
        field = &inner;
    }
    if (ld_tag_field_is(field, LD_JSON_NUMBER)) {
        ld_list_add_id(field->composer, list, ld_tag_field_count(field));
    } else if (ld_tag_field_is(field, LD_JSON_STRING) && field->value->count > 0) {
        ld_list_add_string(list, field);
    } else {
        ld_tag_field_refuse(field, "a token's id or its piece");
    }
}

void ld_list_add_each(struct ld_node_list *list, const struct ld_tag_field *object, const char *key,
                      void (*add)(struct ld_node_list *list, const struct ld_tag_field *field)) {
    struct ld_tag_field array = ld_tag_field_member(object, key);
    for (uint32_t i = 0, count = ld_tag_field_length(&array, true); i < count; i++) {
        struct ld_tag_field item = ld_tag_field_item(&array, i);
        add(list, &item);
    }
}

void ld_list_add_text_ends(struct ld_node_list *list, const struct ld_tag_field *end) {
    if (end != NULL && ld_tag_field_is(end, LD_JSON_STRING)) {
        ld_list_add_string(list, end);
    } else if (end != NULL && ld_tag_field_is(end, LD_JSON_ARRAY)) {
        ld_list_add_each(list, end->parent, end->key, ld_list_add_string);
    }
}

void ld_list_add_token_end(struct ld_node_list *list, const struct ld_tag_field *end) {
    if (end != NULL && ld_tag_field_is(end, LD_JSON_OBJECT)) {
        ld_list_add_token(list, end);
    }
}

uint32_t ld_compose_with(struct ld_composer *composer, struct ld_node node,
                         struct ld_node_list *list) {
    node.strings = list->strings.items;
    node.string_count = list->strings.count;
    node.ids = list->ids.items;
    node.id_count = list->ids.count;
    uint32_t index = ld_compose(composer, node);
    free(list->strings.items);
    free(list->ids.items);
    return index;
}

uint32_t ld_compose_group(struct ld_composer *composer, enum ld_node_kind kind,
                          struct ld_node_list *children) {
    uint32_t index = ld_compose(composer, (struct ld_node){kind, .children = children->ids.items,
                                                           .child_count = children->ids.count});
    free(children->ids.items);
    return index;
}
