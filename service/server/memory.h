/* Tunes the allocator for a stream of large, short-lived messages. */
#pragma once

#include <stddef.h>

/* Call before any thread starts. Freed memory is then kept for the next message, which would
 * otherwise fault every page in again and cost several times its sampling. */
void ld_memory_configure(size_t most_kept);
/* Gives what is kept back to the system. The service does so after two seconds without work. */
void ld_memory_trim(void);
