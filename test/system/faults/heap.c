/* The allocator, which can fail, and which counts the blocks of the whole process. */
#include <errno.h>
#include <string.h>

#include "test/system/faults/inject.h"

/* These are needed before any constructor has run, so they cannot be looked up. */
void *real_malloc(size_t size) __asm__("__libc_malloc");
void *real_calloc(size_t count, size_t size) __asm__("__libc_calloc");
void *real_realloc(void *block, size_t size) __asm__("__libc_realloc");
void *real_memalign(size_t alignment, size_t size) __asm__("__libc_memalign");
void real_free(void *block) __asm__("__libc_free");

void *faulty_malloc(size_t size) __asm__("malloc");
void *faulty_calloc(size_t count, size_t size) __asm__("calloc");
void *faulty_realloc(void *block, size_t size) __asm__("realloc");
void *faulty_reallocarray(void *block, size_t count, size_t size) __asm__("reallocarray");
void *faulty_aligned_alloc(size_t alignment, size_t size) __asm__("aligned_alloc");
int faulty_posix_memalign(void **block, size_t alignment, size_t size) __asm__("posix_memalign");
char *faulty_strdup(const char *text) __asm__("strdup");
void faulty_free(void *block) __asm__("free");

static void *counted(void *block)
{
	count_blocks(block != NULL);
	return block;
}

static void *resize(void *block, size_t size)
{
	void *resized = real_realloc(block, size ? size : 1);

	return block ? resized : counted(resized);
}

void *faulty_malloc(size_t size)
{
	return STRIKES(malloc, ENOMEM) ? NULL : counted(real_malloc(size));
}

void *faulty_calloc(size_t count, size_t size)
{
	return STRIKES(calloc, ENOMEM) ? NULL : counted(real_calloc(count, size));
}

void *faulty_realloc(void *block, size_t size)
{
	return STRIKES(realloc, ENOMEM) ? NULL : resize(block, size);
}

void *faulty_reallocarray(void *block, size_t count, size_t size)
{
	if (STRIKES(reallocarray, ENOMEM) || __builtin_mul_overflow(count, size, &size))
		return NULL;
	return resize(block, size);
}

void *faulty_aligned_alloc(size_t alignment, size_t size)
{
	return STRIKES(aligned_alloc, ENOMEM) ? NULL : counted(real_memalign(alignment, size));
}

int faulty_posix_memalign(void **block, size_t alignment, size_t size)
{
	*block = STRIKES(posix_memalign, ENOMEM) ? NULL : counted(real_memalign(alignment, size));
	return *block ? 0 : ENOMEM;
}

char *faulty_strdup(const char *text)
{
	size_t size = strlen(text) + 1;
	char *copy = STRIKES(strdup, ENOMEM) ? NULL : counted(real_malloc(size));

	return copy ? memcpy(copy, text, size) : NULL;
}

void faulty_free(void *block)
{
	count_blocks(-(block != NULL));
	real_free(block);
}
