#include "tools/lib/xml.h"

/* The stream remembers a failure. If libxml2 knew of it, it would print a message of its own. */
static int pass_on(void *stream, const char *bytes, int size)
{
	fwrite(bytes, 1, (size_t)size, stream);
	return size;
}

xmlTextWriterPtr xml_begin(FILE *stream)
{
	xmlTextWriterPtr writer =
		xmlNewTextWriter(xmlOutputBufferCreateIO(pass_on, NULL, stream, NULL));

	xmlTextWriterSetIndent(writer, 1);
	xmlTextWriterStartDocument(writer, NULL, "UTF-8", NULL);
	return writer;
}

bool xml_end(xmlTextWriterPtr writer)
{
	bool ok = xmlTextWriterEndDocument(writer) >= 0;

	xmlFreeTextWriter(writer);
	return ok;
}
