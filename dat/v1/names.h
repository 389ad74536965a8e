/* Adapters as DAT 1.2 programs know them. This is part of libdat2's registry, not of libdat. */
#ifndef DAT_V1_NAMES_H
#define DAT_V1_NAMES_H

#include "dat/entry.h"
#include "util/resolve.h"

#define V1_MAJOR 1
#define V1_MINOR 2

/* An entry for 1.x, with the library that opens it. */
struct entry v1_effective(const struct entry *entry);

/*
 * Appends the entries that a 1.2 program can open: those for 1.x, and then those for 2.x whose
 * names are not taken. False if memory is short.
 */
bool v1_translate(const struct entry_list *from, struct entry_list *to);

/* Whether it has the form of a name in OFA DAPL's dat.conf for 1.2. */
bool v1_is_stock_name(const char *name);

/* Appends an entry if `name` is such a name and the host has its adapter. False as above. */
bool v1_add_stock_name(const struct host_view *view, const char *name, struct entry_list *list);

#endif
