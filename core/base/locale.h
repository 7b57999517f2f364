/* The host program may have set any locale, such as one with a decimal comma. Whatever prints or
 * parses a float, ignores case or matches a pattern does so in this one. */
#ifndef OAR_BASE_LOCALE_H
#define OAR_BASE_LOCALE_H

#include <locale.h>

/* The C library keeps this locale as a constant, so it cannot fail and needs no freeing. */
static inline locale_t oar__c_locale(void)
{
    return newlocale(LC_ALL_MASK, "C", (locale_t)0);
}

#endif
