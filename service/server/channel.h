/* How gRPC is set up. */
#pragma once

#include <grpc/grpc.h>

#include "service/server/server.h"

/* Sends what gRPC logs to the journal, where its release allows that, or else silences it. */
void ld_channel_take_over_log(void);

grpc_server *ld_channel_create_server(const struct ld_server_settings *settings,
                                      grpc_resource_quota *quota);
