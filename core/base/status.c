#include "base/status.h"

#include "base/locale.h"
#include "common/direction.h"

#include <oarlock/oarlock.h>

#include <stdio.h>
#include <string.h>

static _Thread_local char message[OAR_MESSAGE_SIZE];

/* Messages quote names from models, and end up on terminals: C0 and C1 controls must not, nor
 * marks of direction. */
static void copy_without_controls(char *to, const char *from)
{
    for (const unsigned char *c = (const unsigned char *)from; *c; c++) {
        const size_t mark_size = oar__direction_mark_size((const char *)c);

        if (mark_size) {
            *to++ = '?';
            c += mark_size - 1;
        } else if (c[0] == 0xc2 && c[1] >= 0x80 && c[1] < 0xa0) {
            *to++ = '?';
            c++;
        } else {
            *to++ = (char)(*c < 0x20 || *c == 0x7f ? '?' : *c);
        }
    }
    *to = '\0';
}

void oar__format_message(char result[OAR_MESSAGE_SIZE], const char *format, va_list values)
{
    const locale_t hosts = uselocale(oar__c_locale());
    char text[OAR_MESSAGE_SIZE];

    if (vsnprintf(text, sizeof text, format, values) >= (int)sizeof text)
        memcpy(text + sizeof text - sizeof "...", "...", sizeof "...");
    uselocale(hosts);
    copy_without_controls(result, text);
}

void oar__set_message_v(const char *format, va_list values)
{
    oar__format_message(message, format, values);
}

void oar__set_message(const char *format, ...)
{
    va_list values;
    va_start(values, format);
    oar__set_message_v(format, values);
    va_end(values);
}

void oar__add_context(const char *format, ...)
{
    char context[OAR_MESSAGE_SIZE];
    va_list values;

    va_start(values, format);
    oar__format_message(context, format, values);
    va_end(values);
    /* A long name must leave room for the cause. */
    oar__set_message("%.*s: %s", OAR_MESSAGE_SIZE / 4, context, message);
}

const char *oar__message(void)
{
    return message;
}

const char *oar_last_error(void)
{
    return message;
}

const char *oar_status_name(oar_status status)
{
#define NAME(id, text) text,
    static const char *const names[] = {OAR_STATUSES(NAME)};
#undef NAME
    return (size_t)status < sizeof names / sizeof *names ? names[status] : "unknown status";
}
