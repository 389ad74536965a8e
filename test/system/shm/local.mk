# The TCP provider's path through shared memory, between processes. shmtest is used as dattest is.
if HAVE_CHECK
check_PROGRAMS += test/system/shm/shmtest
test_system_shm_shmtest_LDADD = $(dattest_LDADD)
test_system_shm_shmtest_SOURCES = \
	test/system/shm/choice.c \
	test/system/shm/endings.c \
	test/system/shm/idle.c \
	test/system/shm/large.c \
	test/system/shm/sides.c \
	test/system/shm/sides.h
endif
