/* The limit on open files as the cause of a failure. Over TCP, each connection takes one. */
#ifndef TOOLS_LIB_FILE_LIMIT_H
#define TOOLS_LIB_FILE_LIMIT_H

#include <stdbool.h>
#include <stddef.h>

/*
 * Appends the limit to a failure's message if it says that files ran out, or if there is hardly
 * room for "wanted" more. Few DAT codes can tell a want of files from any other.
 * Returns whether the message now names the limit.
 */
bool file_limit_explain(char *message, size_t size, size_t wanted);

#endif
