#include "clients/c/client/plans.h"

#include "clients/c/client/commands.h"
#include "clients/c/client/decode.h"
#include "clients/c/client/failover.h"
#include "clients/c/client/opening.h"
#include "clients/c/client/outbox.h"
#include "clients/c/client/stream.h"

struct plan_call {
    struct ld_client *client;
    struct plan_target *targets;
    size_t count;
    size_t awaited;
    struct ld_error failure; /* of a query that is still unanswered */
};

struct plan_target {
    struct plan_call *call;
    struct ld_plan_query *query;
};

/* A sequence that refuses has no plan, and its rows will say why. */
static void take_plan(void *context, const Logitd__V1__CommandResult *result) {
    const struct plan_target *target = context;
    struct plan_call *call = target->call;
    call->awaited--;
    target->query->is_answered =
        result->error != NULL ||
        ld_reply_plan(&call->client->masks, result, target->query, &call->failure);
}

static void ask_for_plan(struct plan_target *target) {
    struct plan_call *call = target->call;
    struct ld_plan_request request = target->query->request;
    Logitd__V1__GetPlan get_plan = LOGITD__V1__GET_PLAN__INIT;
    get_plan.draft = (int32_t *)request.draft.ids;
    get_plan.n_draft = request.draft.count;
    get_plan.masks_only = request.masks_only;
    Logitd__V1__Command command = ld_command_for(ld_client_sequence_of(target->query->sequence)->id,
                                                 LOGITD__V1__COMMAND__ACTION_GET_PLAN);
    command.get_plan = &get_plan;
    struct ld_callback callback = {.take = take_plan, .context = target};
    call->awaited += ld_outbox_add_command(call->client, &command, callback, &call->failure);
}

static bool try_plans(struct ld_client *client, void *context, struct ld_error *error) {
    struct plan_call *call = context;
    for (size_t i = 0; i < call->count; i++) {
        if (!ld_sequence_await_rows(client, ld_client_sequence_of(call->targets[i].query->sequence),
                                    error)) {
            return false;
        }
    }
    call->awaited = 0;
    for (size_t i = 0; i < call->count; i++) {
        if (!call->targets[i].query->is_answered) {
            ask_for_plan(&call->targets[i]);
        }
    }
    while (call->awaited > 0 && ld_stream_advance(client)) {
    }
    *error = call->failure;
    bool answered = true;
    for (size_t i = 0; i < call->count; i++) {
        answered &= call->targets[i].query->is_answered;
    }
    return answered;
}

bool ld_client_plans(logitd_sampler *sampler, struct ld_plan_query *queries, size_t count,
                     struct ld_error *error) {
    struct plan_call call = {.client = ld_client_of(sampler), .count = count};
    call.targets = calloc(count, sizeof *call.targets);
    if (call.targets == NULL) {
        return ld_out_of_memory(error);
    }
    for (size_t i = 0; i < count; i++) {
        call.targets[i] = (struct plan_target){&call, &queries[i]};
    }
    bool answered = ld_client_call(call.client, try_plans, &call, error);
    free(call.targets);
    return answered;
}
