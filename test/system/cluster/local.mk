# Made-up clusters, for datcluster's coordinator.
CLUSTER_FABRIC = test/system/cluster/fabric.c test/system/cluster/fabric.h

check_PROGRAMS += test/system/cluster/scripted_agent
test_system_cluster_scripted_agent_SOURCES = test/system/cluster/scripted_agent.c $(CLUSTER_FABRIC)
test_system_cluster_scripted_agent_CFLAGS = $(AM_CFLAGS) $(JSON_CFLAGS)
test_system_cluster_scripted_agent_LDADD = libdatcluster.la $(TOOL_LIBS)

if HAVE_CHECK
check_PROGRAMS += test/system/cluster/inference
TESTS += test/system/cluster/inference
test_system_cluster_inference_SOURCES = test/system/cluster/inference.c $(CLUSTER_FABRIC)
test_system_cluster_inference_CFLAGS = $(AM_CFLAGS) $(JSON_CFLAGS)
test_system_cluster_inference_LDADD = libunit.la libdatcluster.la $(TOOL_LIBS)
endif
