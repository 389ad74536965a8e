/* What this process holds and has used, for tests of leaks and of spinning. */
#ifndef TOOLS_LIB_USAGE_H
#define TOOLS_LIB_USAGE_H

#include <dirent.h>
#include <err.h>
#include <stdlib.h>
#include <time.h>

static inline int count_entries(const char *path)
{
	DIR *folder = opendir(path);
	int count = 0;

	if (!folder)
		err(EXIT_FAILURE, "cannot list %s", path);
	for (const struct dirent *entry; (entry = readdir(folder));)
		count += entry->d_name[0] != '.';
	closedir(folder);
	return count;
}

/* The descriptor that reads the folder is left out. */
static inline int usage_descriptors(void)
{
	return count_entries("/proc/self/fd") - 1;
}

static inline int usage_threads(void)
{
	return count_entries("/proc/self/task");
}

static inline double usage_cpu_seconds(void)
{
	return (double)clock() / CLOCKS_PER_SEC;
}

#endif
