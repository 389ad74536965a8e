/* Warnings about variables that are set in vain. Each is given once, under the load lock. */
#ifndef DAT_ENVIRONMENT_H
#define DAT_ENVIRONMENT_H

#include <stdbool.h>

/* For each variable whose name is nearly that of a setting. */
void environment_warn_of_misspelt(void);

/* For the variables of OFA DAPL that none of our providers reads. */
void environment_warn_of_unused(void);

/* Warns of the settings of scm and ucm, if the first adapter that opens is of another kind. */
void environment_note_open(const char *adapter, bool is_scm_or_ucm);

#endif
