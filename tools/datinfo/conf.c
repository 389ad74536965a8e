/* datinfo --conf: the adapters that discovery finds, as a dat.conf. */
#include <stdio.h>
#include <stdlib.h>

#include "tools/datinfo/datinfo.h"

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

enum exit_status print_conf(const struct registry *registry)
{
	const struct entry_list *list = &registry->discovered;
	char *text = NULL;
	size_t size;

	put(document, "text", NULL);
	if (!list->count)
		return refuse(
			STATUS_FAILED,
			"no adapters: no interface is up with an IPv4 address, or no provider is installed");
	FILE *out = allocated(open_memstream(&text, &size));

	fputs("# Written by datinfo --conf; see dat.conf(5). rdma_cm comes first, then TCP, then scm and ucm.\n",
	      out);
	for (size_t i = 0; i < list->count; i++)
		write_entry(out, &list->entries[i]);
	put_text(document, "text", allocated(fclose(out) == 0 ? text : NULL));
	if (!output_is_json)
		fputs(text, stdout);
	free(text);
	return STATUS_PASSED;
}
