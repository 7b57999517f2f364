#include "base/cancel.h"

#include "base/status.h"

_Static_assert(ATOMIC_INT_LOCK_FREE == 2, "a signal handler must take no lock");

enum { IDLE, UNDER_WAY, CANCELLED };

static _Thread_local oar_cancel *current;

bool oar__cancel(oar_cancel *cancel)
{
    int state = UNDER_WAY;
    return atomic_compare_exchange_strong(&cancel->state, &state, CANCELLED) || state == CANCELLED;
}

oar_cancel *oar__open_scope(oar_cancel *cancel)
{
    oar_cancel *outer = current;

    if (cancel != outer)
        atomic_store_explicit(&cancel->state, UNDER_WAY, memory_order_release);
    current = cancel;
    return outer;
}

void oar__close_scope(oar_cancel *const *outer)
{
    if (current != *outer)
        atomic_store_explicit(&current->state, IDLE, memory_order_release);
    current = *outer;
}

static oar_status status_of(int state)
{
    return state == CANCELLED ? oar__fail(OAR_CANCELLED, "the call was cancelled") : OAR_OK;
}

oar_status oar__check_cancel(void)
{
    return status_of(current ? atomic_load_explicit(&current->state, memory_order_relaxed) : IDLE);
}

oar_status oar__commit_call(void)
{
    return status_of(atomic_exchange(&current->state, IDLE));
}
