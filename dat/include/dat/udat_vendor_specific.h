/*
 * Vendor additions to udat.h. There are none; programs that include this file still compile.
 */
#ifndef DAT1_UDAT_VENDOR_SPECIFIC_H
#define DAT1_UDAT_VENDOR_SPECIFIC_H

#include <dat/dat_vendor_specific.h>

#endif
