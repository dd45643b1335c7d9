/* For the tests and the fuzzer that forge files. */
#pragma once

#include "mask/catalog/catalog.h"

/* Gives a file the right checksum, reads it, and takes every path through it, with and without
 * lists of items. Aborts on a dead end. Returns whether the file was accepted. */
bool forge_and_walk(struct ld_bytes file);
