/* A trie with nodes only where strings fork or end, which borrows the characters in between from
 * one of its strings. Adding a string copies the nodes on its path. Jumps are those of Myers's
 * random-access stack. */
#include "mask/json/seen.h"

#include "base/utf8.h"

struct seen_edge {
    uint32_t character;
    const struct ld_seen_texts *node;
};

struct ld_seen_texts {
    const struct ld_letter *text; /* what all strings here start with */
    uint32_t count;
    uint32_t edge_count;
    bool is_member;
    bool has_maximal;
    struct seen_edge edges[]; /* ascending */
};

struct ld_letter ld_letter_after(const struct ld_letter *text, uint32_t character) {
    if (text == NULL) {
        return (struct ld_letter){.character = character, .length = 1};
    }
    const struct ld_letter *near = text->jump;
    const struct ld_letter *far = near == NULL ? NULL : near->jump;
    bool even = far != NULL && text->length - near->length == near->length - far->length;
    return (struct ld_letter){text, even ? far : text, character, text->length + 1};
}

/* The first `length` characters, at least one. */
static const struct ld_letter *start_of(const struct ld_letter *text, uint32_t length) {
    while (text->length > length) {
        text = text->jump->length >= length ? text->jump : text->previous;
    }
    return text;
}

static uint32_t character_at(const struct ld_letter *text, uint32_t index) {
    return start_of(text, index + 1)->character;
}

static uint32_t depth_of(const struct ld_seen_texts *node) {
    return node->text == NULL ? 0 : node->text->length;
}

/* The first edge whose character is not less. */
static uint32_t seek(const struct ld_seen_texts *node, uint32_t character) {
    uint32_t low = 0;
    for (uint32_t high = node->edge_count; low < high;) {
        uint32_t middle = (low + high) / 2;
        if (node->edges[middle].character < character) {
            low = middle + 1;
        } else {
            high = middle;
        }
    }
    return low;
}

static const struct ld_seen_texts *child_of(const struct ld_seen_texts *node, uint32_t character) {
    if (node->edge_count == 0) {
        return NULL;
    }
    uint32_t index = seek(node, character);
    bool found = index < node->edge_count && node->edges[index].character == character;
    return found ? node->edges[index].node : NULL;
}

struct ld_seen_place ld_seen_step(struct ld_seen_place place, uint32_t character) {
    const struct ld_seen_texts *node = place.node;
    if (node != NULL && place.length == depth_of(node)) {
        node = child_of(node, character);
    } else if (node != NULL && character_at(node->text, place.length) != character) {
        node = NULL;
    }
    return (struct ld_seen_place){node, place.length + (node != NULL)};
}

uint32_t ld_seen_count(struct ld_seen_place place) {
    return place.node == NULL ? 0 : place.node->count;
}

bool ld_seen_has(struct ld_seen_place place) {
    return place.node != NULL && place.node->is_member && place.length == depth_of(place.node);
}

bool ld_seen_has_maximal(struct ld_seen_place place) {
    return place.node != NULL && place.node->has_maximal;
}

static void add_first_byte(struct ld_byte_set *bytes, uint32_t character) {
    uint8_t encoded[4];
    ld_utf8_encode(character, encoded);
    ld_byte_set_add(bytes, encoded[0]);
}

void ld_seen_next_bytes(struct ld_seen_place place, struct ld_byte_set *bytes) {
    if (place.node == NULL) {
        return;
    }
    if (place.length < depth_of(place.node)) {
        add_first_byte(bytes, character_at(place.node->text, place.length));
        return;
    }
    for (uint32_t i = 0; i < place.node->edge_count; i++) {
        add_first_byte(bytes, place.node->edges[i].character);
    }
}

/* A copy, counting one more string and with room for one more edge, of the node that stands at or
 * before `depth` on the way to `node`. Where the way has no such node, a new fork at that depth. */
static struct ld_seen_texts *copy_or_fork(struct ld_json_machine *machine,
                                          const struct ld_seen_texts *node, uint32_t depth) {
    bool forks = depth < depth_of(node);
    size_t size = sizeof *node + (forks ? 1 : node->edge_count) * sizeof(struct seen_edge);
    struct ld_seen_texts *copy = ld_json_allocate(machine, size + sizeof(struct seen_edge));
    if (copy == NULL) {
        return NULL;
    }
    if (forks) {
        copy->text = start_of(node->text, depth);
        copy->edges[copy->edge_count++] = (struct seen_edge){character_at(node->text, depth), node};
    } else {
        memcpy(copy, node, size);
    }
    copy->count = node->count + 1;
    copy->has_maximal = node->has_maximal;
    return copy;
}

/* Where the edge for the character points; a new edge points nowhere. */
static const struct ld_seen_texts **open_edge(struct ld_seen_texts *node, uint32_t character) {
    uint32_t index = seek(node, character);
    struct seen_edge *edge = &node->edges[index];
    if (index == node->edge_count || edge->character != character) {
        memmove(edge + 1, edge, (node->edge_count++ - index) * sizeof *edge);
        *edge = (struct seen_edge){.character = character};
    }
    return &edge->node;
}

const struct ld_seen_texts *ld_seen_with(struct ld_json_machine *machine,
                                         const struct ld_seen_texts *set,
                                         const struct ld_letter *text, struct ld_seen_place place,
                                         bool is_maximal) {
    static const struct ld_seen_texts empty = {0};
    const struct ld_seen_texts *root = set == NULL ? &empty : set;
    const struct ld_seen_texts **link = &root;
    while (*link != NULL) {
        struct ld_seen_texts *node = copy_or_fork(machine, *link, place.length);
        if (node == NULL) {
            return NULL;
        }
        *link = node;
        node->has_maximal |= is_maximal;
        if (depth_of(node) == text->length) {
            node->is_member = true;
            return root;
        }
        link = open_edge(node, character_at(text, depth_of(node)));
    }
    struct ld_seen_texts *leaf = ld_json_allocate(machine, sizeof *leaf);
    if (leaf != NULL) {
        *leaf =
            (struct ld_seen_texts){text, .count = 1, .is_member = true, .has_maximal = is_maximal};
        *link = leaf;
    }
    return root;
}
