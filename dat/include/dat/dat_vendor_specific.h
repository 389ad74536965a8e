/*
 * Vendor additions to dat.h. There are none; programs that include this file still compile.
 */
#ifndef DAT1_DAT_VENDOR_SPECIFIC_H
#define DAT1_DAT_VENDOR_SPECIFIC_H

#endif
