# The core on a scripted transport.
if HAVE_CHECK
CORE_TESTS = test/core/loop test/core/orderings test/core/simulation
check_PROGRAMS += $(CORE_TESTS)
TESTS += $(CORE_TESTS)

test_core_loop_LDADD = libunit.la libutil.la

SCRIPTED = test/core/scripted.c test/core/scripted.h
test_core_orderings_SOURCES = test/core/orderings.c $(SCRIPTED)
test_core_orderings_LDADD = libunit.la $(PROVIDER_LIBS)
test_core_simulation_SOURCES = test/core/simulation.c $(SCRIPTED)
test_core_simulation_LDADD = libunit.la $(PROVIDER_LIBS)
endif
