/* Fills a request with the operations that its message asks for.
 *
 * A fault spoils as little as it can: one in a command or a sequence becomes that operation's
 * error, and one in a step the request's. These return false when nothing can be answered. */
#pragma once

#include "service/batch/request.h"

/* Alternatives in the one reply to a SampleRequest. */
#define LD_MAX_SAMPLE_ALTERNATIVES (1u << 20)

bool ld_decode_stream_request(struct ld_request *request, struct ld_error *error);
/* Each sequence becomes an open and then a row. */
bool ld_decode_sample_request(struct ld_request *request, struct ld_error *error);
bool ld_decode_upload_request(struct ld_request *request, struct ld_error *error);
