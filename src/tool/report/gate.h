/* The thresholds of --fail-under. */
#ifndef PRF_TOOL_REPORT_GATE_H
#define PRF_TOOL_REPORT_GATE_H

#include "tool/coverage/coverage.h"

/* Adds those of "lines=80,diff=90". Returns NULL, or what is wrong as a new string. */
char *add_thresholds(struct gate *gate, const char *typed);

/* Sets each threshold's verdict. */
void judge(struct gate *gate, const struct total *totals);

/* Says by how much each was missed. True if none was. */
bool announce(const struct gate *gate, const struct total *totals);

void free_gate(struct gate *gate);

#endif
