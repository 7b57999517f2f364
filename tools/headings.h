/* The rows of a text that are no data: titles, the header, and totals. */
#ifndef OARLOCK_TOOLS_HEADINGS_H
#define OARLOCK_TOOLS_HEADINGS_H

#include "cells.h"

/* Passes over titles, and over the header too unless there is a `choice` of columns. Fails if the
 * first row could be read in two ways. */
bool skip_heading(row_reader *reader, const char *choice);

/* Of the row that was last read. */
bool is_header(const row_reader *row, const char *choice);
bool is_total(const row_reader *row);
bool starts_with_word(const row_reader *row);

#endif
