/* A provider that goes wrong as it starts, in the way that its instance data says. */
#include <dat2/dat_registry.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

void dat_provider_init(const DAT_PROVIDER_INFO *info, const char *instance_data);

void dat_provider_init(const DAT_PROVIDER_INFO *info, const char *instance_data)
{
	(void)info;
	if (strcmp(instance_data, "crash") == 0)
		abort();
	if (strcmp(instance_data, "exit") == 0)
		_exit(0);
	if (strcmp(instance_data, "hang") == 0)
		pause();
}
