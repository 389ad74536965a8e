#include "test/system/consumers/support.h"

#include <sys/mman.h>

enum {
	ASYNC_LENGTH = 8
};

void check_status(DAT_RETURN status, DAT_RETURN type, const char *call, const char *file, int line)
{
	const char *major = "", *minor = "";

	if (type ? DAT_GET_TYPE(status) == type : status == DAT_SUCCESS)
		return;
	dat_strerror(status, &major, &minor);
	fail("%s:%d: 0x%x (%s %s), not 0x%x, from %s", file, line, status, major, minor, type,
	     call);
	job_abort();
}

void adapter_open(struct adapter *adapter, char *name)
{
	*adapter = (struct adapter){ 0 };
	MUST(dat_ia_open(name, ASYNC_LENGTH, &adapter->async_evd, &adapter->ia));
	adapter_prepare(adapter);
}

void adapter_prepare(struct adapter *adapter)
{
	MUST(adapter_query(adapter));
	CHECK(adapter->provider.dapl_version_major == DAT_VERSION_MAJOR);
	CHECK(adapter->provider.dapl_version_minor == DAT_VERSION_MINOR);
	MUST(dat_pz_create(adapter->ia, &adapter->pz));
}

int family_of(const struct adapter *adapter)
{
	return adapter_attribute_is(adapter, "DAT_IB_PROVIDER_NAME", "UCM") ? AF_INET6 : AF_INET;
}

bool is_tcp(const struct adapter *adapter)
{
	return adapter_attribute_is(adapter, "DAT_TRANSPORT", "TCP");
}

int list_adapters(DAT_PROVIDER_INFO *infos, int room)
{
	DAT_COUNT count;

	MUST(adapter_list(infos, room, &count));
	CHECK(count <= room);
	return count;
}

DAT_EVD_HANDLE evd_create(const struct adapter *adapter, DAT_COUNT length, int flags)
{
	DAT_EVD_HANDLE evd;

	MUST(dat_evd_create(adapter->ia, length, DAT_HANDLE_NULL, (DAT_EVD_FLAGS)flags, &evd));
	return evd;
}

struct buffer region_create(const struct adapter *adapter, size_t size)
{
	void *bytes = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	struct buffer region = { .bytes = bytes, .size = size };
	DAT_VADDR address;
	DAT_VLEN registered;

	CHECK(bytes != MAP_FAILED);
	MUST(dat_lmr_create(adapter->ia, DAT_MEM_TYPE_VIRTUAL,
			    (DAT_REGION_DESCRIPTION){ .for_va = bytes }, size, adapter->pz,
			    PRIVILEGES(DAT_MEM_PRIV_ALL_FLAG), &region.lmr, &region.lmr_context,
			    &region.rmr_context, &registered, &address));
	CHECK(registered == size && address == (uintptr_t)bytes);
	return region;
}

void region_free(const struct buffer *region)
{
	MUST(dat_lmr_free(region->lmr));
	CHECK(munmap(region->bytes, region->size) == 0);
}

struct window window_of(const struct buffer *region)
{
	return (struct window){ (uintptr_t)region->bytes, region->rmr_context };
}

DAT_LMR_TRIPLET local_segment(const struct buffer *region, const void *bytes, size_t size)
{
	return (DAT_LMR_TRIPLET){ .lmr_context = region->lmr_context,
				  .virtual_address = (uintptr_t)bytes,
				  .segment_length = size,
				  ANY_PADDING };
}

DAT_RMR_TRIPLET remote_segment(struct window window, size_t offset, size_t size)
{
	return (DAT_RMR_TRIPLET){ .rmr_context = window.context,
				  .REMOTE_ADDRESS = window.address + offset,
				  .segment_length = size,
				  ANY_PADDING };
}

void post_send(DAT_EP_HANDLE ep, DAT_LMR_TRIPLET local, uint64_t id)
{
	MUST(dat_ep_post_send(ep, 1, &local, cookie_of(id), DAT_COMPLETION_DEFAULT_FLAG));
}

void post_receive(DAT_EP_HANDLE ep, DAT_LMR_TRIPLET local, uint64_t id)
{
	MUST(dat_ep_post_recv(ep, 1, &local, cookie_of(id), DAT_COMPLETION_DEFAULT_FLAG));
}

void post_write(DAT_EP_HANDLE ep, DAT_LMR_TRIPLET local, DAT_RMR_TRIPLET remote, uint64_t id)
{
	MUST(dat_ep_post_rdma_write(ep, 1, &local, cookie_of(id), &remote,
				    DAT_COMPLETION_DEFAULT_FLAG));
}

void post_read(DAT_EP_HANDLE ep, DAT_LMR_TRIPLET local, DAT_RMR_TRIPLET remote, uint64_t id)
{
	MUST(dat_ep_post_rdma_read(ep, 1, &local, cookie_of(id), &remote,
				   DAT_COMPLETION_DEFAULT_FLAG));
}

bool try_dequeue(DAT_EVD_HANDLE evd, DAT_EVENT *event)
{
	DAT_RETURN status = dat_evd_dequeue(evd, event);

	if (status != DAT_SUCCESS)
		REFUSED(status, DAT_QUEUE_EMPTY);
	CHECK(status != DAT_SUCCESS || event->evd_handle == evd);
	return status == DAT_SUCCESS;
}

DAT_EVENT poll_event(DAT_EVD_HANDLE evd)
{
	DAT_EVENT event;

	while (!try_dequeue(evd, &event))
		job_poll("an event");
	return event;
}

DAT_EVENT await_event(DAT_EVD_HANDLE evd, DAT_EVENT_NUMBER number)
{
	DAT_EVENT event;
	DAT_COUNT more;

	MUST(dat_evd_wait(evd, JOB_PATIENCE_US, 1, &event, &more));
	check_event(&event, number);
	CHECK(event.evd_handle == evd);
	return event;
}

void check_event(const DAT_EVENT *event, DAT_EVENT_NUMBER number)
{
	if (event->event_number == number)
		return;
	fail("event 0x%x came in place of 0x%x", event->event_number, number);
	job_abort();
}

DAT_DTO_COMPLETION_EVENT_DATA completion_of(DAT_EVENT event)
{
	DAT_DTO_COMPLETION_EVENT_DATA done = event.event_data.dto_completion_event_data;

	check_event(&event, DAT_DTO_COMPLETION_EVENT);
	if (done.status == DAT_DTO_SUCCESS)
		return done;
	fail("transfer 0x%llx ended with status %d", (unsigned long long)done.user_cookie.as_64,
	     done.status);
	job_abort();
}
