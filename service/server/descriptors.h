/* Keeps the listeners alive when the process runs out of file descriptors. */
#pragma once

/* Raises the limit on open files as far as it may go. Call it before anything listens. */
void ld_descriptors_prepare(void);
