/* Clients on the simulated network. */
#pragma once

#include <logitd/client.h>

/* As logitd_connect_any, for some of `network_addresses`. */
logitd_sampler *simulated_connect(const char *const *addresses, size_t count,
                                  const logitd_client_options *options, logitd_error *error);
