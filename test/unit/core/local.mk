# The core on a scripted transport.
if HAVE_CHECK
CORE_TESTS = test/unit/core/datagrams test/unit/core/draining test/unit/core/handles \
	test/unit/core/limits test/unit/core/orderings test/unit/core/races \
	test/unit/core/simulation test/unit/core/stages
check_PROGRAMS += $(CORE_TESTS)
TESTS += $(CORE_TESTS)

SCRIPTED = test/unit/core/fixture.h test/unit/core/scripted.c test/unit/core/scripted.h
test_unit_core_orderings_SOURCES = test/unit/core/orderings.c $(SCRIPTED)
test_unit_core_orderings_LDADD = libunit.la libip.la $(PROVIDER_LIBS)

test_unit_core_datagrams_SOURCES = test/unit/core/datagrams.c $(SCRIPTED)
test_unit_core_datagrams_LDADD = libunit.la libip.la $(PROVIDER_LIBS)

test_unit_core_draining_SOURCES = test/unit/core/draining.c test/unit/core/manual_clock.h $(SCRIPTED)
test_unit_core_draining_LDFLAGS = -Wl,--wrap=clock_now
test_unit_core_draining_LDADD = libunit.la libip.la $(PROVIDER_LIBS)

test_unit_core_handles_SOURCES = test/unit/core/handles.c $(SCRIPTED)
test_unit_core_handles_LDADD = libunit.la libip.la $(PROVIDER_LIBS)

test_unit_core_limits_SOURCES = test/unit/core/limits.c $(SCRIPTED)
test_unit_core_limits_LDADD = libunit.la libip.la $(PROVIDER_LIBS)

test_unit_core_races_SOURCES = test/unit/core/races.c $(SCRIPTED)
test_unit_core_races_LDFLAGS = -Wl,--wrap=lock_wait
test_unit_core_races_LDADD = libunit.la libip.la $(PROVIDER_LIBS)

test_unit_core_stages_SOURCES = test/unit/core/stages.c test/unit/core/manual_clock.h $(SCRIPTED)
test_unit_core_stages_LDFLAGS = -Wl,--wrap=clock_now
test_unit_core_stages_LDADD = libunit.la libip.la $(PROVIDER_LIBS)

SIMULATED = clock_now bell_open bell_ring bell_clear thread_start pthread_join \
	epoll_create1 epoll_ctl epoll_wait close sysinfo \
	malloc calloc realloc aligned_alloc free object_create object_create_ia object_destroy
test_unit_core_simulation_LDFLAGS = $$(printf ' -Wl,--wrap=%s' $(SIMULATED))
test_unit_core_simulation_LDADD = libip.la $(PROVIDER_LIBS)
test_unit_core_simulation_SOURCES = \
	$(SCRIPTED) \
	test/unit/core/sim/consumer.c \
	test/unit/core/sim/machine.c \
	test/unit/core/sim/machine.h \
	test/unit/core/sim/model.h \
	test/unit/core/sim/rules.c \
	test/unit/core/sim/transport.c \
	test/unit/core/simulation.c
endif

soak-simulation: test/unit/core/simulation$(EXEEXT)
	SIMULATION_SCHEDULES=10000000 test/unit/core/simulation

.PHONY: soak-simulation
