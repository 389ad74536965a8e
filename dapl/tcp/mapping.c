/*
 * A small range is faulted in, as a device would do, which gives an exact answer in one system
 * call. A large one may be sparse and must stay so, so we check the kernel's list of mappings.
 */
#include "dapl/tcp/mapping.h"

#include <errno.h>
#include <linux/futex.h>
#include <stdatomic.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/param.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "util/maps.h"
#include "util/thread.h"

#ifndef MADV_POPULATE_READ
#define MADV_POPULATE_READ 22
#define MADV_POPULATE_WRITE 23
#endif

/* Linux 6.11's PROCMAP_QUERY, which older headers lack. */
struct query {
	uint64_t size, flags, address;
	uint64_t start, end, rights, page_size, offset, inode;
	uint64_t unused[4];
};

#define QUERY_MAPPING _IOWR('f', 17, struct query)

enum {
	QUERY_READABLE = 1,
	QUERY_WRITABLE = 2,
	LONGEST_POPULATED = 256 << 10,
};

/* Whole pages. */
struct range {
	uintptr_t start, end;
	bool for_writing;
};

enum verdict {
	USABLE,
	UNUSABLE,
	UNSURE,
};

static uintptr_t page_size(void)
{
	return (uintptr_t)sysconf(_SC_PAGESIZE);
}

/* Linux has it since 5.14. qemu-user reports success for any advice, even on the null page. */
static bool can_populate(void)
{
	static atomic_int known; /* 1 if so, -1 if not */

	if (!known)
		known = madvise(NULL, page_size(), MADV_POPULATE_READ) && errno == ENOMEM &&
					!madvise(NULL, 0, MADV_POPULATE_READ)
				? 1
				: -1;
	return known > 0;
}

static bool populate(uintptr_t start, uintptr_t length, bool for_writing)
{
	return !madvise((void *)start, length,
			for_writing ? MADV_POPULATE_WRITE : MADV_POPULATE_READ);
}

/* Probes a page without a signal: the kernel reads the futex word, and wakes nobody. */
static bool can_read(uintptr_t page)
{
	uint32_t other = 0;

	return syscall(SYS_futex, page, FUTEX_CMP_REQUEUE_PRIVATE, 0, 0L, &other, 0) >= 0 ||
	       errno != EFAULT;
}

static bool query_mapping(FILE *maps, uintptr_t address, struct mapping *mapping)
{
	struct query query = { .size = sizeof(query), .address = address };

	if (ioctl(fileno(maps), QUERY_MAPPING, &query))
		return false;
	*mapping = (struct mapping){ query.start, query.end, query.rights & QUERY_READABLE,
				     query.rights & QUERY_WRITABLE, .inode = query.inode };
	return true;
}

/* The list ascends, so each search goes on from the last. */
static bool read_mapping(FILE *maps, uintptr_t address, struct mapping *mapping)
{
	*mapping = (struct mapping){ 0 };
	while (mapping->end <= address && maps_next(maps, mapping))
		;
	return mapping->start <= address && address < mapping->end;
}

/* If any page is past the end of the file, the last one is. */
static bool serves(const struct mapping *mapping, const struct range *range)
{
	if (!(range->for_writing ? mapping->is_writable : mapping->is_readable))
		return false;
	return !mapping->inode || can_read(MIN(mapping->end, range->end) - page_size());
}

/* A gap proves nothing: the list is empty once the main thread has ended, and emulators skip. */
static enum verdict check_mappings(const struct range *range)
{
	FILE *maps = maps_open();
	enum verdict verdict = USABLE;
	struct mapping mapping = { .end = range->start };

	if (!maps)
		return UNSURE;
	while (verdict == USABLE && mapping.end < range->end) {
		uintptr_t next = mapping.end;

		if (!query_mapping(maps, next, &mapping) && !read_mapping(maps, next, &mapping))
			verdict = UNSURE;
		else if (!serves(&mapping, range))
			verdict = UNUSABLE;
	}
	fclose(maps);
	return verdict;
}

static bool is_page_usable(uintptr_t page, bool for_writing)
{
	return can_populate() ? populate(page, page_size(), for_writing) : can_read(page);
}

/* The fallback when the list cannot be read. An asynchronous msync only looks for holes. */
static bool seems_usable(const struct range *range)
{
	if (msync((void *)range->start, range->end - range->start, MS_ASYNC) && errno == ENOMEM)
		return false;
	return is_page_usable(range->start, range->for_writing) &&
	       is_page_usable(range->end - page_size(), range->for_writing);
}

bool mapping_is_usable(const void *address, size_t length, bool for_writing)
{
	uintptr_t mask = page_size() - 1;
	struct range range = { (uintptr_t)address & ~mask,
			       ((uintptr_t)address + length + mask) & ~mask, for_writing };

	if (!length)
		return true;
	if (range.end <= range.start) /* it ends in the last page of the address space */
		return false;
	if (length <= LONGEST_POPULATED && can_populate())
		return populate(range.start, range.end - range.start, for_writing);
	int cancellation = cancellation_disable(); /* a poll may come here */
	enum verdict verdict = check_mappings(&range);
	bool is_usable = verdict == UNSURE ? seems_usable(&range) : verdict == USABLE;

	cancellation_restore(cancellation);
	return is_usable;
}
