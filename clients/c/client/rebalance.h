/* Looks now and then for a replica that the client prefers to its own, and moves there. */
#pragma once

#include "clients/c/client/client.h"

/* Starts a search if one is due, or takes the outcome of one. It never waits for a search. */
void ld_client_rebalance(struct ld_client *client);
