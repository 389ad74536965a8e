#include "tools/datcluster/report/html.h"

#include "tools/lib/report.h"

#include <stdlib.h>
#include <string.h>

void html_text(FILE *page, const char *text)
{
	char *clean = text ? strdup(text) : NULL;

	if (!clean)
		return;
	text_clean_for_xml(clean);
	for (const char *at = clean; *at; at++) {
		if (strchr("<>&\"'", *at))
			fprintf(page, "&#%d;", *at);
		else
			fputc(*at, page);
	}
	free(clean);
}
