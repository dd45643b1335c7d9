/* Carries out one request as a server would, on this thread. */
#pragma once

#include "base/bytes.h"

/* Takes any bytes as a StreamRequest. The vocabulary named "v" is there for it. Returns false if a
 * request that was taken is not answered exactly once in full. Running out of memory is no fault.
 */
bool drive_request(struct ld_bytes message);
