/* Script files: arguments with any white space between them, and comments from # on. */
#ifndef TEST_DAPLTEST_SCRIPT_H
#define TEST_DAPLTEST_SCRIPT_H

#include <stdbool.h>

/* Lists of words begin with the program's name and end with NULL. */

/* If the words hold "-f FILE", replaces them with a list that has the file's words there. */
bool script_expand(const char ***words);

/*
 * The value of the first -L VALUE, -LVALUE, --name VALUE or --name=VALUE, or NULL. The option
 * takes up words[*first] to words[*last]. The letter may be 0, and the pointers NULL.
 */
const char *option_find(const char **words, char letter, const char *name, int *first, int *last);

#endif
