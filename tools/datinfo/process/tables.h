/* An adapter's objects, for people. */
#ifndef TOOLS_DATINFO_PROCESS_TABLES_H
#define TOOLS_DATINFO_PROCESS_TABLES_H

#include "tools/datinfo/output.h"

/* Prints each of the document's "adapters". Unless it is verbose, long tables are cut short. */
void tables_print(uint64_t watch_ms, bool is_verbose);

#endif
