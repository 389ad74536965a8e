# Linked into libdat2 and into each provider, so it may use nothing but libc.
noinst_LTLIBRARIES += libutil.la
libutil_la_CFLAGS = $(AM_CFLAGS) -fvisibility=hidden
libutil_la_SOURCES = \
	dapl/util/descriptor.c \
	dapl/util/descriptor.h \
	dapl/util/host.c \
	dapl/util/host.h \
	dapl/util/list.h \
	dapl/util/lock.c \
	dapl/util/lock.h \
	dapl/util/log.c \
	dapl/util/log.h \
	dapl/util/loop.c \
	dapl/util/loop.h \
	dapl/util/node.c \
	dapl/util/node.h \
	dapl/util/resolve.c \
	dapl/util/resolve.h \
	dapl/util/setting.c \
	dapl/util/setting.h \
	dapl/util/shortage.h \
	dapl/util/sysfs.c \
	dapl/util/sysfs.h \
	dapl/util/thread.c \
	dapl/util/thread.h
