/* Finds an LMR by its context: 2.0's dat_rmr_bind wants the handle, and 1.2's is not given it. */
#ifndef DAT_V1_REGIONS_H
#define DAT_V1_REGIONS_H

#include <dat/udat.h>
#include <stdbool.h>

/* `ia` is always the adapter's number. regions_add returns false if memory is short. */
bool regions_add(DAT_IA_HANDLE ia, DAT_LMR_CONTEXT context, DAT_LMR_HANDLE lmr);
void regions_remove(DAT_IA_HANDLE ia, DAT_LMR_CONTEXT context, DAT_LMR_HANDLE lmr);
void regions_remove_all(DAT_IA_HANDLE ia);

/* Null if there is none. */
DAT_LMR_HANDLE regions_find(DAT_IA_HANDLE ia, DAT_LMR_CONTEXT context);

#endif
