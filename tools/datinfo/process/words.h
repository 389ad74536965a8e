/* Short texts that the tables and the findings share. Each lasts to the end of its statement. */
#ifndef TOOLS_DATINFO_PROCESS_WORDS_H
#define TOOLS_DATINFO_PROCESS_WORDS_H

#include "tools/datinfo/process/answer.h"

struct words {
	char text[320];
};

struct words words(const char *format, ...) PRINTF_LIKE(1);
/* "2.5 s", "14 min" */
struct words time_words(uint64_t milliseconds);
/* "1 event", "2 events" */
struct words count_words(uint64_t count, const char *noun);
/* "192.0.2.1:4000", or "-" */
struct words peer_words(json_object *row);

#endif
