/* A directed graph of numbered nodes: add its arcs, seal it, and then read it. */
#pragma once

#include "base/array.h"
#include "base/meter.h"

struct ld_arc {
    uint32_t source;
    uint32_t target;
};

/* All zeros is an empty graph. */
struct ld_graph {
    LD_ARRAY(struct ld_arc) arcs; /* until it is sealed */
    uint32_t node_count;
    uint32_t *offsets; /* of each node's targets, and then of their end */
    uint32_t *targets;
};

struct ld_targets {
    const uint32_t *items;
    uint32_t count;
};

void ld_graph_add(struct ld_graph *graph, uint32_t source, uint32_t target, struct ld_meter *meter);
/* Sources are below `node_count`. False if the meter has failed. */
bool ld_graph_seal(struct ld_graph *graph, size_t node_count, struct ld_meter *meter);
void ld_graph_free(struct ld_graph *graph);

static inline struct ld_targets ld_graph_targets(const struct ld_graph *graph, uint32_t node) {
    uint32_t offset = graph->offsets[node];
    return (struct ld_targets){graph->targets + offset, graph->offsets[node + 1] - offset};
}

struct ld_membership {
    uint32_t node;
    uint32_t component; /* below the count of nodes */
};

/* Lists every node with its strongly connected component. Components ascend, and no arc leads to a
 * higher one. The caller frees the list, which is NULL after a failure. */
struct ld_membership *ld_graph_components(const struct ld_graph *graph, struct ld_meter *meter);
