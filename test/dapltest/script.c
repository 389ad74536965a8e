#include "test/dapltest/script.h"

#include "tools/lib/report.h"
#include "tools/lib/results.h"
#include "tools/lib/text_file.h"

#include <stdlib.h>
#include <string.h>

enum {
	MAX_WORDS = 2048
};

static const char BLANKS[] = " \t\v\f", NO_BREAK_SPACE[] = "\xc2\xa0";

/* The settings point into these until the next script is read. */
static char *text;
static const char *expanded[MAX_WORDS + 1];
static int expanded_count;

/* What follows the option's name in this word: "" if its value is the next word. */
static const char *after_name(const char *word, char letter, const char *name)
{
	size_t length = strlen(name);

	if (letter && word[0] == '-' && word[1] == letter)
		return word + 2;
	if (strncmp(word, "--", 2) != 0 || strncmp(word + 2, name, length) != 0)
		return NULL;
	word += 2 + length;
	return *word == '=' ? word + 1 : *word ? NULL : word;
}

const char *option_find(const char **words, char letter, const char *name, int *first, int *last)
{
	for (int i = 1; words[0] && words[i]; i++) {
		const char *value = after_name(words[i], letter, name);

		if (!value)
			continue;
		if (first) {
			*first = i;
			*last = *value ? i : i + 1;
		}
		return *value ? value : words[i + 1];
	}
	return NULL;
}

static bool append(const char *word)
{
	if (expanded_count == MAX_WORDS)
		return fail_usage("a script and its command line may have at most %d words",
				  MAX_WORDS);
	expanded[expanded_count++] = word;
	return true;
}

/* A command pasted from a shell keeps its backslashes and its first word, which mean nothing here.
 */
static bool append_line(char *line, int first)
{
	char *rest;

	line[strcspn(line, "#")] = '\0';
	for (char *at = line; *at; at++)
		if (at[0] == NO_BREAK_SPACE[0] && at[1] == NO_BREAK_SPACE[1])
			at[0] = at[1] = ' ';
	for (char *word = strtok_r(line, BLANKS, &rest); word; word = strtok_r(NULL, BLANKS, &rest))
		if (strcmp(word, "\\") != 0 &&
		    (expanded_count > first || strcmp(word, "dapltest") != 0) && !append(word))
			return false;
	return true;
}

bool script_expand(const char ***words)
{
	int first, last;
	const char *path = option_find(*words, 'f', "script", &first, &last);
	bool ok = true;
	char *rest;

	if (!path)
		return true;
	results_setting_text("script", path);
	free(text);
	text = text_file_read(path);
	expanded_count = 0;
	if (!text)
		return false;
	for (int i = 0; ok && i < first; i++)
		ok = append((*words)[i]);
	for (char *line = strtok_r(text, "\r\n", &rest); ok && line;
	     line = strtok_r(NULL, "\r\n", &rest))
		ok = append_line(line, first);
	for (int i = last + 1; ok && (*words)[i]; i++)
		ok = append((*words)[i]);
	expanded[expanded_count] = NULL;
	*words = expanded;
	return ok && (option_find(expanded, 'T', "test", NULL, NULL) ||
		      fail_usage("%s names no test: a script needs -T", path));
}
