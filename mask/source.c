/* The tags of a tag's content are not followed: compiling refuses such content by its kind. */
#include "mask/source.h"

static size_t size_of_strings(const struct ld_bytes *strings, size_t count) {
    size_t size = count;
    for (size_t i = 0; i < count; i++) {
        size += strings[i].size;
    }
    return size;
}

static size_t size_of_language(const struct ld_language *language) {
    return language->text.size + size_of_strings(language->strings, language->string_count);
}

size_t ld_source_size(const struct ld_constraint_source *source) {
    const struct ld_tags *tags = &source->language.tags;
    size_t size = size_of_language(&source->language) + source->reasoning.begin.size +
                  source->reasoning.end.size + size_of_strings(tags->triggers, tags->trigger_count);
    for (size_t i = 0; i < tags->tag_count; i++) {
        const struct ld_tag *tag = &tags->tags[i];
        size += 1 + tag->begin.size + size_of_language(&tag->content) + tag->end.size;
    }
    return size;
}

static struct ld_key with_text(struct ld_key key, struct ld_bytes text) {
    return ld_key_with_bytes(key, text.data, text.size);
}

static struct ld_key with_language(struct ld_key key, const struct ld_language *language) {
    uint8_t settings[] = {(uint8_t)language->kind, language->json_style.any_key_order,
                          language->json_style.compact, language->tags.at_least_one,
                          language->tags.stop_after_first};
    key = ld_key_with(key, (uint64_t)language->json_style.arguments << 32 |
                               language->json_style.most_whitespace);
    key = with_text(ld_key_with_bytes(key, settings, sizeof settings), language->text);
    return ld_key_with_strings(key, language->strings, language->string_count);
}

struct ld_key ld_source_key(const struct ld_constraint_source *source) {
    const struct ld_reasoning *reasoning = &source->reasoning;
    const struct ld_tags *tags = &source->language.tags;
    struct ld_key key = {{reasoning->has_budget, reasoning->budget}};
    key = with_text(with_text(key, reasoning->begin), reasoning->end);
    key = with_language(key, &source->language);
    key = ld_key_with_strings(key, tags->triggers, tags->trigger_count);
    for (size_t i = 0; i < tags->tag_count; i++) {
        const struct ld_tag *tag = &tags->tags[i];
        key = with_text(with_language(with_text(key, tag->begin), &tag->content), tag->end);
    }
    return key;
}

static bool detach_text(struct ld_bytes *text, struct ld_arena *arena) {
    text->data = ld_arena_copy(arena, text->data, text->size, 1);
    return text->data != NULL;
}

static bool detach_strings(const struct ld_bytes **strings, size_t count, struct ld_arena *arena) {
    struct ld_bytes *copies = ld_arena_copy(arena, *strings, count, sizeof *copies);
    *strings = copies;
    for (size_t i = 0; copies != NULL && i < count; i++) {
        if (!detach_text(&copies[i], arena)) {
            return false;
        }
    }
    return copies != NULL;
}

static bool detach_language(struct ld_language *language, struct ld_arena *arena) {
    return detach_text(&language->text, arena) &&
           detach_strings(&language->strings, language->string_count, arena);
}

static bool detach_tags(struct ld_tags *tags, struct ld_arena *arena) {
    struct ld_tag *copies = ld_arena_copy(arena, tags->tags, tags->tag_count, sizeof *copies);
    tags->tags = copies;
    for (size_t i = 0; copies != NULL && i < tags->tag_count; i++) {
        if (!detach_text(&copies[i].begin, arena) || !detach_text(&copies[i].end, arena) ||
            !detach_language(&copies[i].content, arena)) {
            return false;
        }
    }
    return copies != NULL && detach_strings(&tags->triggers, tags->trigger_count, arena);
}

bool ld_source_detach(struct ld_constraint_source *source, struct ld_arena *arena) {
    return detach_text(&source->reasoning.begin, arena) &&
           detach_text(&source->reasoning.end, arena) &&
           detach_language(&source->language, arena) && detach_tags(&source->language.tags, arena);
}
