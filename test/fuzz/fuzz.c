#include "test/fuzz/fuzz.h"

#include <locale.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>
#include <wchar.h>

static struct printed printed;
static FILE *real_out, *real_err;

int LLVMFuzzerInitialize(int *argc, char ***argv)
{
	(void)argc, (void)argv;
	target_begin();
	return 0;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	target_run(data, size);
	return 0;
}

void require_failed(const char *file, int line, const char *property)
{
	dprintf(STDERR_FILENO, "%s:%d: not so: %s\n", file, line, property);
	abort();
}

const char *fuzz_file(unsigned int which, const void *data, size_t size)
{
	static struct {
		int fd;
		char path[32];
	} files[FUZZ_FILES];

	REQUIRE(which < FUZZ_FILES);
	if (!files[which].path[0]) {
		files[which].fd = memfd_create("fuzz", MFD_CLOEXEC);
		snprintf(files[which].path, sizeof(files[which].path), "/proc/self/fd/%d",
			 files[which].fd);
	}
	REQUIRE(pwrite(files[which].fd, data, size, 0) == (ssize_t)size);
	REQUIRE(ftruncate(files[which].fd, (off_t)size) == 0);
	return files[which].path;
}

void *fuzz_copy(const void *data, size_t size)
{
	void *copy = malloc(size ? size : 1);

	REQUIRE(copy);
	return memcpy(copy, data, size);
}

/* The descriptors stay as they are, since libFuzzer and the sanitizers report through them. */
void fuzz_listen(void)
{
	free(printed.out);
	free(printed.err);
	real_out = stdout;
	real_err = stderr;
	stdout = open_memstream(&printed.out, &printed.out_size);
	stderr = open_memstream(&printed.err, &printed.err_size);
	REQUIRE(stdout && stderr);
}

struct printed fuzz_heard(void)
{
	FILE *out = stdout, *err = stderr;

	stdout = real_out;
	stderr = real_err;
	REQUIRE(fclose(out) == 0 && fclose(err) == 0);
	return printed;
}

bool is_plain_text(const char *text, size_t size)
{
	static locale_t utf8;

	if (!utf8)
		utf8 = newlocale(LC_CTYPE_MASK, "C.UTF-8", (locale_t)0);
	REQUIRE(utf8);
	locale_t previous = uselocale(utf8);

	while (size) {
		wchar_t code = (unsigned char)*text;
		size_t length = code < 0x80 ? 1 : mbrtowc(&code, text, size, &(mbstate_t){ 0 });

		if (length > size || code > 0x10ffff || (code < ' ' && code != '\n') ||
		    (code >= 0x7f && code < 0xa0))
			break;
		text += length;
		size -= length;
	}
	uselocale(previous);
	return size == 0;
}
