# The core on a scripted transport.
if HAVE_CHECK
CORE_TESTS = test/core/draining test/core/limits test/core/loop test/core/orderings \
	test/core/races test/core/simulation
check_PROGRAMS += $(CORE_TESTS)
TESTS += $(CORE_TESTS)

test_core_loop_LDADD = libunit.la libutil.la

SCRIPTED = test/core/scripted.c test/core/scripted.h
test_core_orderings_SOURCES = test/core/orderings.c $(SCRIPTED)
test_core_orderings_LDADD = libunit.la $(PROVIDER_LIBS)

test_core_draining_SOURCES = test/core/draining.c $(SCRIPTED)
test_core_draining_LDFLAGS = -Wl,--wrap=clock_now
test_core_draining_LDADD = libunit.la $(PROVIDER_LIBS)

test_core_limits_SOURCES = test/core/limits.c $(SCRIPTED)
test_core_limits_LDADD = libunit.la $(PROVIDER_LIBS)

test_core_races_SOURCES = test/core/races.c $(SCRIPTED)
test_core_races_LDFLAGS = -Wl,--wrap=lock_wait
test_core_races_LDADD = libunit.la $(PROVIDER_LIBS)

SIMULATED = clock_now bell_open bell_ring bell_clear thread_start pthread_join \
	epoll_create1 epoll_ctl epoll_wait close sysinfo \
	malloc calloc reallocarray aligned_alloc free object_create object_create_ia object_destroy
test_core_simulation_LDFLAGS = $$(printf ' -Wl,--wrap=%s' $(SIMULATED))
test_core_simulation_LDADD = $(PROVIDER_LIBS)
test_core_simulation_SOURCES = \
	$(SCRIPTED) \
	test/core/sim/consumer.c \
	test/core/sim/machine.c \
	test/core/sim/machine.h \
	test/core/sim/model.h \
	test/core/sim/rules.c \
	test/core/sim/transport.c \
	test/core/simulation.c
endif

soak-simulation: test/core/simulation$(EXEEXT)
	SIMULATION_SCHEDULES=10000000 test/core/simulation

.PHONY: soak-simulation
