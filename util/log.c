/* Writes messages, a whole line at a time. It takes no lock, so it is safe after a fork. */
#include "util/log.h"
#include "util/thread.h"

#include <errno.h>
#include <pthread.h>
#include <signal.h>
#include <stdarg.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdio.h>
#include <string.h>
#include <syslog.h>
#include <unistd.h>

#define PREFIX "dapl-ng: "
#define TEXT_SIZE 2048
#define ESCAPE_LENGTH 4 /* of \x1b */
#define REMEMBERED_TEXTS 1024

enum destination {
	TO_STDERR = 0x1,
	TO_SYSLOG = 0x2,
};

static _Atomic uint32_t enabled_topics = LOG_ERROR | LOG_WARN;
static _Atomic uint32_t enabled_destinations = TO_STDERR;

/* A hash set of what log_once has written; 0 marks a free slot. */
static _Atomic uint64_t written[REMEMBERED_TEXTS];

void log_configure(uint32_t topics, uint32_t destinations)
{
	enabled_topics = topics;
	enabled_destinations = destinations;
}

/* FNV-1a, never 0. */
static uint64_t hash_text(const char *text)
{
	uint64_t hash = 0xcbf29ce484222325;

	for (; *text; text++)
		hash = (hash ^ (unsigned char)*text) * 0x100000001b3;
	return hash ? hash : 1;
}

/* Once the set is full every text counts as new: a repeat is better than silence. */
static bool is_new(const char *text)
{
	uint64_t hash = hash_text(text);

	for (size_t i = 0; i < REMEMBERED_TEXTS; i++) {
		uint64_t held = 0;

		if (atomic_compare_exchange_strong(&written[(hash + i) % REMEMBERED_TEXTS], &held,
						   hash))
			return true;
		if (held == hash)
			return false;
	}
	return true;
}

/* Returns the end of what it wrote. */
static char *escape(char *out, const char *text)
{
	for (; *text; text++) {
		unsigned char byte = *text;

		if (byte < ' ' || byte == 0x7f)
			out += snprintf(out, ESCAPE_LENGTH + 1, "\\x%02x", byte);
		else
			*out++ = *text;
	}
	return out;
}

/* A failed write can raise a signal, which the program must not see. */
int log_write(int fd, const char *line, size_t length)
{
	sigset_t signals, previous, pending;
	ssize_t done = 0;

	sigemptyset(&signals);
	sigaddset(&signals, SIGPIPE);
	sigaddset(&signals, SIGXFSZ);
	pthread_sigmask(SIG_BLOCK, &signals, &previous);
	sigpending(&pending);
	while (length && (done = TEMP_FAILURE_RETRY(write(fd, line, length))) > 0) {
		line += done;
		length -= done;
	}
	int error = done < 0 ? errno : 0;
	int raised = error == EPIPE ? SIGPIPE : SIGXFSZ;

	if ((error == EPIPE || error == EFBIG) && !sigismember(&pending, raised)) {
		sigemptyset(&signals);
		sigaddset(&signals, raised);
		sigtimedwait(&signals, NULL, &(struct timespec){ 0 });
	}
	pthread_sigmask(SIG_SETMASK, &previous, NULL);
	return error;
}

static int syslog_priority(uint32_t topic)
{
	if (topic & LOG_ERROR)
		return LOG_ERR;
	return topic & LOG_WARN ? LOG_WARNING : LOG_DEBUG;
}

static void write_text(uint32_t topic, const char *text)
{
	char line[sizeof(PREFIX) + (size_t)TEXT_SIZE * ESCAPE_LENGTH];
	char *end = escape(stpcpy(line, PREFIX), text);
	uint32_t destinations = enabled_destinations;

	*end++ = '\n';
	*end = '\0';
	if (destinations & TO_STDERR)
		log_write(STDERR_FILENO, line, end - line);
	if (destinations & TO_SYSLOG)
		syslog(syslog_priority(topic), "%s", line);
}

__attribute__((format(printf, 3, 0))) static void log_message(uint32_t topic, bool once,
							      const char *format, va_list arguments)
{
	char text[TEXT_SIZE];
	int saved_errno = errno;

	if (!(topic & enabled_topics))
		return;
	int cancel_state = cancellation_disable();

	if (vsnprintf(text, sizeof(text), format, arguments) >= TEXT_SIZE)
		memcpy(text + TEXT_SIZE - sizeof("..."), "...", sizeof("..."));
	if (!once || is_new(text))
		write_text(topic, text);
	cancellation_restore(cancel_state);
	errno = saved_errno;
}

void log_line(uint32_t topic, const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);
	log_message(topic, false, format, arguments);
	va_end(arguments);
}

void log_once(uint32_t topic, const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);
	log_message(topic, true, format, arguments);
	va_end(arguments);
}
