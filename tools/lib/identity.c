#include "config.h"

#include "tools/lib/identity.h"

#include "tools/lib/junit.h"
#include "tools/lib/results.h"

#include <dat2/dat_registry.h>
#include <json.h>
#include <link.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#define SET(member, ...) snprintf(member, sizeof(member), __VA_ARGS__)
#define MEMBER(name)                                                                         \
	{                                                                                    \
#name, offsetof(struct identity, name), sizeof(((struct identity *)0)->name) \
	}

static const struct member {
	const char *name;
	size_t offset, size;
} members[] = { MEMBER(host),    MEMBER(tools),    MEMBER(adapter),   MEMBER(library),
		MEMBER(version), MEMBER(provider), MEMBER(handshake), { 0 } };

static const char *handshake_of(const struct adapter *adapter)
{
	static const char *const names[][2] = { { "CMA", "rdma_cm" },
						{ "SCM", "scm" },
						{ "UCM", "ucm" },
						{ "MCM", "mcm" },
						{ "TCP", "tcp" } };

	for (size_t i = 0; i < sizeof(names) / sizeof(*names); i++)
		if (adapter_attribute_is(adapter, "DAT_IB_PROVIDER_NAME", names[i][0]))
			return names[i][1];
	return "";
}

/* No call gives OFA DAPL's version, but it is the one string like "2.1.10" in its provider. */
static void find_version(const char *bytes, size_t size, struct identity *identity)
{
	for (const char *at = bytes, *end; (end = memchr(at, 0, size - (size_t)(at - bytes)));
	     at = end + 1) {
		size_t length = (size_t)(end - at);

		if (length >= strlen("2.0.0") && length < sizeof(identity->version) &&
		    at[0] == '2' && at[1] == '.' && at[3] == '.' &&
		    strspn(at, "0123456789.") == length)
			memcpy(identity->version, at, length + 1);
	}
}

static bool has_address(const struct dl_phdr_info *file, uintptr_t address)
{
	for (const ElfW(Phdr) *part = file->dlpi_phdr; part < file->dlpi_phdr + file->dlpi_phnum;
	     part++)
		if (part->p_type == PT_LOAD &&
		    address - (file->dlpi_addr + part->p_vaddr) < part->p_memsz)
			return true;
	return false;
}

struct search {
	uintptr_t function; /* one of the provider's */
	struct identity *identity;
};

static int describe_provider(struct dl_phdr_info *file, size_t size, void *context)
{
	const struct search *search = context;
	struct identity *identity = search->identity;

	(void)size;
	if (!has_address(file, search->function))
		return 0;
	SET(identity->provider, "%s", basename(file->dlpi_name));
	if (identity->library[0] || strncmp(identity->provider, "libdapl", strlen("libdapl")) != 0)
		return 1;
	SET(identity->library, "OFA DAPL");
	for (const ElfW(Phdr) *part = file->dlpi_phdr; part < file->dlpi_phdr + file->dlpi_phnum;
	     part++)
		if (part->p_type == PT_LOAD && (part->p_flags & (PF_R | PF_W)) == PF_R)
			find_version((const char *)(file->dlpi_addr + part->p_vaddr),
				     part->p_filesz, identity);
	return 1;
}

static void describe_adapter(const struct adapter *adapter, struct identity *identity)
{
	const char *library = adapter_attribute(adapter, "DAT_LIBRARY");
	const char *space = library ? strrchr(library, ' ') : NULL;
	const DAT_PROVIDER *calls = DAT_HANDLE_TO_PROVIDER(adapter->async_evd);

	SET(identity->adapter, "%.*s", (int)sizeof(identity->adapter) - 1, adapter->name);
	SET(identity->handshake, "%s", handshake_of(adapter));
	if (space) {
		SET(identity->library, "%.*s", (int)(space - library), library);
		SET(identity->version, "%s", space + 1);
	} else if (adapter_attribute(adapter, "DAT_TRANSPORT")) { /* which OFA DAPL lacks */
		SET(identity->library, PACKAGE_NAME);
	}
	dl_iterate_phdr(describe_provider,
			&(struct search){ (uintptr_t)calls->ia_query_func, identity });
}

struct identity identity_of(const struct adapter *adapter)
{
	struct identity identity = { .tools = PACKAGE_STRING };

	gethostname(identity.host, sizeof(identity.host) - 1);
	if (adapter)
		describe_adapter(adapter, &identity);
	return identity;
}

static const char *text_of(const void *identity, const struct member *member)
{
	return (const char *)identity + member->offset;
}

struct identity identity_read(const void *bytes)
{
	struct identity identity = { .host = "" };

	for (const struct member *member = members; member->name; member++)
		memcpy((char *)&identity + member->offset, text_of(bytes, member),
		       strnlen(text_of(bytes, member), member->size - 1));
	return identity;
}

void identity_to_json(const struct identity *identity, json_object *object)
{
	for (const struct member *member = members; member->name; member++)
		json_object_object_add(object, member->name,
				       results_text(text_of(identity, member)));
}

void identity_to_junit(const struct identity *identity, const char *prefix)
{
	char name[DAT_NAME_MAX_LENGTH + sizeof(".handshake")];

	for (const struct member *member = members; member->name; member++) {
		SET(name, "%.*s.%s", DAT_NAME_MAX_LENGTH, prefix, member->name);
		if (*text_of(identity, member))
			junit_property(name, text_of(identity, member));
	}
}
