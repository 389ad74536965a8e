/* Calling DAT, and putting its codes into words. */
#ifndef TOOLS_LIB_CALL_H
#define TOOLS_LIB_CALL_H

#include <dat2/udat.h>
/* The extensions build on udat.h. */
#include <dat2/dat_ib_extensions.h>

#include <stdbool.h>
#include <string.h>

/* CALL(dat_pz_free, pz) is true on success. Otherwise it fails, naming the call and its code. */
#define CALL(function, ...) call_succeeded(#function, function(__VA_ARGS__))
/* The same, and the time that it took is noted under a label (see timing.h). */
#define TIMED_CALL(label, function, ...) \
	(call_begin(), call_succeeded(#function, call_end(label, function(__VA_ARGS__))))

bool call_succeeded(const char *function, DAT_RETURN code);
void call_begin(void);
DAT_RETURN call_end(const char *label, DAT_RETURN code);

static inline DAT_IB_EXTENSION_EVENT_DATA extension_of(const DAT_EVENT *event)
{
	DAT_IB_EXTENSION_EVENT_DATA extension;

	memcpy(&extension, event->event_extension_data, sizeof(extension));
	return extension;
}

/* "DAT_INVALID_HANDLE, DAT_INVALID_HANDLE_EP". Valid until this thread's next use. */
const char *return_words(DAT_RETURN code);
/*
 * "the peer disconnected or died (DISCONNECTED)". This and the next add what is known of a stall
 * that came just before, which can take most of a second. Valid until this thread's next use.
 */
const char *event_words(DAT_EVENT_NUMBER number);
/* "the message is longer than the receive (LOCAL_LENGTH)" */
const char *completion_words(DAT_DTO_COMPLETION_STATUS status);

#endif
