/* The kernels' own source, compiled for the CPU. */
#include "sampling/cuda/kernels/kernels.cu" /* NOLINT(bugprone-suspicious-include) */
