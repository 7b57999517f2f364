/* The forms of a report. */
#ifndef CONFORM_REPORT_H
#define CONFORM_REPORT_H

#include "engine.h"

#define NOTHING_OFFERED "it offers none of the cases that were drawn"

void print_report(const char *plugin, const conform_report *report);
void print_report_json(const char *plugin, const conform_report *report);

/* junit.c. If one returns false, it has said why. Clearing first finds a bad path at once, and
 * leaves no earlier report to be taken for this run's. */
bool clear_junit(const char *path);
bool write_junit(const char *path, const char *plugin, const conform_report *report);

#endif
