#include "tools/measure/memory.h"

#include "tools/measure/measure.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

struct memory memory_make(uint32_t size)
{
	struct memory memory = { .size = size };

	if (posix_memalign((void **)&memory.bytes, (size_t)getpagesize(), size))
		give_up("cannot allocate %u bytes", size);
	memset(memory.bytes, 0, size);
	stack_register(&memory);
	return memory;
}

void memory_free(struct memory *memory)
{
	struct memory freed = *memory;

	*memory = (struct memory){ 0 };
	if (freed.bytes)
		stack_deregister(&freed);
	free(freed.bytes);
}
