/* oarlock conform: hands the command line to a program of its own, which lies among the plugins. */
#include "commands.h"

#include <dlfcn.h>
#include <errno.h>
#include <libgen.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

bool conform_command(session *work)
{
    char library[PATH_MAX], **line = work->given->line;
    Dl_info info;

    /* The version's text lies in the library. */
    if (!dladdr(oar_version(), &info) || !realpath(info.dli_fname, library))
        return fail("cannot find the folder of the library");

    char *program = line[0] = format_text("%s/oarlock/conform", dirname(library));
    if (program && execv(program, line) != 0)
        report_failure("cannot start '%s': %s", program, strerror(errno));
    free(program);
    return false;
}
