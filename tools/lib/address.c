#include "tools/lib/address.h"

#include "tools/lib/report.h"

#include <arpa/inet.h>
#include <netdb.h>
#include <string.h>

bool address_resolve(const char *host, struct sockaddr_in *address)
{
	const struct addrinfo hints = { .ai_family = AF_INET, .ai_socktype = SOCK_STREAM };
	struct addrinfo *found;
	int error = getaddrinfo(host, NULL, &hints, &found);

	if (error)
		return fail("cannot find an IPv4 address for \"%s\": %s", host,
			    gai_strerror(error));
	memcpy(address, found->ai_addr, sizeof(*address));
	freeaddrinfo(found);
	return true;
}

const char *address_text(const void *address)
{
	static _Thread_local char text[INET_ADDRSTRLEN];
	const struct sockaddr_in *ipv4 = address;

	if (!ipv4 || ipv4->sin_family != AF_INET)
		return "unknown";
	return inet_ntop(AF_INET, &ipv4->sin_addr, text, sizeof(text));
}
