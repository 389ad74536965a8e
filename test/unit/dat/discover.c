/* Tests of dat/discover.c, on a made-up host with made-up libraries. */
#include "dat/discover.h"

#include <stdio.h>
#include <string.h>

#include "dat/library.h"
#include "test/unit/unit.h"

#define ANY_LOOPBACK 0x7f00007f /* in either byte order */

static struct host_interface interfaces[] = {
	{ "lo", "", 0, { ANY_LOOPBACK }, .up = true, .has_link = true },
	{ "eth0", "", 0, { 2 }, .up = true, .has_link = true },
	{ "eth1", "", 0, { 0 }, .up = true, .has_link = true },
	{ "eth2", "", 0, { 3 }, .up = false, .has_link = false },
	{ "ib0", "mlx4_0", 1, { 4 }, .up = true, .has_link = true },
	{ "ib1", "mlx4_0", 2, { 0 }, .up = false, .has_link = false },
	{ "br-1", "", 0, { 0 }, .up = false, .has_link = false },
	{ "ib0", "mlx4_0", 1, { 5 }, .up = true, .has_link = true },
};
static struct host_view view = { interfaces, UNIT_COUNT(interfaces), "node1", "/dev/null", "" };
static const char *absent = "";

bool library_is_installed(const char *name)
{
	return strcmp(name, absent) != 0;
}

static const char *discovered(void)
{
	static char text[2048];
	struct entry_list list = { 0 };
	size_t used = 0;

	ck_assert(discover(&view, &list));
	for (size_t i = 0; i < list.count; i++)
		used += snprintf(text + used, sizeof(text) - used, "%s %s %s;",
				 list.entries[i].info.ia_name, list.entries[i].library,
				 list.entries[i].instance_data);
	entry_list_free(&list);
	return text;
}

static const char *explained(const char *name)
{
	static struct host_fault fault;

	return discover_explain(&view, name, &fault) ? fault.text : NULL;
}

#define RDMA "ofa-v2-ib0 libdaplofa.so.2 ib0 0;ofa-v2-ib1 libdaplofa.so.2 ib1 0;"
#define TCP \
	"tcp-eth0 libdapltcp.so.2 eth0 0;tcp-ib0 libdapltcp.so.2 ib0 0;tcp-lo libdapltcp.so.2 lo 0;"

GROUP("discover", NULL, NULL);

TEST(rdma_comes_first_and_loopback_last)
{
	ck_assert_str_eq(discovered(), RDMA TCP);
}

TEST(a_provider_that_is_not_installed_has_no_names)
{
	absent = LIBRARY_TCP;
	ck_assert_str_eq(discovered(), RDMA);
	ck_assert_pstr_eq(explained("tcp-lo"), "libdapltcp.so.2 is not installed");
	absent = LIBRARY_RDMA;
	ck_assert_str_eq(discovered(), TCP);
}

TEST(a_missing_name_is_explained)
{
	ck_assert_pstr_eq(explained("ofa-v2-eth0"), "interface eth0 has no RDMA device");
	ck_assert_pstr_eq(explained("tcp-eth1"), "interface eth1 has no IPv4 address");
	ck_assert_pstr_eq(explained("tcp-eth2"), "interface eth2 is down");
	ck_assert_pstr_eq(explained("tcp-node1"),
			  "adapters are named after the interface, here eth0");
	ck_assert_ptr_null(explained("tcp-"));
	ck_assert_ptr_null(explained("other"));
}

#define DEVICE "class/infiniband/"

/* mlx5_10 and mlx5_2 have no interface. */
static void add_devices(void)
{
	static const char *const files[][2] = {
		{ DEVICE "mlx4_0/node_type", "1: CA\n" },
		{ DEVICE "mlx4_0/ports/1/state", "4: ACTIVE\n" },
		{ DEVICE "mlx4_0/ports/2/state", "1: DOWN\n" },
		{ DEVICE "mlx5_10/node_type", "1: CA\n" },
		{ DEVICE "mlx5_10/ports/1/state", "4: ACTIVE\n" },
		{ DEVICE "mlx5_2/node_type", "1: CA\n" },
		{ DEVICE "mlx5_2/ports/1/state", "2: INIT\n" },
		{ DEVICE "cxgb4_0/node_type", "4: RNIC\n" },
		{ DEVICE "cxgb4_0/ports/1/state", "4: ACTIVE\n" },
		{ DEVICE "usnic_0/node_type", "6: usNIC UDP\n" },
		{ DEVICE "usnic_0/ports/1/state", "4: ACTIVE\n" },
	};

	for (int i = 0; i < UNIT_COUNT(files); i++)
		unit_write(files[i][0], files[i][1]);
	view.sysfs = unit_folder();
}

#define SCM(device, port) "ofa-v2-" device "-" port " libdaploscm.so.2 " device " " port ";"
#define UCM(device, port) "ofa-v2-" device "-" port "u libdaploucm.so.2 " device " " port ";"
#define BOTH(device, port) SCM(device, port) UCM(device, port)
#define EACH_PORT(names) \
	names("mlx4_0", "1") names("mlx4_0", "2") names("mlx5_2", "1") names("mlx5_10", "1")

GROUP("ports", add_devices, NULL);

TEST(each_port_of_infiniband_or_roce_has_two_names_after_the_rest)
{
	ck_assert_str_eq(discovered(), RDMA TCP EACH_PORT(BOTH));
}

TEST(a_handshake_that_is_not_installed_has_no_names)
{
	absent = LIBRARY_UCM;
	ck_assert_str_eq(discovered(), RDMA TCP EACH_PORT(SCM));
	ck_assert_pstr_eq(explained("ofa-v2-mlx4_0-1u"), "libdaploucm.so.2 is not installed");
}

TEST(a_missing_name_of_a_port_is_explained)
{
	ck_assert_pstr_eq(explained("ofa-v2-mlx4_0-3u"),
			  "RDMA device mlx4_0 has no port 3 (it has 2)");
	ck_assert_pstr_eq(explained("ofa-v2-qib0-1"), "this host has no RDMA device named qib0");
	ck_assert_contains(explained("ofa-v2-cxgb4_0-1"), "cxgb4_0 is an iWARP device");
	ck_assert_pstr_eq(explained("ofa-v2-br-1"), "interface br-1 has no RDMA device");
	ck_assert_contains(explained("ofa-v2-mlx4_0-1x"), "no interface or RDMA device named");
}
