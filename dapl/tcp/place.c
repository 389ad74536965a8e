#include "dapl/tcp/place.h"

#include <string.h>
#include <sys/param.h>

#define STORE(type, to, from)                                                   \
	do {                                                                    \
		type word;                                                      \
		memcpy(&word, from, sizeof(word));                              \
		__atomic_store_n((type *)(void *)(to), word, __ATOMIC_RELEASE); \
	} while (0)

/* Stores the widest aligned word that fits, so that no aligned field is seen half written. */
static size_t store_word(uint8_t *to, const uint8_t *from, size_t size)
{
	uintptr_t address = (uintptr_t)to;

	if (size >= sizeof(uintptr_t) && address % sizeof(uintptr_t) == 0) {
		STORE(uintptr_t, to, from);
		return sizeof(uintptr_t);
	}
	if (size >= 4 && address % 4 == 0) {
		STORE(uint32_t, to, from);
		return 4;
	}
	if (size >= 2 && address % 2 == 0) {
		STORE(uint16_t, to, from);
		return 2;
	}
	STORE(uint8_t, to, from);
	return 1;
}

void place_scatter(const struct span *span, const uint8_t *from, size_t unordered)
{
	for (uint32_t i = 0; i < span->count; i++) {
		uint8_t *to = span->pieces[i].iov_base;
		size_t size = span->pieces[i].iov_len;
		size_t done = MIN(size, unordered);

		if (done)
			memcpy(to, from, done);
		unordered -= done;
		while (done < size)
			done += store_word(to + done, from + done, size - done);
		from += size;
	}
}

void place_gather(uint8_t *to, const struct span *span)
{
	for (uint32_t i = 0; i < span->count; i++)
		to = mempcpy(to, span->pieces[i].iov_base, span->pieces[i].iov_len);
}
