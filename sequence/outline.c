#include "sequence/outline.h"

#include "base/utf8.h"

bool ld_outline_copy(struct ld_outline *copy, const struct ld_outline *outline) {
    return LD_ARRAY_APPEND(&copy->boundaries, outline->boundaries.items,
                           outline->boundaries.count) &&
           LD_ARRAY_APPEND(&copy->paths, outline->paths.items, outline->paths.count);
}

void ld_outline_free(struct ld_outline *outline) {
    free(outline->boundaries.items);
    free(outline->paths.items);
}

/* Arrays may have as much again to spare. */
size_t ld_outline_memory(const struct ld_outline *outline) {
    return 2 * (outline->boundaries.count * sizeof(struct ld_boundary) + outline->paths.count);
}

/* The last of the first `count` boundaries, or one that stands for the start. */
static struct ld_boundary last_of(const struct ld_outline *outline, size_t count) {
    return count == 0 ? (struct ld_boundary){0} : outline->boundaries.items[count - 1];
}

static bool open_path(ld_buffer *paths, struct ld_boundary *boundary, struct ld_bytes name) {
    size_t size = boundary->path_size + (boundary->path_size > 0) + name.size;
    if (size > UINT32_MAX - paths->count || !LD_ARRAY_RESERVE(paths, size)) {
        return false;
    }
    uint8_t *path = paths->items + paths->count;
    memcpy(path, paths->items + boundary->path_start, boundary->path_size);
    path[boundary->path_size] = '/';
    memcpy(path + size - name.size, name.data, name.size);
    boundary->path_start = (uint32_t)paths->count;
    boundary->path_size = (uint32_t)size;
    paths->count += size;
    boundary->paths_size = (uint32_t)paths->count;
    return true;
}

static void close_path(const ld_buffer *paths, struct ld_boundary *boundary) {
    while (boundary->path_size > 0 &&
           paths->items[boundary->path_start + --boundary->path_size] != '/') {
    }
}

static bool add_marks(struct ld_outline *outline, const struct ld_reading *reading, uint32_t thread,
                      uint32_t length, uint32_t text_size) {
    for (size_t i = 0; i < reading->mark_count; i++) {
        struct ld_mark mark = reading->marks[i];
        if (mark.thread != thread) {
            continue;
        }
        struct ld_boundary boundary = last_of(outline, outline->boundaries.count);
        boundary.length = length;
        boundary.offset = text_size - mark.age;
        if (mark.name == NULL) {
            close_path(&outline->paths, &boundary);
        } else if (!open_path(&outline->paths, &boundary, *mark.name)) {
            return false;
        }
        if (!LD_ARRAY_PUSH(&outline->boundaries, boundary)) {
            return false;
        }
    }
    return true;
}

bool ld_outline_settle(struct ld_outline *outline, const struct ld_reading *reading,
                       uint32_t length, uint32_t text_size) {
    return add_marks(outline, reading, LD_SETTLED, length, text_size);
}

bool ld_outline_finish(struct ld_outline *outline, const struct ld_reading *reading,
                       uint32_t length, uint32_t text_size) {
    return add_marks(outline, reading, reading->final_thread, length, text_size);
}

void ld_outline_truncate(struct ld_outline *outline, uint32_t length) {
    while (last_of(outline, outline->boundaries.count).length > length) {
        outline->boundaries.count--;
    }
    outline->paths.count = last_of(outline, outline->boundaries.count).paths_size;
}

uint32_t ld_outline_count_shown(const struct ld_outline *outline, struct ld_outline_mark mark) {
    size_t count = outline->boundaries.count;
    while (last_of(outline, count).length > mark.length ||
           last_of(outline, count).offset > mark.text.shown) {
        count--;
    }
    return (uint32_t)count;
}

static bool add_span(struct ld_answer_spans *spans, const ld_buffer *paths,
                     struct ld_boundary start, size_t text_size) {
    struct ld_answer_span span = {(uint32_t)text_size, (uint32_t)spans->paths.count};
    return (start.path_size == 0 ||
            LD_ARRAY_APPEND(&spans->paths, paths->items + start.path_start, start.path_size)) &&
           LD_ARRAY_PUSH(&spans->paths, '\0') && LD_ARRAY_PUSH(&spans->list, span);
}

/* A character belongs to the part in which it starts. */
bool ld_outline_show(const struct ld_outline *outline, const ld_buffer *text,
                     struct ld_outline_mark from, struct ld_outline_mark to, ld_buffer *out,
                     struct ld_answer_spans *spans) {
    uint32_t end = ld_outline_count_shown(outline, to);
    spans->boundary_count = end;
    struct ld_text_mark start = from.text;
    for (size_t i = ld_outline_count_shown(outline, from); i <= end; i++) {
        struct ld_text_mark stop = start;
        while (stop.shown < (i == end ? to.text.shown : outline->boundaries.items[i].offset)) {
            stop.shown += ld_utf8_decode(text->items + stop.shown, to.text.shown - stop.shown).size;
        }
        size_t before = out->count;
        if (!ld_text_show(text, start, stop, out) ||
            !add_span(spans, &outline->paths, last_of(outline, i), out->count - before)) {
            return false;
        }
        start = stop;
    }
    return true;
}

bool ld_answer_spans_copy(struct ld_answer_spans *copy, const struct ld_answer_spans *spans) {
    copy->boundary_count = spans->boundary_count;
    return LD_ARRAY_APPEND(&copy->list, spans->list.items, spans->list.count) &&
           LD_ARRAY_APPEND(&copy->paths, spans->paths.items, spans->paths.count);
}

void ld_answer_spans_free(struct ld_answer_spans *spans) {
    free(spans->list.items);
    free(spans->paths.items);
}
