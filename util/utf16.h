/* Text that Windows saved as UTF-16. */
#ifndef UTIL_UTF16_H
#define UTIL_UTF16_H

#include <stddef.h>

/*
 * If the allocated text starts with UTF-16's byte-order mark, replaces it with UTF-8 that is
 * followed by a NUL. Returns 0 or an errno value.
 */
int utf16_decode(char **text, size_t *size);

#endif
