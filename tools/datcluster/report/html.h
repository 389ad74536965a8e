/* The one way that a name or a message gets into the page. */
#ifndef TOOLS_DATCLUSTER_REPORT_HTML_H
#define TOOLS_DATCLUSTER_REPORT_HTML_H

#include <stdio.h>

/* Writes any bytes, or NULL, as an element's text or a quoted attribute's value, on one line. */
void html_text(FILE *page, const char *text);

#endif
