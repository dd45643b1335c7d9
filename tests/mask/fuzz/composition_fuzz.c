/* Any list of nodes is refused with a message, or gives masks that equal token-by-token acceptance
 * and have no dead end.
 *
 * A node is a byte each of kind, options and numbers, and then two fields that end with a bar: its
 * text, and its children as distances back. A line break ends the list, and what is left picks
 * tokens. */
#include "tests/mask/fuzz/token_walk.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

enum {
    MOST_NODES = 16,
    MOST_CHILDREN = 8,
    HEAD_SIZE = 3,
};

struct lists {
    struct ld_bytes text;
    uint32_t id;
    uint32_t children[MOST_CHILDREN];
};

static struct ld_node take_node(struct ld_bytes *input, uint32_t index, struct lists *lists) {
    const uint8_t *head = input->data;
    *input = (struct ld_bytes){head + HEAD_SIZE, input->size - HEAD_SIZE};
    lists->text = take_field(input);
    lists->id = END_TOKEN + head[2] % 16;
    struct ld_bytes distances = take_field(input);
    size_t child_count = distances.size < MOST_CHILDREN ? distances.size : MOST_CHILDREN;
    for (size_t i = 0; i < child_count; i++) {
        lists->children[i] = index - distances.data[i] % 16;
    }
    bool first = head[1] & 1;
    bool second = head[1] & 2;
    return (struct ld_node){
        .kind = (head[0] & 15) % (LD_NODE_REASONING + 1),
        .language = {first ? LD_LANGUAGE_JSON_SCHEMA : LD_LANGUAGE_REGEX, .text = lists->text},
        .reasoning = {ld_bytes_of(first ? "<a" : ""), lists->text, .is_optional = second},
        .text = lists->text,
        .strings = &lists->text,
        .string_count = lists->text.size > 0,
        .ids = &lists->id,
        .id_count = lists->text.size == 0,
        .children = lists->children,
        .child_count = child_count,
        .min = head[2] & 3,
        .max = head[2] >> 2 & 3,
        .has_max = first,
        .is_complement = first,
        .is_required = first,
        .any_special = second,
        .loops = second,
        .name = ld_bytes_of(head[1] & 4 ? "part" : ""),
        .is_thought = head[1] & 64,
        .has_budget = head[1] & 8,
        .budget = head[2] >> 4 & 3,
    };
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    struct ld_bytes input = {data, size};
    struct ld_node nodes[MOST_NODES];
    struct lists lists[MOST_NODES];
    uint32_t count = 0;
    for (; count < MOST_NODES && input.size >= HEAD_SIZE && input.data[0] != '\n'; count++) {
        nodes[count] = take_node(&input, count, &lists[count]);
    }
    struct ld_constraint_source source = {
        .language = {LD_LANGUAGE_COMPOSITION, .nodes = nodes, .node_count = count}};
    check(&source, input);
    return 0;
}
