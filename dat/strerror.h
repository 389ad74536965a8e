/* The names of return codes. */
#ifndef DAT_STRERROR_H
#define DAT_STRERROR_H

#include <dat2/udat.h>
#include <stdbool.h>

/* False if the code is not defined. Even then both strings are set, as callers print them. */
bool status_names(DAT_RETURN status, const char **type, const char **subtype);

#endif
