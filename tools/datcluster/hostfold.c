/* Folds neighbouring names into ranges. The result expands to the same names, in the same order. */
#include "tools/datcluster/hostrange.h"

#include <ctype.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum {
	FEWEST_FOLDED = 3
};

/* Where the first number starts that could tell the two apart. */
static size_t common_prefix(const char *one, const char *other)
{
	size_t length = 0;

	while (one[length] && one[length] == other[length])
		length++;
	while (length && isdigit((unsigned char)one[length - 1]))
		length--;
	return length;
}

/* How many of the first names differ only in the number that follows the prefix. */
static size_t count_alike(const char *const *names, size_t count, size_t prefix)
{
	const char *suffix = names[0] + prefix + strspn(names[0] + prefix, DIGITS);
	size_t alike = 0;

	for (; alike < count && strncmp(names[alike], names[0], prefix) == 0; alike++) {
		const char *number = names[alike] + prefix;
		size_t digits = strspn(number, DIGITS);

		if (!digits || digits > MAX_DIGITS || strcmp(number + digits, suffix) != 0)
			break;
	}
	return alike;
}

/* Prints the range that the first name starts, and returns how many names it covers. */
static size_t print_range(FILE *out, const char *const *names, size_t count, size_t prefix)
{
	uint64_t first = strtoull(names[0] + prefix, NULL, 10);
	int width = (int)strspn(names[0] + prefix, DIGITS);
	size_t covered = 1;

	for (; covered < count; covered++) {
		const char *number = names[covered] + prefix;
		char next[MAX_HOST_NAME];
		size_t digits = snprintf(next, sizeof(next), "%0*" PRIu64, width, first + covered);

		if (strspn(number, DIGITS) != digits || strncmp(number, next, digits) != 0)
			break;
	}
	fprintf(out, "%0*" PRIu64, width, first);
	if (covered > 1)
		fprintf(out, "-%0*" PRIu64, width, first + covered - 1);
	return covered;
}

/* Prints one word of the list, and returns how many names it covers. */
static size_t print_word(FILE *out, const char *const *names, size_t count)
{
	size_t prefix = count > 1 ? common_prefix(names[0], names[1]) : 0;
	size_t alike = count_alike(names, count, prefix);

	if (alike < FEWEST_FOLDED) {
		fputs(names[0], out);
		return 1;
	}
	fprintf(out, "%.*s", (int)prefix, names[0]);
	for (size_t done = 0; done < alike;) {
		fputc(done ? ',' : '[', out);
		done += print_range(out, names + done, alike - done, prefix);
	}
	fprintf(out, "]%s", names[0] + prefix + strspn(names[0] + prefix, DIGITS));
	return alike;
}

char *hostlist_fold(const char *const *names, size_t count)
{
	char *text = NULL;
	size_t size;
	FILE *out = open_memstream(&text, &size);

	if (!out)
		return NULL;
	for (size_t done = 0; done < count;) {
		fputs(done ? ", " : "", out);
		done += print_word(out, names + done, count - done);
	}
	fclose(out);
	return text;
}
