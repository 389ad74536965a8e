#include "util/maps.h"

#include <stdlib.h>
#include <string.h>
#include <sys/sysmacros.h>

FILE *maps_open(void)
{
	return fopen("/proc/self/maps", "rce");
}

/* "START-END RIGHTS OFFSET MAJOR:MINOR INODE PATH" */
static struct mapping parse_mapping(char *line)
{
	struct mapping mapping = { .start = strtoull(line, &line, 16) };

	if (*line == '-')
		mapping.end = strtoull(line + 1, &line, 16);
	mapping.is_readable = line[0] && line[1] == 'r';
	mapping.is_writable = line[0] && line[1] && line[2] == 'w';
	for (int field = 0; field < 2 && *line; field++)
		line = strchrnul(line + 1, ' ');
	unsigned int major = (unsigned int)strtoul(line, &line, 16);
	unsigned int minor = *line == ':' ? (unsigned int)strtoul(line + 1, &line, 16) : 0;

	mapping.device = makedev(major, minor);
	mapping.inode = strtoull(line, NULL, 10);
	return mapping;
}

bool maps_next(FILE *maps, struct mapping *mapping)
{
	char *line = NULL;
	size_t size = 0;
	bool is_read = getline(&line, &size, maps) > 0;

	if (is_read)
		*mapping = parse_mapping(line);
	free(line);
	return is_read;
}
