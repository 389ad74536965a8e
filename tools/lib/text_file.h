/* The small files that users write: UTF-8, or UTF-16 with a byte-order mark. */
#ifndef TOOLS_LIB_TEXT_FILE_H
#define TOOLS_LIB_TEXT_FILE_H

/* Returns the text without any byte-order mark, to be freed; or reports bad usage. */
char *text_file_read(const char *path);

#endif
