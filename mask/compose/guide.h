/* The guide (mask/guide.h) to a network's states. */
#pragma once

#include "mask/guide.h"

extern const struct ld_guide ld_network_guide;
