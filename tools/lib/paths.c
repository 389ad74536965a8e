#include "tools/lib/paths.h"

#include "tools/lib/report.h"

#include <pthread.h>
#include <stdio.h>
#include <string.h>

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER; /* guards the counting */
static struct paths own, *counted = &own;

/* NULL if the name is new and there is no room for it. */
static struct path_tally *tally_for(const char *name)
{
	struct path_tally *tally = counted->tallies;

	for (; tally < counted->tallies + counted->count; tally++)
		if (strncmp(tally->name, name, sizeof(tally->name) - 1) == 0)
			return tally;
	if (counted->count == MAX_PATHS)
		return NULL;
	snprintf(tally->name, sizeof(tally->name), "%s", name);
	counted->count++;
	return tally;
}

void paths_note(const char *name)
{
	if (!name)
		return;
	pthread_mutex_lock(&lock);
	struct path_tally *tally = tally_for(name);

	if (tally)
		tally->connections++;
	pthread_mutex_unlock(&lock);
}

void paths_count_in(struct paths *paths)
{
	counted = paths;
}

const struct paths *paths_counted(void)
{
	return counted;
}

const char *paths_name(const struct paths *paths)
{
	if (paths->count == 0)
		return NULL;
	return paths->count == 1 ? paths->tallies[0].name : "mixed";
}

void paths_say(void)
{
	char shares[MAX_PATHS * (sizeof(own.tallies->name) + sizeof(", 18446744073709551615"))];
	size_t used = 0;

	for (size_t i = 0; i < counted->count; i++)
		used += (size_t)snprintf(shares + used, sizeof(shares) - used, "%s%ju %s",
					 i ? ", " : "", (uintmax_t)counted->tallies[i].connections,
					 counted->tallies[i].name);
	if (counted->count > 1)
		say("Connection path: %s (%s)", paths_name(counted), shares);
	else if (counted->count == 1)
		say("Connection path: %s", paths_name(counted));
}
