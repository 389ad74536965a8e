/* XML on a stream, through libxml2's writer. It is part of libjunit.la. */
#ifndef TOOLS_LIB_XML_H
#define TOOLS_LIB_XML_H

#include <libxml/xmlwriter.h>
#include <stdbool.h>
#include <stdio.h>

/* Starts a document in UTF-8. Only the stream will know of a failed write. */
xmlTextWriterPtr xml_begin(FILE *stream);
/* Closes the open elements, and frees the writer. False if memory ran out. */
bool xml_end(xmlTextWriterPtr writer);

#endif
