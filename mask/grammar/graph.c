/* Arcs are sorted by counting. Components come from Tarjan's search, without recursion. */
#include "mask/grammar/graph.h"

void ld_graph_add(struct ld_graph *graph, uint32_t source, uint32_t target,
                  struct ld_meter *meter) {
    if (ld_meter_work(meter, 1)) {
        ld_meter_allocated(meter, LD_ARRAY_PUSH(&graph->arcs, (struct ld_arc){source, target}));
    }
}

bool ld_graph_seal(struct ld_graph *graph, size_t node_count, struct ld_meter *meter) {
    struct ld_arc *arcs = graph->arcs.items;
    size_t arc_count = graph->arcs.count;
    graph->node_count = (uint32_t)node_count;
    graph->offsets = calloc(node_count + 1 + arc_count, sizeof(uint32_t));
    if (graph->offsets == NULL) {
        return ld_meter_allocated(meter, false);
    }
    graph->targets = graph->offsets + node_count + 1;
    for (size_t i = 0; i < arc_count; i++) {
        graph->offsets[arcs[i].source]++;
    }
    for (size_t node = 0; node < node_count; node++) {
        graph->offsets[node + 1] += graph->offsets[node];
    }
    for (size_t i = arc_count; i-- > 0;) {
        graph->targets[--graph->offsets[arcs[i].source]] = arcs[i].target;
    }
    free(arcs);
    memset(&graph->arcs, 0, sizeof graph->arcs);
    return ld_meter_ok(meter);
}

void ld_graph_free(struct ld_graph *graph) {
    free(graph->arcs.items);
    free(graph->offsets);
}

#define NO_NODE UINT32_MAX
#define LISTED UINT32_MAX

struct node_visit {
    uint32_t number;  /* from 1, in the order of the search; or LISTED */
    uint32_t lowest;  /* number among the unlisted nodes that this one leads to */
    uint32_t taken;   /* of its arcs */
    uint32_t parent;  /* in the search */
    uint32_t beneath; /* on the stack of unlisted nodes */
};

struct component_search {
    const struct ld_graph *graph;
    struct node_visit *visits;
    uint32_t visit_count;
    uint32_t top;
    struct ld_membership *list;
    uint32_t list_count;
};

static uint32_t enter(struct component_search *search, uint32_t node, uint32_t parent) {
    uint32_t number = ++search->visit_count;
    search->visits[node] = (struct node_visit){number, number, 0, parent, search->top};
    return search->top = node;
}

static void list_component(struct component_search *search, uint32_t root) {
    uint32_t component = search->list_count;
    for (uint32_t node = NO_NODE; node != root;) {
        node = search->top;
        search->top = search->visits[node].beneath;
        search->visits[node].number = search->visits[node].lowest = LISTED;
        search->list[search->list_count++] = (struct ld_membership){node, component};
    }
}

static void search_from(struct component_search *search, uint32_t start) {
    for (uint32_t node = enter(search, start, NO_NODE); node != NO_NODE;) {
        struct node_visit *visit = &search->visits[node];
        struct ld_targets targets = ld_graph_targets(search->graph, node);
        if (visit->taken == targets.count) {
            if (visit->lowest == visit->number) {
                list_component(search, node);
            }
            node = visit->parent;
            continue;
        }
        uint32_t target = targets.items[visit->taken];
        const struct node_visit *next = &search->visits[target];
        if (next->number == 0) {
            node = enter(search, target, node);
        } else {
            visit->lowest = next->lowest < visit->lowest ? next->lowest : visit->lowest;
            visit->taken++;
        }
    }
}

struct ld_membership *ld_graph_components(const struct ld_graph *graph, struct ld_meter *meter) {
    struct component_search search = {
        .graph = graph,
        .visits = calloc(graph->node_count, sizeof *search.visits),
        .list = calloc(graph->node_count, sizeof *search.list),
    };
    if (search.visits == NULL || search.list == NULL) {
        ld_meter_allocated(meter, false);
        free(search.list);
        search.list = NULL;
    }
    for (uint32_t node = 0; search.list != NULL && node < graph->node_count; node++) {
        if (search.visits[node].number == 0) {
            search_from(&search, node);
        }
    }
    free(search.visits);
    return search.list;
}
