/* Posting. Segment lists are converted on the stack, as a provider copies them during the post. */
#include "dat/v1/convert.h"

struct list {
	DAT2_LMR_TRIPLET *segments; /* null if the caller's is, for the provider to judge */
	DAT2_LMR_TRIPLET room[MAX_SEGMENTS];
};

/* The count is argument 2 of every post. */
static inline DAT_RETURN list_to_v2(struct list *list, DAT_COUNT count, const DAT_LMR_TRIPLET *from)
{
	list->segments = from ? list->room : NULL;
	if ((DAT_UINT32)count > MAX_SEGMENTS)
		return BAD_ARGUMENT(2);
	return from ? segments_to_v2(list->room, from, (size_t)count) : DAT_SUCCESS;
}

static inline const DAT2_RMR_TRIPLET *remote_to_v2(DAT2_RMR_TRIPLET *to,
						   const DAT_RMR_TRIPLET *from)
{
	if (!from)
		return NULL;
	to->virtual_address = from->target_address;
	to->segment_length = clamped(from->segment_length);
	to->rmr_context = from->rmr_context;
	return to;
}

DAT_RETURN dat_ep_post_send(DAT_EP_HANDLE ep, DAT_COUNT num_segments, DAT_LMR_TRIPLET *local_iov,
			    DAT_DTO_COOKIE cookie, DAT_COMPLETION_FLAGS flags)
{
	struct list list;
	DAT_RETURN status = list_to_v2(&list, num_segments, local_iov);

	if (status)
		return status;
	return LOWER(dat_ep_post_send, ep, num_segments, list.segments, cookie_to_v2(cookie),
		     (DAT2_COMPLETION_FLAGS)flags);
}

DAT_RETURN dat_ep_post_recv(DAT_EP_HANDLE ep, DAT_COUNT num_segments, DAT_LMR_TRIPLET *local_iov,
			    DAT_DTO_COOKIE cookie, DAT_COMPLETION_FLAGS flags)
{
	struct list list;
	DAT_RETURN status = list_to_v2(&list, num_segments, local_iov);

	if (status)
		return status;
	return LOWER(dat_ep_post_recv, ep, num_segments, list.segments, cookie_to_v2(cookie),
		     (DAT2_COMPLETION_FLAGS)flags);
}

DAT_RETURN dat_ep_post_rdma_read(DAT_EP_HANDLE ep, DAT_COUNT num_segments,
				 DAT_LMR_TRIPLET *local_iov, DAT_DTO_COOKIE cookie,
				 const DAT_RMR_TRIPLET *remote_iov, DAT_COMPLETION_FLAGS flags)
{
	DAT2_RMR_TRIPLET remote;
	struct list list;
	DAT_RETURN status = list_to_v2(&list, num_segments, local_iov);

	if (status)
		return status;
	return LOWER(dat_ep_post_rdma_read, ep, num_segments, list.segments, cookie_to_v2(cookie),
		     remote_to_v2(&remote, remote_iov), (DAT2_COMPLETION_FLAGS)flags);
}

DAT_RETURN dat_ep_post_rdma_write(DAT_EP_HANDLE ep, DAT_COUNT num_segments,
				  DAT_LMR_TRIPLET *local_iov, DAT_DTO_COOKIE cookie,
				  const DAT_RMR_TRIPLET *remote_iov, DAT_COMPLETION_FLAGS flags)
{
	DAT2_RMR_TRIPLET remote;
	struct list list;
	DAT_RETURN status = list_to_v2(&list, num_segments, local_iov);

	if (status)
		return status;
	return LOWER(dat_ep_post_rdma_write, ep, num_segments, list.segments, cookie_to_v2(cookie),
		     remote_to_v2(&remote, remote_iov), (DAT2_COMPLETION_FLAGS)flags);
}

DAT_RETURN dat_srq_post_recv(DAT_SRQ_HANDLE srq, DAT_COUNT num_segments, DAT_LMR_TRIPLET *local_iov,
			     DAT_DTO_COOKIE cookie)
{
	struct list list;
	DAT_RETURN status = list_to_v2(&list, num_segments, local_iov);

	if (status)
		return status;
	return LOWER(dat_srq_post_recv, srq, num_segments, list.segments, cookie_to_v2(cookie));
}
