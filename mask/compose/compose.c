#include "mask/compose/compose.h"

#include "mask/compose/network.h"
#include "mask/language.h"

static struct ld_recogniser *compile_network(const struct ld_constraint_source *source,
                                             bool reasons, const struct ld_index *index,
                                             struct ld_meter *meter) {
    struct ld_network *network = ld_network_new(index, meter);
    if (network == NULL) {
        return NULL;
    }
    struct ld_composer composer = {
        .network = network, .arena = &network->arena, .index = index, .meter = meter};
    uint32_t whole = ld_compose_language(&composer, source->language);
    if (reasons) {
        whole = ld_compose(&composer,
                           (struct ld_node){LD_NODE_REASONING, .reasoning = source->reasoning,
                                            .children = &whole, .child_count = 1});
    }
    if (ld_meter_ok(meter)) {
        ld_network_start(network, whole);
    }
    if (!ld_meter_ok(meter)) {
        ld_recogniser_free(&network->recogniser);
        return NULL;
    }
    return &network->recogniser;
}

struct ld_recogniser *ld_source_compile(const struct ld_constraint_source *source,
                                        const struct ld_index *index, struct ld_meter *meter) {
    const struct ld_reasoning *reasoning = &source->reasoning;
    bool reasons = reasoning->end.size > 0 || reasoning->begin.size > 0 || reasoning->has_budget ||
                   reasoning->is_optional;
    if (reasons || ld_language_is_composed(source->language.kind)) {
        return compile_network(source, reasons, index, meter);
    }
    struct ld_meter before = *meter;
    struct ld_recogniser *alone = ld_language_compile(&source->language, index, meter);
    if (alone == NULL || alone->type->add_whole_tokens == NULL) {
        return alone;
    }
    /* Only a network follows a token both as a whole and by its bytes. */
    ld_recogniser_free(alone);
    *meter = before;
    return compile_network(source, false, index, meter);
}
