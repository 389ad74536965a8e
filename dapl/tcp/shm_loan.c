/*
 * Copying straight from the peer's memory. One word for each direction says how far its one loan
 * has come, so that the lender can take the memory back without the borrower's help.
 */
#include <errno.h>
#include <linux/futex.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "dapl/tcp/io.h"
#include "dapl/tcp/mapping.h"
#include "dapl/tcp/shm.h"
#include "util/log.h"
#include "util/seccomp.h"
#include "util/thread.h"

/* A copy takes a millisecond at most, so a borrower that is slower than this has been stopped. */
#define LONGEST_COPY (250 * NS_PER_MS)

static char loans; /* for ThreadSanitizer */

static bool change(atomic_uint *loan, unsigned int from, unsigned int to)
{
	return atomic_compare_exchange_strong(loan, &from, to);
}

/* ---- The lender ---- */

void stream_lend(struct stream *stream)
{
	stream->shm->own->loan = SHM_LOAN_OFFERED;
	stream->shm->next_flags = SHM_LOAN;
}

enum stream_loan stream_loan_answer(const struct stream *stream)
{
	unsigned int state = stream->shm->own->loan;

	HAPPENS_AFTER(loans);
	if (state >= SHM_LOAN_OFFERED && state <= SHM_LOAN_RECALLED)
		return LOAN_UNANSWERED;
	return state > LOAN_UNANSWERED && state < LOAN_GARBLED ? state : LOAN_GARBLED;
}

void stream_recall(struct stream *stream)
{
	atomic_uint *loan = &stream->shm->own->loan;

	if (change(loan, SHM_LOAN_OFFERED, SHM_LOAN_RECALLED) ||
	    !change(loan, SHM_LOAN_COPYING, SHM_LOAN_AWAITED))
		return;
	uint64_t deadline = clock_now() + LONGEST_COPY;
	struct timespec until = clock_timespec(deadline);

	while (*loan == SHM_LOAN_AWAITED && clock_now() < deadline &&
	       !(stream->ops->poll(stream, EPOLLRDHUP) & EPOLLRDHUP))
		syscall(SYS_futex, loan, FUTEX_WAIT_BITSET, SHM_LOAN_AWAITED, &until, NULL,
			FUTEX_BITSET_MATCH_ANY);
	/* Its copy begins with the nonce, so when it runs again it reads nothing. */
	if (change(loan, SHM_LOAN_AWAITED, SHM_LOAN_RECALLED))
		mprotect(&stream->shm->segment->nonce, sizeof(uint64_t), PROT_NONE);
}

/* ---- The borrower ---- */

bool stream_is_loan(const struct stream *stream)
{
	return stream->shm->peeked & SHM_LOAN;
}

/*
 * Every read begins with the nonce, through the peer's own mapping. So it fails before it copies
 * anything if the peer has closed, or if its process number now belongs to another.
 */
static long read_after_nonce(const struct shm *shm, const struct iovec *pieces, size_t count,
			     struct iovec source)
{
	uint64_t nonce = ~shm->nonce;
	uintptr_t at = (uintptr_t)shm->peer->address + offsetof(struct shm_segment, nonce);
	struct iovec from[] = { { (void *)at, sizeof(nonce) }, source };
	struct iovec to[TRANSPORT_MAX_SEGMENTS + 2] = { { &nonce, sizeof(nonce) } };

	if (count)
		memcpy(to + 1, pieces, count * sizeof(*pieces));
	long size = syscall(SYS_process_vm_readv, shm->pid, to, count + 1, from, 2UL, 0UL);

	if (size >= 0 && nonce != shm->nonce)
		errno = ESRCH;
	return size < 0 || nonce != shm->nonce ? -1 : size - (long)sizeof(nonce);
}

/* Under an emulator, a peer's addresses may not be those that the kernel knows. */
static bool can_read_peer(struct shm *shm)
{
	errno = EPERM;
	if (!shm->pid || !seccomp_spares(SECCOMP_PROCESS_VM_READV))
		return false;
	if (!shm->is_peer_known)
		shm->is_peer_known = !read_after_nonce(shm, NULL, 0, (struct iovec){ 0 });
	return shm->is_peer_known;
}

static bool are_writable(const struct iovec *pieces, size_t count)
{
	for (size_t i = 0; i < count; i++)
		if (!mapping_is_usable(pieces[i].iov_base, pieces[i].iov_len, true))
			return false;
	return true;
}

static enum stream_loan copy(struct shm *shm, const struct wire_loan *loan,
			     const struct iovec *pieces, size_t count)
{
	struct iovec source = { (void *)(uintptr_t)loan->address, loan->length };
	bool can_read = can_read_peer(shm) && (uintptr_t)source.iov_base == loan->address;
	long size = can_read ? read_after_nonce(shm, pieces, count, source) : -1;

	if (size == (long)loan->length)
		return LOAN_TAKEN;
	if (size >= 0 && !are_writable(pieces, count))
		return LOAN_FELL_SHORT;
	if (size >= 0) /* other processes cannot read some memory, such as a device's */
		errno = EFAULT;
	log_line(LOG_CM, "cannot read process %d (%m), so its large transfers are copied twice",
		 (int)shm->pid);
	return LOAN_REFUSED;
}

/* Once the lender has stopped waiting for it, what was copied cannot be trusted. */
static enum stream_loan answer(struct stream *stream, enum stream_loan outcome)
{
	atomic_uint *loan = &stream->shm->peer->loan;

	HAPPENS_BEFORE(loans);
	if (!change(loan, SHM_LOAN_COPYING, outcome)) {
		if (!change(loan, SHM_LOAN_AWAITED, outcome))
			*loan = outcome = LOAN_DECLINED;
		syscall(SYS_futex, loan, FUTEX_WAKE, 1, NULL, NULL, 0);
	}
	return outcome;
}

enum stream_loan stream_borrow(struct stream *stream, const struct wire_loan *loan,
			       const struct iovec *pieces, size_t count)
{
	bool is_wanted =
		change(&stream->shm->peer->loan, SHM_LOAN_OFFERED, SHM_LOAN_COPYING) && count;

	enum stream_loan outcome =
		is_wanted ? copy(stream->shm, loan, pieces, count) : LOAN_DECLINED;
	enum stream_loan given = answer(stream, outcome);

	/* The memory may have had another use by the end of so slow a copy. */
	for (size_t i = 0; i < count && outcome == LOAN_TAKEN && given != outcome; i++)
		memset(pieces[i].iov_base, 0, pieces[i].iov_len);
	return given;
}
