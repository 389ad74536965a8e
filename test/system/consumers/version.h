/* All that differs between the 1.2 and the 2.0 build of a consumer. API_MAJOR chooses. */
#ifndef TEST_SYSTEM_CONSUMERS_VERSION_H
#define TEST_SYSTEM_CONSUMERS_VERSION_H

#if API_MAJOR == 1
#include <dat/udat.h>
#define PRIVILEGES(flags) (flags)
#define REJECTION(cr) (cr)
#define REMOTE_ADDRESS target_address
/* Programs leave it unset. */
#define ANY_PADDING .pad = 0xdeadbeef
#else
#include <dat2/udat.h>
#define PRIVILEGES(flags) (flags), DAT_VA_TYPE_VA
#define REJECTION(cr) (cr), 0, NULL
#define REMOTE_ADDRESS virtual_address
#define ANY_PADDING
#endif

#endif
