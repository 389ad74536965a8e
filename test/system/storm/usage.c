#include "test/system/storm/usage.h"

#include <err.h>
#include <malloc.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <unistd.h>

long usage_resident_kib(void)
{
	FILE *file = fopen("/proc/self/statm", "re");
	long pages;

	if (!file || fscanf(file, "%*s %ld", &pages) != 1)
		err(EXIT_FAILURE, "/proc/self/statm");
	fclose(file);
	return pages * (sysconf(_SC_PAGESIZE) / 1024);
}

long usage_heap_kib(void)
{
	struct mallinfo2 heap = mallinfo2();

	return (long)((heap.uordblks + heap.hblkhd) / 1024);
}

bool usage_allow_descriptors(unsigned long count)
{
	struct rlimit limit;

	getrlimit(RLIMIT_NOFILE, &limit);
	limit.rlim_cur = limit.rlim_max;
	return setrlimit(RLIMIT_NOFILE, &limit) == 0 && limit.rlim_cur >= count;
}
