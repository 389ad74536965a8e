/* Messages from the registry and the providers: a line each, to stderr or syslog. */
#ifndef UTIL_LOG_H
#define UTIL_LOG_H

#include <stddef.h>
#include <stdint.h>

/* The bits of DAPL_DBG_TYPE. DAT_DBG_TYPE shares LOG_ERROR and gives its own to the rest. */
enum log_topic {
	LOG_ERROR = 0x1,
	LOG_WARN = 0x2,
	LOG_EVD = 0x4,
	LOG_CM = 0x8,
	LOG_EP = 0x10,
	LOG_UTIL = 0x20,
	LOG_DTO_ERROR = 0x80,
	LOG_SYSTEM = 0x800000,
};

/* Each library has its own mask. `destinations` is as DAPL_DBG_DEST: 1 stderr, 2 syslog. */
void log_configure(uint32_t topics, uint32_t destinations);

/* Writes "dapl-ng: TEXT\n", control characters escaped. Keeps errno; is not cancellable. */
void log_line(uint32_t topic, const char *format, ...) __attribute__((format(printf, 2, 3)));

/* The same, unless this library has already written exactly this text. */
void log_once(uint32_t topic, const char *format, ...) __attribute__((format(printf, 2, 3)));

/* Writes it all, raising neither SIGPIPE nor SIGXFSZ. Returns 0 or an errno value. */
int log_write(int fd, const char *line, size_t length);

#endif
