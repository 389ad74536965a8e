# Linked into libdat2 and into each provider, so it may use nothing but libc.
noinst_LTLIBRARIES += libutil.la
libutil_la_CFLAGS = $(AM_CFLAGS) -fvisibility=hidden
libutil_la_SOURCES = \
	util/acceptor.c \
	util/acceptor.h \
	util/compiler.h \
	util/descriptor.c \
	util/descriptor.h \
	util/gid.c \
	util/gid.h \
	util/host.c \
	util/host.h \
	util/inspection.h \
	util/libc.c \
	util/libc.h \
	util/list.h \
	util/lock.c \
	util/lock.h \
	util/log.c \
	util/log.h \
	util/loop.c \
	util/loop.h \
	util/maps.c \
	util/maps.h \
	util/node.c \
	util/node.h \
	util/ping.c \
	util/ping.h \
	util/resolve.c \
	util/resolve.h \
	util/route.c \
	util/route.h \
	util/seccomp.c \
	util/seccomp.h \
	util/setting.c \
	util/setting.h \
	util/shortage.h \
	util/stage.h \
	util/stand_in.h \
	util/sysfs.c \
	util/sysfs.h \
	util/thread.c \
	util/thread.h \
	util/ucma.c \
	util/ucma.h \
	util/user.c \
	util/user.h
libutil_la_LIBADD = libutf16.la

# It is built with no other library's include folder, where it could find GNU libiconv.
noinst_LTLIBRARIES += libutf16.la
libutf16_la_CPPFLAGS = $(BASE_CPPFLAGS)
libutf16_la_CFLAGS = $(libutil_la_CFLAGS)
libutf16_la_SOURCES = util/utf16.c util/utf16.h
