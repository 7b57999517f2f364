/* Waiting for devices that fail. */
#include "backend/queue.h"
#include "base/status.h"
#include "support/test.h"

static int waits;

static oar_status fail_to_finish(void *queue)
{
    (void)queue;
    return oar__fail(OAR_DEVICE_FAILED, "wait %d failed", ++waits);
}

static oar_status finish_two_queues(oar_status status)
{
    const oar_plugin plugin = {.finish = fail_to_finish};
    oar_device device = {.plugin = &plugin, .info = &(oar_device_info){.name = "abacus"}};
    oar_queue second = {.device = &device, .is_busy = true};
    oar_queue first = {.next = &second, .device = &device, .is_busy = true};

    waits = 0;
    status = oar__finish_queues(&first, status);
    ck_assert_int_eq(waits, 2);
    return status;
}

TEST(every_queue_is_waited_for_and_the_first_failure_is_told)
{
    ASSERT_FAILS(finish_two_queues(OAR_OK), OAR_DEVICE_FAILED, "abacus: wait 1 failed");
    ASSERT_FAILS(finish_two_queues(oar__fail(OAR_NO_MEMORY, "no room")), OAR_NO_MEMORY, "no room");
}
