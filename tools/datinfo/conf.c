/* datinfo --conf: the adapters that discovery finds, as a dat.conf. */
#include <stdio.h>
#include <stdlib.h>

#include "tools/datinfo/site.h"

/* An interface's name may hold anything but blanks, slashes and colons. */
static void write_quoted(FILE *out, const char *text)
{
	fputc('"', out);
	for (; *text; text++) {
		if (*text == '"' || *text == '\\')
			fputc('\\', out);
		fputc(*text, out);
	}
	fputc('"', out);
}

/* Single spaces and a bare name, because tools find the line for ofa-v2-ib0 by its exact text. */
static void write_entry(FILE *out, const struct entry *entry)
{
	fprintf(out, "%s u%u.%u nonthreadsafe default %s dapl.2.0 ", entry->info.ia_name,
		entry->info.dapl_version_major, entry->info.dapl_version_minor, entry->library);
	write_quoted(out, entry->instance_data);
	fputs(" \"\"\n", out);
}

static bool has_entry_for(const struct entry_list *list, bool rdma)
{
	for (size_t i = 0; i < list->count; i++)
		if (site_needs_device(&list->entries[i]) == rdma)
			return true;
	return false;
}

static void write_file(FILE *out, const struct entry_list *list, bool with_tcp)
{
	fputs("# Written by datinfo --conf; see dat.conf(5).\n", out);
	for (size_t i = 0; i < list->count; i++)
		if (site_needs_device(&list->entries[i]))
			write_entry(out, &list->entries[i]);
	if (!has_entry_for(list, false))
		return;
	if (!has_entry_for(list, true))
		fputs("# No RDMA adapter was found, so programs that use this file run over TCP.\n",
		      out);
	else
		fputs("# With the lines below, a program that takes the first adapter that opens falls back\n"
		      "# to TCP when RDMA is broken. Without them, these adapters still open by name.\n",
		      out);
	for (size_t i = 0; i < list->count; i++) {
		if (site_needs_device(&list->entries[i]))
			continue;
		fputs(with_tcp ? "" : "#", out);
		write_entry(out, &list->entries[i]);
	}
}

enum exit_status print_conf(const struct registry *registry)
{
	const struct entry_list *list = &registry->discovered;
	bool has_rdma = has_entry_for(list, true);
	char *text = NULL;
	size_t size;

	put(document, "text", NULL);
	if (!list->count)
		return refuse(
			STATUS_FAILED,
			"no adapters: no interface is up with an IPv4 address, or no provider is installed");
	if (request.key.dapl_version_major != list->entries->info.dapl_version_major ||
	    request.key.dapl_version_minor > list->entries->info.dapl_version_minor)
		return refuse(STATUS_BAD_USAGE, "--conf writes entries for --api 2.0 or 1.2");
	/* The driver may just not be loaded, and a file for TCP would hide that for good. */
	if (!has_rdma && !request.with_tcp && has_entry_for(&registry->conf->list, true))
		return refuse(
			STATUS_FAILED,
			"no RDMA adapter was found, though %s has entries for RDMA; add --tcp for a file that uses TCP instead",
			registry->conf->path);
	FILE *out = allocated(open_memstream(&text, &size));

	write_file(out, list, request.with_tcp || !has_rdma);
	put_text(document, "text", allocated(fclose(out) == 0 ? text : NULL));
	if (!output_is_json)
		fputs(text, stdout);
	free(text);
	return STATUS_PASSED;
}
