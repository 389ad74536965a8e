/* The small UTF-8 files that users write. */
#ifndef TEST_DAPLTEST_TEXT_FILE_H
#define TEST_DAPLTEST_TEXT_FILE_H

/* Returns the text without any byte-order mark, to be freed; or reports bad usage. */
char *text_file_read(const char *path);

#endif
