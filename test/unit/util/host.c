/* Tests of util/{gid,host,resolve,sysfs}.c: on this host, and on one built from files. */
#include "util/host.h"

#include <arpa/inet.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "test/unit/unit.h"
#include "util/resolve.h"
#include "util/sysfs.h"

#define IB "class/infiniband/"
#define NET "class/net/"
#define IPOIB(guid) "80:00:02:08:fe:80:00:00:00:00:00:00:" guid "\n"

static const char *const files[][2] = {
	/* InfiniBand with two ports, a partition on the second and a bond over both */
	{ IB "mlx4_0/ports/1/gid_attrs/ndevs/0/a read fails", "" },
	{ IB "mlx4_0/ports/2/gid_attrs/ndevs/0", "" },
	{ IB "mlx4_0/device/net/ib0/x", "" },
	{ IB "mlx4_0/device/net/ib1/x", "" },
	{ NET "ib0/dev_port", "0\n" },
	{ NET "ib1/dev_port", "1\n" },
	{ NET "ib1.8001/parent", "ib1\n" },
	{ NET "bond0/bonding/active_slave", "ib1\n" },
	{ NET "bond0/lower_ib0/x", "" },
	{ NET "bond0/lower_ib1/x", "" },
	/* An old kernel's IPoIB; the first port has no interface */
	{ IB "qib0/ports/1/state", "4: ACTIVE\n" },
	{ IB "qib0/ports/2/state", "2: INIT\n" },
	{ IB "qib0/device/net/ib2/x", "" },
	{ NET "ib2/dev_port", "0\n" },
	{ NET "ib2/dev_id", "0x1\n" },
	/* RoCE under a bond under a VLAN, and a macvlan that only a late GID tells of */
	{ IB "mlx5_0/ports/1/gid_attrs/ndevs/0", "eth1\n" },
	{ IB "mlx5_0/ports/1/gid_attrs/ndevs/1", "" },
	{ IB "mlx5_0/ports/1/gid_attrs/ndevs/2", "net1\n" },
	{ NET "bond1/lower_eth1/x", "" },
	{ NET "bond1.7/lower_bond1/x", "" },
	{ NET "net1/ifindex", "20\n" },
	{ NET "net1/iflink", "99\n" },
	/* A software device that names its parent, and iWARP with a function for each port */
	{ IB "rxe0/ports/1/state", "" },
	{ IB "rxe0/parent", "eth2\n" },
	{ IB "i40iw1/ports/1/state", "" },
	{ IB "i40iw1/node_type", "4: RNIC\n" },
	{ IB "i40iw1/device/net/eth3/x", "" },
	{ NET "eth3/dev_port", "1\n" },
	/* siw, whose only trace of its interface is the MAC address */
	{ IB "siw0/ports/1/gids/0", "5254:00ab:cd01:0000:0000:0000:0000:0000\n" },
	{ NET "eth4/address", "52:54:00:ab:cd:01\n" },
	{ NET "eth0/address", "52:54:00:ab:cd:02\n" },
	/* Two InfiniBand ports whose subnet prefix has changed; the first has no GID yet */
	{ IB "mlx4_1/node_guid", "0002:c903:00a1:b2c0\n" },
	{ IB "mlx4_1/ports/1/gids/0", "0000:0000:0000:0000:0000:0000:0000:0000\n" },
	{ IB "mlx4_1/ports/2/gids/0", "fec0:0000:0000:0001:0002:c903:00a1:b2c2\n" },
	/* A partition from netlink, whose parent may be in another namespace, and its alias */
	{ NET "p1/address", IPOIB("00:02:c9:03:00:a1:b2:c2") },
	{ NET "p1/dev_port", "0\n" },
	{ NET "p1/ifindex", "30\n" },
	{ NET "p1/iflink", "2\n" },
	/* A partition that has the PCI function of its parent, but not its dev_port */
	{ IB "mlx4_1/device/net/p2/x", "" },
	{ NET "p2/address", IPOIB("00:02:c9:03:00:a1:b2:c2") },
	{ NET "p2/dev_port", "0\n" },
	/* IPoIB of a device that is not shown, and a virtual function that has no GUID yet */
	{ NET "p3/address", IPOIB("00:02:c9:03:00:a1:b2:c3") },
	{ IB "mlx5_1/ports/1/gids/0", "fe80:0000:0000:0000:0000:0000:0000:0000\n" },
	{ NET "p4/address", IPOIB("00:00:00:00:00:00:00:00") },
	/* RoCE: the table names an interface, a VLAN, a bond, and another namespace's eth0 */
	{ IB "mlx5_2/ports/1/gid_attrs/ndevs/0", "eth5\n" },
	{ IB "mlx5_2/ports/1/gids/0", "fe80:0000:0000:0000:0e42:a1ff:fe00:0005\n" },
	{ NET "eth5/address", "0c:42:a1:00:00:05\n" },
	{ IB "mlx5_2/ports/1/gid_attrs/ndevs/1", "vlan5\n" },
	{ IB "mlx5_2/ports/1/gids/1", "0000:0000:0000:0000:0000:ffff:0a00:0e01\n" },
	{ NET "vlan5/address", "0c:42:a1:00:00:06\n" },
	{ IB "mlx5_2/ports/1/gid_attrs/ndevs/2", "bond5\n" },
	{ IB "mlx5_2/ports/1/gids/2", "fe80:0000:0000:0000:0e42:a1ff:fe00:0007\n" },
	{ NET "bond5/address", "0c:42:a1:00:00:07\n" },
	{ IB "mlx5_2/ports/1/gid_attrs/ndevs/3", "eth0\n" },
	{ IB "mlx5_2/ports/1/gids/3", "fe80:0000:0000:0000:0e42:a1ff:fe00:0008\n" },
	{ IB "mlx5_2/ports/1/gid_attrs/ndevs/4", "eth0\n" },
	{ IB "mlx5_2/ports/1/gids/4", "0000:0000:0000:0000:0000:ffff:0a09:0002\n" },
	/* iWARP whose table does name its interface */
	{ IB "irdma0/ports/1/state", "" },
	{ IB "irdma0/ports/2/gid_attrs/ndevs/0", "eth6\n" },
	{ IB "irdma0/ports/2/gids/0", "b496:9100:0006:0000:0000:0000:0000:0000\n" },
	{ NET "eth6/address", "b4:96:91:00:00:06\n" },
	{ "hosts",
	  "# 10.0.0.1 node1\n127.0.1.1 node1\n10.9.0.1 node1\n10.0.1.1 a node1.example.org" },
};

static const struct {
	const char *name, *address, *device;
	unsigned int port;
	bool down;
} links[] = {
	{ "lo", "127.0.1.1", "", 0, false },
	{ "eth0", "10.9.0.1", "", 0, false },
	{ "ib0", "10.0.0.1", "mlx4_0", 1, false },
	{ "ib1", "0.0.0.0", "mlx4_0", 2, false },
	{ "ib1.8001", "10.0.1.1", "mlx4_0", 2, false },
	{ "bond0", "10.0.2.1", "mlx4_0", 2, false },
	{ "ib2", "10.0.3.1", "qib0", 2, true },
	{ "bond1.7", "10.0.4.1", "mlx5_0", 1, false },
	{ "bond1", "0.0.0.0", "mlx5_0", 1, false },
	{ "eth1", "0.0.0.0", "mlx5_0", 1, false },
	{ "net1", "10.0.5.1", "mlx5_0", 1, false },
	{ "eth2", "0.0.0.0", "rxe0", 1, false },
	{ "eth3", "10.0.6.1", "i40iw1", 1, false },
	{ "eth4", "10.0.9.1", "siw0", 1, false },
	{ "p1", "10.0.10.1", "mlx4_1", 2, false },
	{ "p2", "10.0.11.1", "mlx4_1", 2, false },
	{ "p3", "10.0.12.1", "", 0, false },
	{ "p4", "10.0.13.1", "", 0, false },
	{ "eth5", "0.0.0.0", "mlx5_2", 1, false },
	{ "vlan5", "10.0.14.1", "mlx5_2", 1, false },
	{ "bond5", "0.0.0.0", "mlx5_2", 1, false },
	{ "eth6", "0.0.0.0", "irdma0", 2, false },
	{ "p1:0", "10.0.15.1", "mlx4_1", 2, false },
	{ "ib0:ib", "10.0.7.1", "mlx4_0", 1, false },
	{ "ib0", "10.0.8.1", "mlx4_0", 1, false },
};

static const struct {
	const char *data;
	enum host_need need;
	const char *address;
} resolvable[] = {
	{ "ib0 0", HOST_NEED_RDMA, "10.0.0.1" },
	{ "ib0", HOST_NEED_RDMA, "10.0.0.1" },
	{ " ib0\t0 ", HOST_NEED_RDMA, "10.0.0.1" },
	{ "ib0:ib 1", HOST_NEED_RDMA, "10.0.7.1" },
	{ "10.0.8.1 0", HOST_NEED_RDMA, "10.0.8.1" },
	{ "10.0.2.1", HOST_NEED_RDMA, "10.0.2.1" },
	{ "mlx4_0 1", HOST_NEED_RDMA, "10.0.0.1" },
	{ "mlx4_0 2", HOST_NEED_RDMA, "10.0.1.1" },
	{ "p1 0", HOST_NEED_RDMA, "10.0.10.1" },
	{ "mlx4_1 2", HOST_NEED_RDMA, "10.0.10.1" },
	{ "mlx5_0", HOST_NEED_RDMA, "10.0.4.1" },
	{ "node1 0", HOST_NEED_RDMA, "10.0.1.1" },
	{ "NODE1.example.org 0", HOST_NEED_ADDRESS, "10.9.0.1" },
	{ "eth0 0", HOST_NEED_ADDRESS, "10.9.0.1" },
};

static const struct {
	const char *data;
	enum host_fault_kind kind;
	const char *text;
} faulty[] = {
	{ " ", HOST_FAULT_EMPTY, "names no interface" },
	{ NULL, HOST_FAULT_EMPTY, "names no interface" },
	{ "ib9 0", HOST_FAULT_ABSENT, "no interface or RDMA device named ib9" },
	{ "node10 0", HOST_FAULT_ABSENT, "named node10" },
	{ "../infiniband/mlx4_0 1", HOST_FAULT_ABSENT, "named ../" },
	{ "10.1.1.1 0", HOST_FAULT_ABSENT, "no interface has the address 10.1.1.1" },
	{ "0.0.0.0 0", HOST_FAULT_ABSENT, "no interface has the address" },
	{ "fe80::1 0", HOST_FAULT_ABSENT, "IPv6" },
	{ "mlx4_0 3", HOST_FAULT_NO_PORT, "mlx4_0 has no port 3 (it has 2)" },
	{ "mlx4_0 one", HOST_FAULT_NO_PORT, "no port one" },
	{ "qib0 1", HOST_FAULT_NO_PORT, "port 1 of RDMA device qib0 has no network interface" },
	{ "eth0 0", HOST_FAULT_NO_RDMA_DEVICE, "eth0 has no RDMA device" },
	{ "ib1 0", HOST_FAULT_NO_ADDRESS, "ib1 has no IPv4 address" },
	{ "rxe0 1", HOST_FAULT_NO_ADDRESS, "eth2 has no IPv4 address" },
	{ "qib0 2", HOST_FAULT_DOWN, "ib2 is down" },
};

static struct host_interface interfaces[UNIT_COUNT(links)];
static struct host_view view = { interfaces, UNIT_COUNT(links), "node1", NULL, NULL };
static struct host_interface found;
static struct host_fault fault;

static void build_host(void)
{
	/* The hosts file is written last. */
	for (int i = 0; i < UNIT_COUNT(files); i++)
		view.hosts_file = unit_write(files[i][0], files[i][1]);
	for (int i = 0; i < UNIT_COUNT(links); i++) {
		snprintf(interfaces[i].name, sizeof(interfaces[i].name), "%s", links[i].name);
		interfaces[i].address.s_addr = inet_addr(links[i].address);
		interfaces[i].up = !links[i].down;
	}
	view.sysfs = unit_folder();
	sysfs_find_devices(view.sysfs, interfaces, view.count);
}

GROUP("staged", build_host, NULL);

LOOP_TEST(each_interface_gets_its_device_and_port, 0, UNIT_COUNT(links))
{
	ck_assert_msg(strcmp(interfaces[_i].device, links[_i].device) == 0 &&
			      interfaces[_i].port == links[_i].port,
		      "%s has %s %u", links[_i].name, interfaces[_i].device, interfaces[_i].port);
}

TEST(a_device_is_named_by_its_guid)
{
	char name[HOST_DEVICE_NAME_SIZE];

	sysfs_device_name(view.sysfs, 0x0002c90300a1b2c0, name);
	ck_assert_str_eq(name, "mlx4_1");
	sysfs_device_name(view.sysfs, 0x0002c90300a1b2d0, name);
	ck_assert_str_eq(name, "0002:c903:00a1:b2d0");
}

LOOP_TEST(instance_data_resolves, 0, UNIT_COUNT(resolvable))
{
	ck_assert(
		host_view_resolve(&view, resolvable[_i].data, resolvable[_i].need, &found, &fault));
	ck_assert_str_eq(inet_ntoa(found.address), resolvable[_i].address);
}

LOOP_TEST(a_fault_names_its_cause, 0, UNIT_COUNT(faulty))
{
	ck_assert(!host_view_resolve(&view, faulty[_i].data, HOST_NEED_RDMA, &found, &fault));
	ck_assert_int_eq(fault.kind, faulty[_i].kind);
	ck_assert_contains(fault.text, faulty[_i].text);
}

static bool resolves_port(const char *data, bool must_be_active, unsigned int number)
{
	struct host_port port;
	bool resolves = host_resolve_port(view.sysfs, data, must_be_active, &port, &fault);

	ck_assert_uint_eq(port.number, number);
	return resolves;
}

TEST(a_port_needs_no_interface_or_address)
{
	ck_assert(resolves_port("qib0 1", true, 1));
	ck_assert(resolves_port("qib0", true, 1));
	ck_assert(resolves_port("qib0 2", false, 2));
	ck_assert(resolves_port("rxe0 1", true, 1));
}

static const struct {
	const char *data;
	unsigned int number;
	enum host_fault_kind kind;
	const char *text;
} faulty_ports[] = {
	{ "", 0, HOST_FAULT_EMPTY, "names no device" },
	{ "ib0 0", 0, HOST_FAULT_ABSENT, "no RDMA device named ib0" },
	{ "qib0 3", 0, HOST_FAULT_NO_PORT, "qib0 has no port 3 (it has 2)" },
	{ "qib0 2", 2, HOST_FAULT_DOWN, "port 2 of RDMA device qib0 is INIT" },
	{ "i40iw1 1", 1, HOST_FAULT_IWARP, "i40iw1 is an iWARP device" },
};

LOOP_TEST(a_fault_of_a_port_names_its_cause, 0, UNIT_COUNT(faulty_ports))
{
	ck_assert(!resolves_port(faulty_ports[_i].data, true, faulty_ports[_i].number));
	ck_assert_int_eq(fault.kind, faulty_ports[_i].kind);
	ck_assert_contains(fault.text, faulty_ports[_i].text);
}

TEST(a_host_name_needs_no_hosts_file_and_is_never_loopback)
{
	view.hosts_file = "";
	ck_assert(host_view_resolve(&view, "node1", HOST_NEED_RDMA, &found, &fault));
	ck_assert_str_eq(found.name, "ib0");
	view.count = 1;
	ck_assert(!host_view_resolve(&view, "node1", HOST_NEED_ADDRESS, &found, &fault));
	ck_assert_int_eq(fault.kind, HOST_FAULT_NO_ADDRESS);
}

GROUP("real", NULL, NULL);

TEST(this_host_has_a_loopback_interface)
{
	struct host_view real;
	size_t seen = 0;

	ck_assert(host_resolve("127.0.0.1 0", HOST_NEED_ADDRESS, &found, &fault));
	ck_assert_str_eq(found.name, "lo");
	ck_assert(host_is_loopback(&found) && found.up);
	ck_assert(host_view_take(&real));
	for (size_t i = 0; i < real.count; i++)
		seen += strcmp(real.interfaces[i].name, "lo") == 0 &&
			host_view_is_primary(&real, i);
	ck_assert_uint_eq(seen, 1);
	free(real.interfaces);
}
