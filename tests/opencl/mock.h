/* A driver that counts, misbehaves and poses as other devices.
 *
 * The test program defines OpenCL's functions itself, so the plugin calls them, and they call the
 * real driver. Until `start_mock`, that is all they do. */
#ifndef TESTS_OPENCL_MOCK_H
#define TESTS_OPENCL_MOCK_H

#include "opencl/driver.h"

/* Each of the driver's functions is of one kind. */
enum {
    CALL_DESCRIBE = 1 << 0, /* asks about a device */
    CALL_OPEN = 1 << 1,     /* creates a context */
    CALL_BUILD = 1 << 2,    /* creates or builds a program, or asks for its binary */
    CALL_ALLOCATE = 1 << 3, /* creates or maps a buffer or an image */
    CALL_CREATE = 1 << 4,   /* creates a queue or a kernel, or sets an argument */
    CALL_COMMAND = 1 << 5,  /* queues a launch, a copy or a marker */
    CALL_WAIT = 1 << 6,     /* blocks */
    CALL_OTHER = 1 << 7,
    CALL_ANY = (1 << 8) - 1
};

typedef enum mock_failure {
    REFUSES_ONCE,
    REFUSES_FROM_THEN_ON,
    /* In these two, a command is accepted but never done, and only its event says so. */
    LOSES_A_FIRST_USE, /* a copy, or a kernel's first launch; the next command runs */
    LOSES_THE_REST     /* any command, and all after it until the next clFinish */
} mock_failure;

typedef struct mock_fault {
    mock_failure failure;
    unsigned kinds; /* of the calls that count */
    cl_int error;
    const char *error_name;
} mock_fault;

#define MOCK_FAULT(failure, kinds, error)                                                          \
    {                                                                                              \
        failure, kinds, error, #error                                                              \
    }

/* What the device answers to one question. */
typedef struct mock_answer {
    cl_device_info name;
    const void *value;
    size_t size;
} mock_answer;

/* Members left zero are as on the real device, except that its memory is never the host's. */
typedef struct mock_device {
    bool shares_host_memory, lacks_images, cannot_pin;
    const char *source; /* is compiled in place of any program's */
    const char *name;
    cl_uint gpu_units; /* unless 0, it is a GPU with so many compute units */
    const char *probe; /* unless NULL, it claims tensor cores, and this stands in for their probe */
    size_t max_group_size;
    size_t kernel_group_size; /* unless 0, the limit of kernels, on a device that is not NVIDIA's */
    const char *limited_kernel; /* unless NULL, the only one that has that limit */
    cl_ulong max_local_bytes;
    mock_answer answers[2];
} mock_device;

typedef struct mock_counts {
    size_t calls[8]; /* by the bit of their kind */
    size_t launches, largest_group;
    size_t pinned_transfers, pageable_transfers;
    size_t objects, pinned_bytes; /* that exist now */
    size_t busy_queues;           /* those that have launched a kernel */
} mock_counts;

/* Call before anything uses the plugin. From then on, the test fails at a release of what does not
 * exist, and at anything past the device's limits. */
void start_mock(mock_device device);

/* Only changes what the device says of itself. Oclgrind, which calls these functions too, bears
 * no more. */
void pose_as(mock_device device);

/* Arms a fault for the `nth` call that counts, from 1. */
void arm_fault(const mock_fault *fault, size_t nth);

/* Spares the calls that a test makes itself. */
void pause_fault(bool is_paused);

/* Ends it. Returns the name of the function that it struck first, or NULL. */
const char *disarm_fault(void);

mock_counts count_driver_use(void);
size_t count_calls(unsigned kinds);

/* Sets the counts of calls, launches and transfers to zero. */
void forget_calls(void);

#endif
