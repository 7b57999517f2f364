#include "matching.h"

#include "columns.h"

#include <stdlib.h>
#include <string.h>

/* The VALUE of `word` if its NAME is `name`. Either of them may hold a '='. */
static const char *value_for(const char *word, const char *name)
{
    const size_t length = strlen(name);
    return strncmp(word, name, length) == 0 && word[length] == '=' ? word + length + 1 : NULL;
}

static size_t named_input(const oar_model_info *info, const char *word)
{
    size_t index = 0;
    while (index < info->input_count && !value_for(word, info->inputs[index].name))
        index++;
    return index;
}

static bool match_named(const oar_model_info *info, const word_list *words, const char *option,
                        const char **values)
{
    for (size_t i = 0; i < words->count; i++) {
        const char *word = words->items[i];
        const size_t index = named_input(info, word);

        if (index < info->input_count) {
            if (values[index])
                return fail("%s is given twice for '%s'", option, info->inputs[index].name);
            values[index] = value_for(word, info->inputs[index].name);
        } else if (strchr(word, '=') && !names_file(word)) {
            report_failure("%s %s: the model has no input named '%.*s'", option, word,
                           (int)strcspn(word, "="), word);
            for (size_t input = 0; input < info->input_count; input++)
                remark("it has the input '%s'", info->inputs[input].name);
            return false;
        }
    }
    return true;
}

static bool match_unnamed(const oar_model_info *info, const word_list *words, const char *option,
                          const char **values)
{
    size_t index = 0;

    for (size_t i = 0; i < words->count; i++) {
        if (named_input(info, words->items[i]) < info->input_count)
            continue;
        while (index < info->input_count && values[index])
            index++;
        if (index == info->input_count)
            return fail("%s %s: one too many, since the model's inputs number %zu", option,
                        words->items[i], info->input_count);
        values[index] = words->items[i];
    }
    return true;
}

const char **match_inputs(const oar_model_info *info, const word_list *words, const char *option)
{
    const char **values = allocate(info->input_count, sizeof *values);

    if (values && match_named(info, words, option, values) &&
        match_unnamed(info, words, option, values))
        return values;
    free(values);
    return NULL;
}
