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

oar_status choose_subjects(const char *list, bool is_chosen[SUBJECT_COUNT])
{
    memset(is_chosen, !list, SUBJECT_COUNT);
    while (list) {
        const size_t length = strcspn(list, ",");
        int subject = 0;

        while (!is_named(subject, list, length))
            if (++subject == SUBJECT_COUNT)
                return oar__fail(OAR_BAD_ARGUMENT, "there is no op '%.*s'", (int)length, list);
        is_chosen[subject] = true;
        list = list[length] ? list + length + 1 : NULL;
    }
    return OAR_OK;
}
