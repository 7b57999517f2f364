/* Lists of words with one space between, as the tables of names hold them. */
#ifndef OAR_BASE_WORDS_H
#define OAR_BASE_WORDS_H

#include <stdbool.h>
#include <string.h>

/* A part of a text. */
typedef struct oar_word {
    const char *start;
    int length;
} oar_word;

/* Takes the first word off a list. It is empty if the list is. */
static inline oar_word oar__next_word(const char **list)
{
    const oar_word word = {*list, (int)strcspn(*list, " ")};

    *list += word.length + (word.start[word.length] == ' ');
    return word;
}

static inline bool oar__has_word(const char *list, const char *wanted)
{
    while (*list) {
        const oar_word word = oar__next_word(&list);
        if (word.length && !strncmp(word.start, wanted, word.length) && !wanted[word.length])
            return true;
    }
    return false;
}

#endif
