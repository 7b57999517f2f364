#include "measuring.h"

#include <err.h>
#include <stdlib.h>
#include <time.h>

void require(oar_status status)
{
    if (status != OAR_OK)
        errx(1, "%s", oar_last_error());
}

void *allocate(size_t count, size_t size)
{
    void *memory = calloc(count, size);

    if (!memory)
        errx(1, "out of memory");
    return memory;
}

long parse_number(const char *text, long least, long most)
{
    char *end;
    const long number = strtol(text, &end, 10);

    if (*end || number < least || number > most)
        errx(2, "'%s' is not a number from %ld to %ld", text, least, most);
    return number;
}

double now_ms(void)
{
    struct timespec time;

    clock_gettime(CLOCK_MONOTONIC, &time);
    return (double)time.tv_sec * 1e3 + (double)time.tv_nsec * 1e-6;
}

static int compare(const void *left, const void *right)
{
    const double a = *(const double *)left, b = *(const double *)right;
    return (a > b) - (a < b);
}

double median(double *values, size_t count)
{
    qsort(values, count, sizeof *values, compare);
    return values[count / 2];
}
