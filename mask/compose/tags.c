/*     Dispatch(Text "text", triggers, OneOf(Sequence "tag" (begin, "content", end), ...)) */
#include "base/search.h"
#include "mask/compose/forms.h"
#include "mask/compose/marker.h"

uint32_t ld_compose_until(struct ld_composer *composer, struct ld_bytes end, const char *name) {
    uint32_t children[2];
    ld_marker_check_sought(end, composer->meter);
    children[0] = ld_compose(composer, (struct ld_node){LD_NODE_TEXT, .name = ld_bytes_of(name)});
    children[1] = ld_compose_literal(composer, end);
    return ld_compose(composer, (struct ld_node){LD_NODE_DISPATCH, .strings = &end,
                                                 .string_count = 1, .children = children,
                                                 .child_count = 2, .is_required = true});
}

static uint32_t add_content(struct ld_composer *composer, const struct ld_tag *tag) {
    if (tag->has_node) {
        return tag->node < ld_composer_count(composer)
                   ? tag->node
                   : LD_METER_FAIL(composer->meter, LD_INVALID_ARGUMENT,
                                   "only in a composition can it be a node");
    }
    if (tag->content.kind == LD_LANGUAGE_TAGS || tag->content.kind == LD_LANGUAGE_COMPOSITION) {
        return LD_METER_FAIL(composer->meter, LD_UNSUPPORTED,
                             "to nest tags or a composition, make them a node of a composition");
    }
    return ld_compose_language(composer, tag->content);
}

static uint32_t add_tag(struct ld_composer *composer, const struct ld_tag *tag) {
    struct ld_meter *meter = composer->meter;
    uint32_t parts[3] = {ld_compose_literal(composer, tag->begin)};
    size_t count = 1;
    const char *place = "end";
    if (tag->has_node || tag->content.kind != LD_LANGUAGE_ANY) {
        parts[count++] =
            ld_compose_named(composer, add_content(composer, tag), ld_bytes_of("content"));
        place = ld_meter_ok(meter) ? "end" : "content";
        parts[count++] = ld_compose_literal(composer, tag->end);
    } else if (tag->end.size > 0) {
        parts[count++] = ld_compose_until(composer, tag->end, "content");
    } else {
        return LD_METER_FAIL(meter, LD_INVALID_ARGUMENT,
                             "free content needs an end that is not empty");
    }
    if (!ld_meter_ok(meter)) {
        ld_error_prefix(&meter->error, "%s", place);
    }
    return ld_compose(composer, (struct ld_node){LD_NODE_SEQUENCE, .children = parts,
                                                 .child_count = count, .name = ld_bytes_of("tag")});
}

/* The first trigger to fire in a begin must be one that starts it, or the tag could never open. */
static bool check_opens(const struct ld_search *search, const struct ld_bytes *triggers,
                        const struct ld_tags *tags, size_t index, struct ld_bytes begin,
                        struct ld_meter *meter) {
    uint32_t state = LD_SEARCH_START;
    size_t read = 0;
    while (read < begin.size && ld_search_found(search, state).size == 0) {
        state = ld_search_step(search, state, begin.data[read++]);
    }
    struct ld_found found = ld_search_found(search, state);
    struct ld_bytes written = tags->tags[index].begin;
    if (found.size == 0) {
        return LD_METER_FAIL(meter, LD_INVALID_ARGUMENT,
                             "no trigger starts the begin of tag %zu, %s", index,
                             ld_quote(written).text);
    }
    return found.size == read ||
           LD_METER_FAIL(meter, LD_INVALID_ARGUMENT,
                         "tag %zu could never open: the trigger %s fires inside its begin, %s",
                         index, ld_quote(triggers[found.index]).text, ld_quote(written).text);
}

static void check_all_open(struct ld_composer *composer, const struct ld_tags *tags,
                           const struct ld_bytes *begins, const struct ld_node *dispatch) {
    const struct ld_bytes *triggers =
        ld_markers_read(composer, "trigger", dispatch->strings, dispatch->string_count);
    struct ld_search *search =
        triggers == NULL ? NULL : ld_search_new(triggers, dispatch->string_count);
    bool opens = ld_meter_allocated(composer->meter, search != NULL);
    for (size_t i = 0; opens && i < tags->tag_count; i++) {
        opens = check_opens(search, dispatch->strings, tags, i, begins[i], composer->meter);
    }
    ld_search_free(search);
}

static uint32_t add_any_tag(struct ld_composer *composer, const struct ld_tags *tags) {
    uint32_t *each = ld_composer_allocate(composer, tags->tag_count, sizeof *each);
    for (size_t i = 0; each != NULL && i < tags->tag_count; i++) {
        each[i] = add_tag(composer, &tags->tags[i]);
        if (!ld_meter_ok(composer->meter)) {
            ld_error_prefix(&composer->meter->error, "tag %zu, %s", i,
                            ld_quote(tags->tags[i].begin).text);
            return 0;
        }
    }
    return ld_compose_one_of(composer, each, tags->tag_count);
}

uint32_t ld_lower_tags(struct ld_composer *composer, const struct ld_tags *tags) {
    if (tags->tag_count == 0) {
        return LD_METER_FAIL(composer->meter, LD_INVALID_ARGUMENT, "tags need at least one tag");
    }
    if (tags->tag_count > LD_MAX_SOUGHT_COUNT || tags->trigger_count > LD_MAX_SOUGHT_COUNT) {
        return LD_METER_FAIL(composer->meter, LD_LIMIT_EXCEEDED,
                             "there are %zu tags and %zu triggers; the limit on each is %d",
                             tags->tag_count, tags->trigger_count, LD_MAX_SOUGHT_COUNT);
    }
    struct ld_bytes *written = ld_composer_allocate(composer, tags->tag_count, sizeof *written);
    if (written == NULL) {
        return 0;
    }
    for (size_t i = 0; i < tags->tag_count; i++) {
        written[i] = tags->tags[i].begin;
    }
    const struct ld_bytes *begins =
        ld_markers_read(composer, "the begin of tag", written, tags->tag_count);
    uint32_t children[2];
    children[0] = ld_compose(composer, (struct ld_node){LD_NODE_TEXT, .name = ld_bytes_of("text")});
    children[1] = add_any_tag(composer, tags);
    struct ld_node dispatch = {
        LD_NODE_DISPATCH,
        .strings = tags->trigger_count > 0 ? tags->triggers : written,
        .string_count = tags->trigger_count > 0 ? tags->trigger_count : tags->tag_count,
        .children = children,
        .child_count = 2,
        .loops = !tags->stop_after_first,
    };
    uint32_t whole[] = {children[1], ld_compose(composer, dispatch)};
    check_all_open(composer, tags, begins, &dispatch);
    if (!tags->at_least_one) {
        return whole[1];
    }
    return tags->stop_after_first ? whole[0] : ld_compose_sequence(composer, whole, 2);
}
