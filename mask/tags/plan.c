/* Lays out the parts of a constraint:
 *
 *     begin -> thought -> answer, which is a language or else:
 *
 *         text -> rest of a begin -> content -> end
 *          ^-------------------------------------'
 *
 * Every function that returns a part returns NULL once the meter has failed. */
#include "mask/tags/plan.h"

#include "mask/language.h"
#include "mask/strings/choice.h"
#include "mask/tags/marker.h"
#include "mask/tags/network.h"
#include "mask/tags/until.h"

struct plan {
    struct ld_tag_network *network;
    struct ld_marker_reader reader;
    struct ld_meter *meter;
};

static void *allocate(const struct plan *plan, size_t count, size_t item_size) {
    void *memory = ld_arena_allocate(&plan->network->arena, count, item_size);
    bool paid = ld_meter_allocated(plan->meter, memory != NULL) &&
                ld_meter_memory(plan->meter, count * item_size);
    return paid ? memory : NULL;
}

static bool read_marker(const struct plan *plan, const char *name, struct ld_bytes text,
                        struct ld_bytes *marker) {
    if (!ld_marker_read(&plan->reader, text, marker)) {
        ld_error_prefix(&plan->meter->error, "%s", name);
        return false;
    }
    return true;
}

static struct ld_branch start_of(const struct ld_part *part) {
    return (struct ld_branch){part, part->recogniser->start};
}

/* Gives the part one exit, unless there is no next part. */
static struct ld_part *lead_to(const struct plan *plan, struct ld_part *part,
                               const struct ld_part *next) {
    if (part == NULL || next == NULL) {
        return part;
    }
    struct ld_branch *exits = allocate(plan, 1, sizeof *exits);
    if (exits == NULL) {
        return NULL;
    }
    exits[0] = start_of(next);
    part->exits = exits;
    return part;
}

static struct ld_part *add_marker(const struct plan *plan, struct ld_bytes marker,
                                  const struct ld_part *next) {
    struct ld_recogniser *choice = ld_choice_new(&marker, 1, plan->meter);
    return lead_to(plan, ld_tag_network_add(plan->network, LD_PART_MARKERS, choice), next);
}

static struct ld_part *add_free_text(const struct plan *plan, struct ld_bytes end,
                                     const struct ld_part *next) {
    struct ld_recogniser *until = ld_until_new(&end, 1, plan->meter);
    struct ld_part *part = ld_tag_network_add(plan->network, LD_PART_FREE, until);
    if (part != NULL) {
        part->end = end;
    }
    return lead_to(plan, part, next);
}

static struct ld_part *add_content(const struct plan *plan, const struct ld_language *language) {
    return ld_tag_network_add(plan->network, LD_PART_CONTENT,
                              ld_language_compile(language, plan->reader.index, plan->meter));
}

/* What follows a tag's begin, up to `next`. */
static struct ld_part *add_span(const struct plan *plan, const struct ld_tag *tag,
                                const struct ld_part *next) {
    struct ld_error *error = &plan->meter->error;
    struct ld_bytes end;
    if (!read_marker(plan, "end", tag->end, &end)) {
        return NULL;
    }
    if (tag->content.kind == LD_LANGUAGE_ANY && end.size == 0) {
        ld_error_set(error, LD_INVALID_ARGUMENT, "free content needs an end that is not empty");
        return NULL;
    }
    if (tag->content.kind == LD_LANGUAGE_ANY) {
        return add_free_text(plan, end, next);
    }
    if (tag->content.kind == LD_LANGUAGE_WITHOUT || tag->content.kind == LD_LANGUAGE_TAGS) {
        ld_error_set(error, LD_UNSUPPORTED,
                     "content must be free, a choice, a regex, a grammar or a schema");
        return NULL;
    }
    struct ld_part *content = add_content(plan, &tag->content);
    if (content == NULL) {
        ld_error_prefix(error, "content");
        return NULL;
    }
    content->end = end;
    content->last_bytes = ld_language_last_bytes(&tag->content, content->recogniser);
    next = end.size == 0 ? next : add_marker(plan, end, next);
    return ld_meter_ok(plan->meter) ? lead_to(plan, content, next) : NULL;
}

static bool read_opening(const struct plan *plan, const char *name, size_t index,
                         struct ld_bytes text, struct ld_bytes *marker) {
    bool read = text.size > 0 ? ld_marker_read(&plan->reader, text, marker)
                              : LD_METER_FAIL(plan->meter, LD_INVALID_ARGUMENT, "it is empty");
    if (!read) {
        ld_error_prefix(&plan->meter->error, "%s %zu", name, index);
    }
    return read;
}

/* The ways into the tags. Without triggers of their own, the begins are the triggers. */
struct openings {
    const struct ld_tags *tags;
    struct ld_bytes *begins;
    struct ld_bytes *triggers;
    size_t trigger_count;
};

static bool read_openings(const struct plan *plan, const struct ld_tags *tags,
                          struct openings *openings) {
    if (tags->tag_count == 0) {
        return LD_METER_FAIL(plan->meter, LD_INVALID_ARGUMENT, "tags need at least one tag");
    }
    if (tags->tag_count > LD_MAX_TAGS || tags->trigger_count > LD_MAX_TAGS) {
        return LD_METER_FAIL(plan->meter, LD_LIMIT_EXCEEDED,
                             "there are %zu tags and %zu triggers; the limit on each is %d",
                             tags->tag_count, tags->trigger_count, LD_MAX_TAGS);
    }
    struct ld_bytes *markers =
        allocate(plan, tags->tag_count + tags->trigger_count, sizeof *markers);
    bool read = markers != NULL;
    for (size_t i = 0; read && i < tags->tag_count; i++) {
        read = read_opening(plan, "the begin of tag", i, tags->tags[i].begin, &markers[i]);
    }
    for (size_t i = 0; read && i < tags->trigger_count; i++) {
        read = read_opening(plan, "trigger", i, tags->triggers[i], &markers[tags->tag_count + i]);
    }
    if (read) {
        *openings =
            tags->trigger_count == 0
                ? (struct openings){tags, markers, markers, tags->tag_count}
                : (struct openings){tags, markers, markers + tags->tag_count, tags->trigger_count};
    }
    return read;
}

static struct ld_quoted quote_trigger(const struct ld_tags *tags, size_t index) {
    return ld_quote(tags->trigger_count == 0 ? tags->tags[index].begin : tags->triggers[index]);
}

/* The first trigger to fire in a begin must be one that starts it, or the tag could never open. */
static bool check_reachable(const struct plan *plan, const struct openings *openings,
                            const struct ld_recogniser *text, size_t index) {
    size_t read = 0;
    struct ld_found found = ld_until_first(text, openings->begins[index], &read);
    struct ld_bytes begin = openings->tags->tags[index].begin;
    if (found.size == 0) {
        return LD_METER_FAIL(plan->meter, LD_INVALID_ARGUMENT,
                             "no trigger starts the begin of tag %zu, %s", index,
                             ld_quote(begin).text);
    }
    return found.size == read ||
           LD_METER_FAIL(plan->meter, LD_INVALID_ARGUMENT,
                         "tag %zu could never open: the trigger %s fires inside its begin, %s",
                         index, quote_trigger(openings->tags, found.index).text,
                         ld_quote(begin).text);
}

/* Free text, which each trigger leaves for the begins, with the trigger read already. */
static struct ld_part *add_text(const struct plan *plan, const struct openings *openings,
                                const struct ld_part *begins) {
    struct ld_branch *exits = allocate(plan, openings->trigger_count, sizeof *exits);
    for (size_t i = 0; exits != NULL && i < openings->trigger_count; i++) {
        exits[i] = start_of(begins);
        exits[i].state =
            ld_recogniser_read(begins->recogniser, exits[i].state, openings->triggers[i]);
        if (exits[i].state == LD_DEAD) {
            (void)LD_METER_FAIL(
                plan->meter, LD_INVALID_ARGUMENT,
                "trigger %zu, %s, starts no tag's begin, or stops inside a special token", i,
                quote_trigger(openings->tags, i).text);
            return NULL;
        }
    }
    struct ld_part *text =
        ld_tag_network_add(plan->network, LD_PART_FREE,
                           ld_until_new(openings->triggers, openings->trigger_count, plan->meter));
    if (text == NULL) {
        return NULL;
    }
    for (size_t i = 0; i < openings->tags->tag_count; i++) {
        if (!check_reachable(plan, openings, text->recogniser, i)) {
            return NULL;
        }
    }
    text->exits = exits;
    text->is_optional = true;
    return text;
}

static struct ld_part *add_tags(const struct plan *plan, const struct ld_tags *tags) {
    struct openings openings;
    if (!read_openings(plan, tags, &openings)) {
        return NULL;
    }
    struct ld_part *begins =
        ld_tag_network_add(plan->network, LD_PART_MARKERS,
                           ld_choice_new(openings.begins, tags->tag_count, plan->meter));
    struct ld_part *text = begins == NULL ? NULL : add_text(plan, &openings, begins);
    struct ld_branch *spans = text == NULL ? NULL : allocate(plan, tags->tag_count, sizeof *spans);
    if (spans == NULL) {
        return NULL;
    }
    for (size_t i = 0; i < tags->tag_count; i++) {
        struct ld_part *span = add_span(plan, &tags->tags[i], tags->stop_after_first ? NULL : text);
        if (span == NULL) {
            ld_error_prefix(&plan->meter->error, "tag %zu, %s", i,
                            ld_quote(tags->tags[i].begin).text);
            return NULL;
        }
        spans[i] = start_of(span);
    }
    begins->exits = spans;
    return tags->at_least_one ? begins : text;
}

/* With a budget, a second path runs beside the first, and has no room for thought. */
static struct ld_part *add_reasoning(const struct plan *plan, const struct ld_reasoning *reasoning,
                                     const struct ld_part *answer) {
    struct ld_bytes begin;
    struct ld_bytes end;
    if (!read_marker(plan, "the reasoning's begin", reasoning->begin, &begin) ||
        !read_marker(plan, "the reasoning's end", reasoning->end, &end)) {
        return NULL;
    }
    struct ld_part *thought = add_free_text(plan, end, answer);
    struct ld_part *opening = thought == NULL ? NULL : add_marker(plan, begin, thought);
    if (opening != NULL && reasoning->has_budget) {
        thought->hurried = add_marker(plan, end, answer);
        opening->hurried = add_marker(plan, begin, thought->hurried);
    }
    return ld_meter_ok(plan->meter) ? opening : NULL;
}

struct ld_recogniser *ld_plan_compile(const struct ld_constraint_source *source,
                                      const struct ld_index *index, struct ld_meter *meter) {
    const struct ld_language *language = &source->language;
    const struct ld_reasoning *reasoning = &source->reasoning;
    bool reasons = reasoning->end.size > 0;
    if (!reasons && (reasoning->begin.size > 0 || reasoning->has_budget)) {
        ld_error_set(&meter->error, LD_INVALID_ARGUMENT,
                     "reasoning needs an end that is not empty");
        return NULL;
    }
    if (!reasons && language->kind != LD_LANGUAGE_TAGS) {
        return ld_language_compile(language, index, meter);
    }
    struct ld_tag_network *network = ld_tag_network_new(meter);
    if (network == NULL) {
        return NULL;
    }
    struct plan plan = {network, {index, &network->arena, &network->named, meter}, meter};
    struct ld_part *first = language->kind == LD_LANGUAGE_TAGS ? add_tags(&plan, &language->tags)
                                                               : add_content(&plan, language);
    if (first != NULL && reasons) {
        first = add_reasoning(&plan, reasoning, first);
    }
    if (first != NULL) {
        ld_tag_network_start(network, first);
    }
    if (!ld_meter_ok(meter)) {
        ld_recogniser_free(&network->recogniser);
        return NULL;
    }
    return &network->recogniser;
}
