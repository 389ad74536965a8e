/*
 * Vendor additions to dat.h. There are none; programs that include this file still compile.
 */
#ifndef DAT2_DAT_VENDOR_SPECIFIC_H
#define DAT2_DAT_VENDOR_SPECIFIC_H

#endif
