/* Tests of dapl/tcp/mapping.c, on each kind of system that it supports. */
#include "dapl/tcp/mapping.h"

#include <errno.h>
#include <stdint.h>
#include <stdio.h>
#include <sys/mman.h>
#include <unistd.h>

#include "test/unit/unit.h"

enum advice {
	ADVICE_WORKS,
	ADVICE_REFUSED,
	ADVICE_IGNORED,
};

static const struct system {
	enum advice advice;
	bool has_query;
	const char *maps;
} systems[] = {
	{ ADVICE_WORKS, true, "/proc/self/maps" },
	{ ADVICE_WORKS, false, "/proc/self/maps" },   /* before Linux 6.11 */
	{ ADVICE_REFUSED, false, "/proc/self/maps" }, /* before 5.14 */
	{ ADVICE_IGNORED, false, "/proc/self/maps" }, /* qemu-user */
	{ ADVICE_WORKS, false, "/dev/null" },         /* the main thread has ended */
	{ ADVICE_REFUSED, false, "" },                /* no /proc, or no descriptor */
};

static const size_t page_counts[] = { 3, 1024 };

enum {
	SYSTEMS_WITH_A_LIST = 4,
	SIZES = UNIT_COUNT(page_counts),
};

static const struct system *pretended;
static size_t page, size;

int pretend_madvise(void *address, size_t length, int advice) __asm__("__wrap_madvise");
int real_madvise(void *address, size_t length, int advice) __asm__("__real_madvise");
int pretend_ioctl(int fd, unsigned long request, void *argument) __asm__("__wrap_ioctl");
int real_ioctl(int fd, unsigned long request, void *argument) __asm__("__real_ioctl");
FILE *pretend_fopen(const char *path, const char *mode) __asm__("__wrap_fopen");
FILE *real_fopen(const char *path, const char *mode) __asm__("__real_fopen");

int pretend_madvise(void *address, size_t length, int advice)
{
	if (pretended->advice == ADVICE_WORKS)
		return real_madvise(address, length, advice);
	errno = EINVAL;
	return pretended->advice == ADVICE_REFUSED ? -1 : 0;
}

int pretend_ioctl(int fd, unsigned long request, void *argument)
{
	errno = ENOTTY;
	return pretended->has_query ? real_ioctl(fd, request, argument) : -1;
}

FILE *pretend_fopen(const char *path, const char *mode)
{
	return real_fopen(pretended ? pretended->maps : path, mode);
}

/* Selects the row's system and size, and maps that much of the file (-1 for anonymous memory). */
static uint8_t *begin(int row, int file)
{
	pretended = &systems[row / SIZES];
	page = getpagesize();
	size = page * page_counts[row % SIZES];
	uint8_t *bytes = mmap(NULL, size, PROT_READ | PROT_WRITE,
			      file < 0 ? MAP_PRIVATE | MAP_ANONYMOUS : MAP_SHARED, file, 0);

	ck_assert_ptr_ne(bytes, MAP_FAILED);
	return bytes;
}

GROUP("mapping", NULL, NULL);

LOOP_TEST(good_memory_is_usable_and_unchanged, 0, UNIT_COUNT(systems) * SIZES)
{
	uint8_t *bytes = begin(_i, -1);

	bytes[0] = bytes[size - 1] = 7;
	ck_assert(mapping_is_usable(bytes, size, true));
	ck_assert(mapping_is_usable(bytes + 1, size - 2, false));
	ck_assert(bytes[0] == 7 && bytes[size - 1] == 7);
}

LOOP_TEST(a_hole_is_found_to_the_byte, 0, UNIT_COUNT(systems) * SIZES)
{
	uint8_t *bytes = begin(_i, -1);

	ck_assert_int_eq(munmap(bytes + size - 2 * page, page), 0);
	ck_assert(!mapping_is_usable(bytes, size, false));
	ck_assert(!mapping_is_usable(bytes, size - 2 * page + 1, false));
	ck_assert(!mapping_is_usable(bytes + size - page - 1, 2, false));
	ck_assert(mapping_is_usable(bytes, size - 2 * page, true));
	ck_assert(mapping_is_usable(bytes + size - page, page, true));
	ck_assert(!mapping_is_usable((void *)(UINTPTR_MAX - 9), 8, false));
}

LOOP_TEST(a_file_ends_with_its_last_page, 0, UNIT_COUNT(systems) * SIZES)
{
	int file = memfd_create("short", 0);
	uint8_t *bytes = begin(_i, file);

	ck_assert_int_eq(ftruncate(file, (off_t)(size - page - 1)), 0);
	ck_assert(mapping_is_usable(bytes, size - page, true));
	ck_assert(!mapping_is_usable(bytes, size - page + 1, true));
	ck_assert(!mapping_is_usable(bytes, size, false));
}

LOOP_TEST(a_short_file_is_found_amid_good_memory, 0, SYSTEMS_WITH_A_LIST *SIZES)
{
	uint8_t *bytes = begin(_i, -1);

	ck_assert_ptr_eq(mmap(bytes + page, page, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_FIXED,
			      memfd_create("empty", 0), 0),
			 bytes + page);
	ck_assert(!mapping_is_usable(bytes, size, false));
}

LOOP_TEST(each_mapping_needs_the_right, 0, SYSTEMS_WITH_A_LIST *SIZES)
{
	uint8_t *bytes = begin(_i, -1);

	ck_assert_int_eq(mprotect(bytes + page, page, PROT_READ), 0);
	ck_assert(mapping_is_usable(bytes, size, false));
	ck_assert(!mapping_is_usable(bytes, size, true));
	ck_assert_int_eq(mprotect(bytes + page, page, PROT_NONE), 0);
	ck_assert(!mapping_is_usable(bytes, size, false));
}

LOOP_TEST(a_large_range_stays_sparse, 0, UNIT_COUNT(systems) * SIZES)
{
	int file = _i % SIZES ? memfd_create("sparse", 0) : -1;
	uint8_t *bytes = begin(_i - _i % SIZES + 1, file);
	unsigned char is_resident[1024];
	int resident = 0;

	real_madvise(bytes, size, MADV_NOHUGEPAGE);
	ck_assert(file < 0 || !ftruncate(file, (off_t)size));
	ck_assert(mapping_is_usable(bytes, size, true));
	ck_assert_int_eq(mincore(bytes, size, is_resident), 0);
	for (size_t i = 0; i < size / page; i++)
		resident += is_resident[i] & 1;
	ck_assert_int_le(resident, 2);
}
