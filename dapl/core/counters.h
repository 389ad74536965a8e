/* The counter calls of the IB extensions. Counter n goes to element n, even if read alone. */
#ifndef DAPL_CORE_COUNTERS_H
#define DAPL_CORE_COUNTERS_H

#include <dat2/dat_ib_extensions.h>
#include <stdarg.h>
#include <stdbool.h>

DAT_RETURN counters_query(DAT_HANDLE handle, va_list arguments);
/* To the log: the library never writes to stdout. */
DAT_RETURN counters_print(DAT_HANDLE handle, va_list arguments);
/* The port's own counters show what was counted between a start and a stop. */
DAT_RETURN counters_sample(DAT_IA_HANDLE handle, DAT_IA_COUNTER_TYPE group, bool starting);

#endif
