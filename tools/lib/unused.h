/*
 * Options that can have no effect in this run. "names" lists long options, between spaces, and
 * those that were not given are passed over. "why" ends the sentence "-x has no effect ...".
 */
#ifndef TOOLS_LIB_UNUSED_H
#define TOOLS_LIB_UNUSED_H

#include <stdbool.h>

/* Any of them is bad usage. */
bool unused_refuse(const char *names, const char *why);

/* A line for each. For options that OFA DAPL's tools accept, or that both ends are often given. */
void unused_note(const char *names, const char *why);
/* The same on stderr, where stdout is a list that programs read. */
void unused_remark(const char *names, const char *why);

#endif
