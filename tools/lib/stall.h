/* What is known of a stall, in words. Each text is valid until this thread's next use. */
#ifndef TOOLS_LIB_STALL_H
#define TOOLS_LIB_STALL_H

#include "tools/lib/address.h"

/* This thread is connecting there. NULL once it has its connection. */
void stall_note_call(const union address *address, DAT_CONN_QUAL qualifier);

/* "timed out after 15 s waiting for WHAT: ...". Use it once progress_has_stopped(). */
const char *stall_timeout_words(double limit, const char *what);

/* For a wait whose connection has ended, with what is known of any stall before that. */
const char *stall_loss_words(const char *what);

/* For a connection that has ended: "; nothing had moved for 14 s: ...", or "" after no stall. */
const char *stall_ending_words(void);

/* For a connect that has failed: ", at 192.0.2.1 port 45248", or "" if none was noted. */
const char *stall_call_words(void);

#endif
