# The scm and ucm handshakes, with no device. The fuzzer of ucm uses this library too.
check_LTLIBRARIES += libucmworld.la
libucmworld_la_CFLAGS = $(AM_CFLAGS) $(IBVERBS_CFLAGS)
libucmworld_la_LIBADD = libcm_ucm.la libcm_port.la libutil.la $(IBVERBS_LIBS)
libucmworld_la_SOURCES = \
	test/unit/handshakes/ends.c \
	test/unit/handshakes/machine.c \
	test/unit/handshakes/world.c \
	test/unit/handshakes/world.h
UCM_WORLD_WRAPS = $$(printf ' -Wl,--wrap=%s' clock_now loop_timer_start loop_timer_stop \
	loop_task_defer loop_task_cancel malloc calloc free)

check_PROGRAMS += test/unit/handshakes/simulation
TESTS += test/unit/handshakes/simulation
test_unit_handshakes_simulation_CFLAGS = $(libucmworld_la_CFLAGS)
test_unit_handshakes_simulation_LDFLAGS = $(UCM_WORLD_WRAPS)
test_unit_handshakes_simulation_LDADD = libucmworld.la
test_unit_handshakes_simulation_SOURCES = \
	test/unit/handshakes/moves.c \
	test/unit/handshakes/network.c \
	test/unit/handshakes/rules.c \
	test/unit/handshakes/simulation.c \
	test/unit/handshakes/simulation.h

if HAVE_CHECK
check_PROGRAMS += test/unit/handshakes/ucm test/unit/handshakes/wire
TESTS += test/unit/handshakes/ucm test/unit/handshakes/wire

test_unit_handshakes_wire_LDADD = libunit.la libcm_scm.la libcm_ucm.la libcm_port.la libutil.la

test_unit_handshakes_ucm_CFLAGS = $(libucmworld_la_CFLAGS)
test_unit_handshakes_ucm_LDFLAGS = $(UCM_WORLD_WRAPS)
test_unit_handshakes_ucm_LDADD = libucmworld.la libunit.la
test_unit_handshakes_ucm_SOURCES = \
	test/unit/handshakes/calls.c \
	test/unit/handshakes/ofa.c \
	test/unit/handshakes/peer.c \
	test/unit/handshakes/peer.h
endif

SOAK_UCM = soak-ucm
soak-ucm: test/unit/handshakes/simulation$(EXEEXT)
	SIMULATION_SCHEDULES=2000000 test/unit/handshakes/simulation
