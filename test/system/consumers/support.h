/*
 * What the consumers share. Nothing here returns after a failure.
 *
 * The adapter and the buffers are those of tools/lib/client.h. The rest of tools/lib speaks only
 * DAT 2.0, whereas these helpers are built for both APIs, so that each call goes through libdat
 * too.
 */
#ifndef TEST_SYSTEM_CONSUMERS_SUPPORT_H
#define TEST_SYSTEM_CONSUMERS_SUPPORT_H

#include "test/system/consumers/address.h"
#include "test/system/consumers/job.h"
#include "test/system/consumers/version.h"
#include "tools/lib/client.h"

#define MUST(call) check_status(call, DAT_SUCCESS, #call, __FILE__, __LINE__)
/* Compares the type alone, as programs do. */
#define REFUSED(call, type) check_status(call, type, #call, __FILE__, __LINE__)

void check_status(DAT_RETURN status, DAT_RETURN type, const char *call, const char *file, int line);

void adapter_open(struct adapter *adapter, char *name);

/* Queries an open adapter, and makes its PZ. */
void adapter_prepare(struct adapter *adapter);

/* That of ucm's port addresses is AF_INET6. */
int family_of(const struct adapter *adapter);
bool is_tcp(const struct adapter *adapter);

/* Fills the array, and returns how many there are. */
int list_adapters(DAT_PROVIDER_INFO *infos, int room);

DAT_EVD_HANDLE evd_create(const struct adapter *adapter, DAT_COUNT length, int flags);

/* What a peer needs in order to reach a region. */
struct window {
	DAT_VADDR address;
	DAT_RMR_CONTEXT context;
};

/* Zeroed memory with every right. Freeing it unmaps it, so a late access is a crash. */
struct buffer region_create(const struct adapter *adapter, size_t size);
void region_free(const struct buffer *region);

struct window window_of(const struct buffer *region);
DAT_LMR_TRIPLET local_segment(const struct buffer *region, const void *bytes, size_t size);
DAT_RMR_TRIPLET remote_segment(struct window window, size_t offset, size_t size);

/* Each posts one segment, with the default flags. */
void post_send(DAT_EP_HANDLE ep, DAT_LMR_TRIPLET local, uint64_t id);
void post_receive(DAT_EP_HANDLE ep, DAT_LMR_TRIPLET local, uint64_t id);
void post_write(DAT_EP_HANDLE ep, DAT_LMR_TRIPLET local, DAT_RMR_TRIPLET remote, uint64_t id);
void post_read(DAT_EP_HANDLE ep, DAT_LMR_TRIPLET local, DAT_RMR_TRIPLET remote, uint64_t id);

/* False if the EVD is empty. */
bool try_dequeue(DAT_EVD_HANDLE evd, DAT_EVENT *event);

/* The next event, by dat_evd_dequeue or by dat_evd_wait. */
DAT_EVENT poll_event(DAT_EVD_HANDLE evd);
DAT_EVENT await_event(DAT_EVD_HANDLE evd, DAT_EVENT_NUMBER number);

void check_event(const DAT_EVENT *event, DAT_EVENT_NUMBER number);

/* The event must be a successful completion. */
DAT_DTO_COMPLETION_EVENT_DATA completion_of(DAT_EVENT event);

#endif
