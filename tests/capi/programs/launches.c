/* Linked into each program, this stands before the OpenCL library and counts the kernels it runs.
 */
#include <dlfcn.h>
#include <stdatomic.h>
#include <stdint.h>
#include <stdio.h>

typedef int32_t launch_fn(void *queue, void *kernel, uint32_t rank, const size_t *offsets,
                          const size_t *sizes, const size_t *groups, uint32_t wait_count,
                          const void *waits, void *event);

launch_fn clEnqueueNDRangeKernel;

static atomic_int launches;

int32_t clEnqueueNDRangeKernel(void *queue, void *kernel, uint32_t rank, const size_t *offsets,
                               const size_t *sizes, const size_t *groups, uint32_t wait_count,
                               const void *waits, void *event)
{
    launch_fn *real = (launch_fn *)dlsym(dlopen("libOpenCL.so.1", RTLD_NOW), __func__);

    launches++;
    return real(queue, kernel, rank, offsets, sizes, groups, wait_count, waits, event);
}

__attribute__((destructor)) static void report(void)
{
    printf("launches 1 %d\n", (int)launches);
}
