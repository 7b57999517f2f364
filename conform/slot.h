/* The storage of one operand, in any form, with guards around it.
 *
 * In host memory it touches a page that faults on one side, and has guard bytes on the other. A
 * linear block of a device has guard bytes on both. Any other block can have none. */
#ifndef CONFORM_SLOT_H
#define CONFORM_SLOT_H

#include "guarded.h"
#include "scene.h"

#include "plan/routes.h"

typedef struct slot_style {
    enum { START_POISONED, START_ZERO, START_UNSET } start;
    bool is_tight; /* a device's block has no guard bytes, so that its driver sees a stray read */
    test_guard_side side;
} slot_style;

typedef struct slot {
    struct slot *next; /* among all that are open */
    char name[32];     /* such as "output 0" */
    oar_full_form form;
    oar_storage storage;
    oar_buffer buffer;
    test_guarded pages; /* in host memory */
    uint8_t *sealed;    /* on a device, its bytes as they must stay */
    bool is_sealed;
} slot;

/* For a value, or without one for `storage`. */
slot *open_slot(scene *s, const oar_value *value, oar_full_form form, oar_storage storage,
                slot_style style);
void close_slot(slot *held);

/* The last hop of the way between two forms, or NULL if there is none. */
const oar_hop *find_way(scene *s, const oar_value *value, oar_full_form from, oar_full_form to);

/* These convert from and to plain data. The result of reading lasts as long as the scene. */
void write_slot(scene *s, slot *held, const oar_value *value, const void *plain);
void *read_slot(scene *s, const slot *held, const oar_value *value, oar_full_form form);

/* From now on, a write to it is a fault. */
void seal_slot(scene *s, slot *held);
void rewrite_slot(scene *s, slot *held, const oar_value *value, const void *plain); /* even so */
void check_guards(scene *s, const slot *held);

/* Gives one in host memory a new address, with the guard page on `side`. It keeps its contents only
 * if it is sealed. */
void move_slot(slot *held, test_guard_side side);

/* For the handler of a memory fault: reports it if it lies at a slot, and else returns. */
void blame_slot(const void *address);

#endif
