/* The three kernels of a step, in the order of their launch. docs/internals/gpu.md has the method.
 *
 * Compile with --fmad=false and without fast math: scores, penalties and weights must round as they
 * do on a CPU. */
#include <cuda_fp16.h>

#include "sampling/cuda/kernels/draw.cuh"
#include "sampling/cuda/kernels/patch.cuh"
#include "sampling/cuda/kernels/sparse.cuh"

/* A thread block for each row. */
extern "C" __global__ void __launch_bounds__(THREADS)
    ld_patch_rows(const ld_job *__restrict__ jobs) {
    let_next_kernel_start();
    if (jobs[blockIdx.x].patch_words != nullptr) {
        patch_row(jobs[blockIdx.x]);
    }
}

/* A grid of the widest row's thread blocks, by rows. */
extern "C" __global__ void __launch_bounds__(LD_SUMMARY_THREADS)
    ld_summarise_rows(const ld_job *__restrict__ jobs) {
    let_next_kernel_start();
    wait_for_last_kernel();
    summarise(jobs[blockIdx.y]);
}

/* A thread block for each row. Two fit a multiprocessor, so an H100 takes 256 rows at once. */
extern "C" __global__ void __launch_bounds__(THREADS, 2)
    ld_draw_rows(const ld_job *__restrict__ jobs) {
    static_assert(sizeof job / sizeof(uint4) <= THREADS, "each thread copies a part of the job");
    if (threadIdx.x < sizeof job / sizeof(uint4)) {
        ((uint4 *)&job)[threadIdx.x] = ((const uint4 *)&jobs[blockIdx.x])[threadIdx.x];
    }
    __syncthreads();
    wait_for_last_kernel();
    if (job.kind == LD_JOB_DRAW) {
        draw_row();
        return;
    }
    if (job.kind == LD_JOB_SPARSE) {
        make_sparse_row();
    }
    hand_on(PLACEHOLDER_TOKEN);
}
