/* Failing: a status for the caller, and a message for the user, kept for each thread. */
#ifndef OAR_BASE_STATUS_H
#define OAR_BASE_STATUS_H

#include <oarlock/types.h>

#include <errno.h>
#include <stdarg.h>

/* Returns from the calling function if `call` fails. */
#define OAR_TRY(call)                                                                              \
    do {                                                                                           \
        const oar_status tried = (call);                                                           \
        if (tried != OAR_OK)                                                                       \
            return tried;                                                                          \
    } while (0)

#define OAR_MESSAGE_SIZE 4096

/* Formats text that is fit for a terminal, cut to size. */
void oar__format_message(char result[OAR_MESSAGE_SIZE], const char *format, va_list values)
    OAR_PRINTF(2, 0);

/* Sets the message. An argument may be the current message. */
void oar__set_message(const char *format, ...) OAR_PRINTF(1, 2);
void oar__set_message_v(const char *format, va_list values) OAR_PRINTF(1, 0);

/* Puts "<context>: " before the current message. */
void oar__add_context(const char *format, ...) OAR_PRINTF(1, 2);

const char *oar__message(void);

/* These do the same, and give `status`. As macros they let the analyzer see the result. */
#define oar__fail(status, ...) (oar__set_message(__VA_ARGS__), (status))
#define oar__fail_within(status, ...) (oar__add_context(__VA_ARGS__), (status))

/* For a call of the C library that has just failed. Setting a message keeps errno. */
static inline oar_status oar__file_status(void)
{
    return errno == ENOMEM ? OAR_NO_MEMORY : OAR_BAD_FILE;
}

#endif
