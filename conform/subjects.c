#include "subjects.h"

#include "base/status.h"

#include <string.h>

const char *subject_name(int subject)
{
#define OP(id, name) #name,
#define GRAPH(name) ("graph-" #name),
    static const char *const names[] = {OAR_OPS(OP) GRAPH_KINDS(GRAPH) "device"};
#undef OP
#undef GRAPH
    return names[subject];
}

static bool is_named(int subject, const char *word, size_t length)
{
    return strncmp(subject_name(subject), word, length) == 0 && !subject_name(subject)[length];
}

static oar_status unknown_name(const char *word, size_t length)
{
    oar__set_message("there is no op '%.*s', only", (int)length, word);
    for (int subject = 0; subject < SUBJECT_COUNT; subject++)
        oar__set_message("%s%s %s", oar__message(), subject ? "," : "", subject_name(subject));
    return OAR_BAD_ARGUMENT;
}

oar_status choose_subjects(const char *list, bool is_chosen[SUBJECT_COUNT])
{
    memset(is_chosen, !list, SUBJECT_COUNT);
    while (list) {
        const size_t length = strcspn(list, ",");
        int subject = 0;

        while (!is_named(subject, list, length))
            if (++subject == SUBJECT_COUNT)
                return unknown_name(list, length);
        is_chosen[subject] = true;
        list = list[length] ? list + length + 1 : NULL;
    }
    return OAR_OK;
}
