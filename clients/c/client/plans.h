/* Asks the service for plans and masks, for all of a step's sequences in one round trip. */
#pragma once

#include "clients/c/client/client.h"

bool ld_client_plans(logitd_sampler *sampler, struct ld_plan_query *queries, size_t count,
                     struct ld_error *error);
