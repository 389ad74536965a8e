/*
 * Preloaded under a tool, this plants the fault that $PLANT names. Most are in each RDMA write
 * whose first segment has 777 bytes, and "byte" is also in private data of 33. "scatter" swaps the
 * last two segments of a receive whose last has 777 bytes, and "late" delays each listen by a
 * second. "astray" and "last_words" are in the connect of the matrix's timeout cases.
 */
#include <dat2/udat.h>
/* The extensions build on udat.h. */
#include <dat2/dat_ib_extensions.h>

#include <dlfcn.h>
#include <signal.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum {
	MARKED_SEGMENT = 777,
	MARKED_PRIVATE_DATA = 33,
	MARKED_TIMEOUT = 250000,
};

#define REAL(function) ((__typeof__(function) *)dlsym(RTLD_NEXT, #function))

static bool is_planted(const char *fault)
{
	const char *wanted = getenv("PLANT");

	return wanted && strcmp(wanted, fault) == 0;
}

DAT_RETURN dat_ep_post_rdma_write(DAT_EP_HANDLE ep, DAT_COUNT num_segments,
				  DAT_LMR_TRIPLET *local_iov, DAT_DTO_COOKIE cookie,
				  const DAT_RMR_TRIPLET *remote_iov, DAT_COMPLETION_FLAGS flags)
{
	const bool marked = local_iov->segment_length == MARKED_SEGMENT;
	DAT_UINT64 counters[DCNT_EP_ALL_COUNTERS];

	if (marked && is_planted("byte"))
		((uint8_t *)(uintptr_t)local_iov[num_segments - 1].virtual_address)[500] ^= 0x10;
	if (marked && is_planted("loss"))
		return DAT_SUCCESS;
	if (marked && is_planted("miscount"))
		dat_ib_query_counters(ep, DCNT_EP_POST_WRITE, counters, 1);
	if (marked && is_planted("crash"))
		raise(SIGKILL);
	while (marked && is_planted("hang"))
		pause();
	return REAL(dat_ep_post_rdma_write)(ep, num_segments, local_iov, cookie, remote_iov, flags);
}

DAT_RETURN dat_ep_post_recv(DAT_EP_HANDLE ep, DAT_COUNT num_segments, DAT_LMR_TRIPLET *local_iov,
			    DAT_DTO_COOKIE cookie, DAT_COMPLETION_FLAGS flags)
{
	if (num_segments > 1 && local_iov[num_segments - 1].segment_length == MARKED_SEGMENT &&
	    is_planted("scatter")) {
		DAT_LMR_TRIPLET last = local_iov[num_segments - 1];

		local_iov[num_segments - 1] = local_iov[num_segments - 2];
		local_iov[num_segments - 2] = last;
	}
	return REAL(dat_ep_post_recv)(ep, num_segments, local_iov, cookie, flags);
}

DAT_RETURN dat_psp_create(DAT_IA_HANDLE ia, DAT_CONN_QUAL conn_qual, DAT_EVD_HANDLE evd,
			  DAT_PSP_FLAGS flags, DAT_PSP_HANDLE *psp)
{
	if (is_planted("late"))
		sleep(1);
	return REAL(dat_psp_create)(ia, conn_qual, evd, flags, psp);
}

DAT_RETURN dat_ep_connect(DAT_EP_HANDLE ep, DAT_IA_ADDRESS_PTR remote_address,
			  DAT_CONN_QUAL remote_qual, DAT_TIMEOUT timeout,
			  DAT_COUNT private_data_size, DAT_PVOID private_data, DAT_QOS qos,
			  DAT_CONNECT_FLAGS flags)
{
	if (private_data_size == MARKED_PRIVATE_DATA && is_planted("byte"))
		((uint8_t *)private_data)[20] ^= 0x10;
	if (timeout == MARKED_TIMEOUT && is_planted("astray"))
		remote_qual = 1;
	if (timeout == MARKED_TIMEOUT && is_planted("last_words")) {
		fputs("last words\n", stderr);
		raise(SIGKILL);
	}
	return REAL(dat_ep_connect)(ep, remote_address, remote_qual, timeout, private_data_size,
				    private_data, qos, flags);
}
