# scm and ucm against bare peers. test/lab runs it: see its handshakes topic.
if HAVE_CHECK
check_PROGRAMS += test/system/handshakes/handshakes
test_system_handshakes_handshakes_CFLAGS = $(dattest_CFLAGS) $(IBVERBS_CFLAGS)
test_system_handshakes_handshakes_LDADD = $(dattest_LDADD) $(IBVERBS_LIBS)
test_system_handshakes_handshakes_SOURCES = \
	test/system/handshakes/aged.c \
	test/system/handshakes/scm.c \
	test/system/handshakes/ucm.c \
	test/system/handshakes/wire.h
endif
