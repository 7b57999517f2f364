/* Lines, tables and failures.
 *
 * All text passes through here, where whatever a terminal would not show as text becomes `?`. So a
 * name from a model can neither start a line nor send an escape sequence.
 *
 * In the whole command, a function that returns false or NULL has already said why. */
#ifndef OARLOCK_TOOLS_TERMINAL_H
#define OARLOCK_TOOLS_TERMINAL_H

#include <oarlock/oarlock.h>

#include <stdbool.h>

#define LENGTH(array) (sizeof(array) / sizeof *(array))

/* Results, on stdout. */
void print(const char *format, ...) OAR_PRINTF(1, 2);
void end_line(void);
#define print_line(...) (print(__VA_ARGS__), end_line())

/* Lines on stderr. After a failure the command cannot exit with 0. */
void remark(const char *format, ...) OAR_PRINTF(1, 2);
void report_failure(const char *format, ...) OAR_PRINTF(1, 2);
#define fail(...) (report_failure(__VA_ARGS__), false)

/* On stderr: a bar that is erased at the end, or without a terminal a line now and then. */
void show_progress(const char *activity, size_t done, size_t total);

/* Reports the library's message unless `status` is OAR_OK. */
bool succeeded(oar_status status);

/* Flushes stdout, and says whether all went well since the command started. */
bool finish_output(void);

/* These report running out of memory, and their results go to free(). */
void *allocate(size_t count, size_t size); /* zeroed */
void *reallocate(void *memory, size_t size);
char *format_text(const char *format, ...) OAR_PRINTF(1, 2);

/* The list `items` with room for one more than `count`, or NULL. */
void *make_room(void *items, size_t count, size_t *capacity, size_t size);

void make_printable(char *text);

/* A few words, returned by value to be printed at once. */
typedef struct short_text {
    char text[192];
} short_text;

short_text bytes_text(uint64_t bytes);                       /* such as "1.5 MiB" */
short_text time_text(double microseconds, bool is_measured); /* "1.50 ms"; an estimate has a ~ */

/* Cells in aligned columns, filled row by row. */
typedef struct table {
    const char *alignment; /* 'l' or 'r' for each column */
    char **cells;
    size_t count, capacity;
} table;

void add_cell(table *rows, const char *format, ...) OAR_PRINTF(2, 3);

/* A row of fixed texts, up to a NULL. */
void add_titles(table *rows, const char *const *titles);
#define ADD_TITLES(rows, ...) add_titles(rows, (const char *const[]){__VA_ARGS__, NULL})

/* Prints the table, indented, and frees its cells. */
void print_table(table *rows);

#endif
