#include "test/system/storm/usage.h"

#include <dirent.h>
#include <err.h>
#include <malloc.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <time.h>
#include <unistd.h>

static long count_entries(const char *path)
{
	DIR *folder = opendir(path);
	long count = 0;

	if (!folder)
		err(EXIT_FAILURE, "%s", path);
	for (const struct dirent *entry; (entry = readdir(folder));)
		count += entry->d_name[0] != '.';
	closedir(folder);
	return count;
}

/* Less the one that reads the folder. */
long usage_descriptors(void)
{
	return count_entries("/proc/self/fd") - 1;
}

long usage_threads(void)
{
	return count_entries("/proc/self/task");
}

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

double usage_cpu_seconds(void)
{
	return (double)clock() / CLOCKS_PER_SEC;
}

bool usage_allow_descriptors(unsigned long count)
{
	struct rlimit limit;

	getrlimit(RLIMIT_NOFILE, &limit);
	limit.rlim_cur = limit.rlim_max;
	return setrlimit(RLIMIT_NOFILE, &limit) == 0 && limit.rlim_cur >= count;
}
