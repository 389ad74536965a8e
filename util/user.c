#include "util/user.h"

#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/auxv.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <unistd.h>

enum {
	USUAL_OVERFLOW_UID = 65534
};

bool user_is_privileged_program(void)
{
	return getauxval(AT_SECURE) != 0;
}

/* A number from a file's first line, counted from 0. */
static unsigned long read_number(const char *path, int position, unsigned long otherwise)
{
	FILE *file = fopen(path, "re");
	char line[64], *next = line;
	unsigned long number = otherwise;

	if (!file)
		return otherwise;
	if (fgets(line, sizeof(line), file))
		for (int i = 0; i <= position; i++)
			number = strtoul(next, &next, 10);
	fclose(file);
	return number;
}

/* A user namespace shows all the users that it does not map as one, usually "nobody". */
static bool may_be_anyone(uid_t user)
{
	return user == read_number("/proc/sys/kernel/overflowuid", 0, USUAL_OVERFLOW_UID) &&
	       read_number("/proc/self/uid_map", 2, 0) != UINT32_MAX;
}

static bool is_wholly(uid_t user)
{
	uid_t real, effective, saved;

	return !getresuid(&real, &effective, &saved) && real == user && effective == user &&
	       saved == user && prctl(PR_GET_DUMPABLE) == 1;
}

bool user_may_inspect(int socket)
{
	struct ucred peer;

	if (getsockopt(socket, SOL_SOCKET, SO_PEERCRED, &peer, &(socklen_t){ sizeof(peer) }))
		return false;
	return peer.uid == 0 || (is_wholly(peer.uid) && !may_be_anyone(peer.uid));
}
