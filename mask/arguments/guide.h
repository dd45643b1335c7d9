/* The guide (mask/guide.h) to the states of a style of arguments. */
#pragma once

#include "mask/guide.h"

extern const struct ld_guide ld_arguments_guide;
