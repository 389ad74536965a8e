#include "util/utf16.h"

#include <errno.h>
#include <iconv.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

int utf16_decode(char **text, size_t *size)
{
	if (*size < 2 || (memcmp(*text, "\xff\xfe", 2) != 0 && memcmp(*text, "\xfe\xff", 2) != 0))
		return 0;

	iconv_t converter = iconv_open("UTF-8", "UTF-16");
	size_t unread = *size, room = 2 * *size;
	char *in = *text, *converted, *out;
	int error = 0;

	if ((intptr_t)converter == -1)
		return errno;
	converted = out = calloc(room + 1, 1);
	if (!converted || iconv(converter, &in, &unread, &out, &room) == (size_t)-1)
		error = converted ? EILSEQ : ENOMEM;
	iconv_close(converter);
	free(*text);
	*text = converted;
	*size = out - converted;
	return error;
}
