/*
 * Handles are issued in order, a page at a time. A page whose handles have all been freed goes back
 * to the kernel, so that resting costs no memory. Pages are private mappings of a pattern of dead
 * handles, and one that has gone back reads as that pattern again.
 */
#include "dapl/core/handle.h"

#include <stdint.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <unistd.h>

#include "util/libc.h"
#include "util/list.h"
#include "util/seccomp.h"
#include "util/thread.h"

enum {
	PATTERN_SIZE = 128 * 1024, /* a multiple of any page size */
};

struct page {
	struct list link; /* while it rests */
	struct handle *handles;
	size_t issued;
	size_t freed;
	uint64_t rests_until; /* a value of issued_count */
};

struct arena {
	struct arena *next;
	char *start;
	size_t used;
	bool has_pattern; /* if not, its pages must be kept */
	struct page pages[];
};

static struct arena *_Atomic arenas; /* newest first; read with no lock */
static struct page *current;
static struct list resting = { &resting, &resting };
static uint64_t issued_count;

static size_t page_size(void)
{
	return (size_t)getpagesize();
}

static size_t handles_a_page(void)
{
	return page_size() / HANDLE_SIZE;
}

static bool write_pattern(int fd, const struct handle *dead)
{
	struct rlimit file_size;

	/* Passing the limit would raise SIGXFSZ. */
	if (getrlimit(RLIMIT_FSIZE, &file_size) || file_size.rlim_cur < PATTERN_SIZE ||
	    ftruncate(fd, PATTERN_SIZE))
		return false;
	struct handle *pattern =
		mmap(NULL, PATTERN_SIZE, PROT_WRITE, MAP_SHARED | MAP_POPULATE, fd, 0);

	if (pattern == MAP_FAILED)
		return false;
	for (size_t i = 0; i < PATTERN_SIZE / HANDLE_SIZE; i++)
		pattern[i] = *dead;
	munmap(pattern, PATTERN_SIZE);
	return true;
}

static bool repeat_pattern(int fd, char *start)
{
	for (char *copy = start; copy < start + HANDLE_ARENA_SIZE; copy += PATTERN_SIZE)
		if (mmap(copy, PATTERN_SIZE, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_FIXED, fd,
			 0) == MAP_FAILED)
			return false;
	return true;
}

/* Where a limit or a sandbox allows no file for the pattern, plain memory must do. */
static bool map_arena(struct arena *arena, const struct handle *dead)
{
	int cancellation = cancellation_disable();
	int fd = seccomp_spares(SECCOMP_MEMFD_CREATE) ? memory_file_open("dapl-handles") : -1;
	char *start = mmap(NULL, HANDLE_ARENA_SIZE, PROT_READ | PROT_WRITE,
			   MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	arena->has_pattern = fd >= 0 && write_pattern(fd, dead);
	if (start != MAP_FAILED && arena->has_pattern && !repeat_pattern(fd, start))
		munmap(start, HANDLE_ARENA_SIZE);
	else if (start != MAP_FAILED)
		arena->start = start;
	if (fd >= 0)
		close(fd);
	cancellation_restore(cancellation);
	return arena->start;
}

static struct arena *add_arena(const struct handle *dead)
{
	struct arena *arena =
		calloc(1, sizeof(*arena) + HANDLE_ARENA_SIZE / page_size() * sizeof(*arena->pages));

	if (!arena || !map_arena(arena, dead)) {
		free(arena);
		return NULL;
	}
	arena->next = arenas;
	arenas = arena;
	return arena;
}

static struct page *take_page(const struct handle *dead)
{
	struct arena *arena = arenas;
	struct page *page =
		list_is_empty(&resting) ? NULL : container_of(resting.next, struct page, link);

	if (page && issued_count >= page->rests_until) {
		list_remove(&page->link);
		*page = (struct page){ .handles = page->handles };
		return page;
	}
	if (!arena || arena->used * page_size() == HANDLE_ARENA_SIZE)
		arena = add_arena(dead);
	if (!arena)
		return NULL;
	page = &arena->pages[arena->used];
	page->handles = (void *)(arena->start + arena->used++ * page_size());
	return page;
}

struct handle *handle_issue(const DAT_PROVIDER *table, struct object *object, struct object *nobody)
{
	if (!current)
		current = take_page(&(struct handle){ table, nobody });
	if (!current)
		return NULL;
	struct handle *handle = &current->handles[current->issued];

	if (++current->issued == handles_a_page())
		current = NULL;
	issued_count++;
	handle->table = table;
	handle->object = object;
	return handle;
}

static struct arena *arena_of(const void *address)
{
	struct arena *arena = arenas;

	while (arena && (uintptr_t)address - (uintptr_t)arena->start >= HANDLE_ARENA_SIZE)
		arena = arena->next;
	return arena;
}

void handle_free(struct handle *handle)
{
	struct arena *arena = arena_of(handle);
	struct page *page = &arena->pages[((char *)handle - arena->start) / page_size()];

	if (++page->freed < handles_a_page())
		return;
	if (arena->has_pattern)
		madvise(page->handles, page_size(), MADV_DONTNEED);
	page->rests_until = issued_count + HANDLE_REST;
	list_append(&resting, &page->link);
}

bool handle_is_ours(DAT_HANDLE handle)
{
	return (uintptr_t)handle % HANDLE_SIZE == 0 && arena_of(handle) &&
	       ((const struct handle *)handle)->object;
}
