/* The hosts that --hosts or --hostfile names. A mistake is reported as bad usage, with its place.
 */
#ifndef TOOLS_DATCLUSTER_HOSTLIST_H
#define TOOLS_DATCLUSTER_HOSTLIST_H

#include <stdbool.h>
#include <stddef.h>

enum {
	MAX_HOSTS = 16384
};

/* All zeros is empty. */
struct hostlist {
	char **names;
	size_t count;
};

/* "n[1-8],gpu[01-04,07]" */
bool hostlist_parse(struct hostlist *list, const char *text);
bool hostlist_read(struct hostlist *list, const char *path);
void hostlist_free(struct hostlist *list);

/* The reverse, for people: "n1, n4" or "n[1-3,5], gpu07". The caller frees it. */
char *hostlist_fold(const char *const *names, size_t count);

#endif
