/* Tests of the OpenIB names of dat/v1/names.c, on a made-up host. */
#include "dat/v1/names.h"

#include "dat/library.h"
#include "test/unit/unit.h"

static struct host_interface infiniband[] = {
	{ "eth0", "", 0, { 1 }, .up = true, .has_link = true },
	{ "eth2", "cxgb4_0", 1, { 2 }, .up = true, .has_link = true },
	{ "ib0", "mlx4_0", 1, { 3 }, .up = true, .has_link = true },
	{ "ib1", "mlx4_0", 2, { 0 }, .up = false, .has_link = false },
	{ "bond0", "mlx5_0", 1, { 4 }, .up = true, .has_link = true },
};

static struct host_interface renamed[] = {
	{ "ib0", "", 0, { 1 }, .up = true, .has_link = true },
	{ "ens1", "mlx5_0", 1, { 0 }, .up = true, .has_link = true },
	{ "ens1.7", "mlx5_0", 1, { 2 }, .up = true, .has_link = true },
	{ "ens1.7", "mlx5_0", 1, { 3 }, .up = true, .has_link = true },
	{ "ens2", "mlx5_1", 1, { 4 }, .up = true, .has_link = true },
};

/* The instance data on each host; empty where the name means nothing. */
static const struct {
	const char *name, *on_infiniband, *on_renamed;
} meanings[] = {
	{ "OpenIB-cma", "ib0 0", "ens1.7 0" },
	{ "OpenIB-cma-name", "ib0 0", "ens1.7 0" },
	{ "OpenIB-cma-1", "ib1 0", "ens2 0" },
	{ "OpenIB-cma-3", "", "" },
	{ "OpenIB-iwarp", "eth2 0", "ens1.7 0" },
	{ "OpenIB-bond", "bond0 0", "" },
	{ "OpenIB-ib0", "ib0 0", "" },
	{ "OpenIB-cma-roe-eth2", "eth2 0", "" },
	{ "OpenIB-mlx4_0-2", "ib1 0", "" },
	{ "OpenIB-mlx4_0-3", "", "" },
	{ "OpenIB-scm-roe-mlx5_0-1", "bond0 0", "ens1.7 0" },
	{ "OpenIB-eth0", "", "" },
	{ "OpenIB--0", "", "" },
	{ "OpenIB-", "", "" },
	{ "cma", "", "" },
};

static void expect(struct host_interface *interfaces, size_t count, const char *name,
		   const char *data)
{
	const struct host_view view = { .interfaces = interfaces, .count = count };
	struct entry_list list = { 0 };

	ck_assert(v1_add_stock_name(&view, name, &list));
	ck_assert_str_eq(list.count ? list.entries->instance_data : "", data);
	if (list.count) {
		ck_assert_str_eq(list.entries->info.ia_name, name);
		ck_assert_str_eq(list.entries->library, LIBRARY_RDMA);
	}
	entry_list_free(&list);
}

GROUP("stock", NULL, NULL);

LOOP_TEST(a_stock_name_means_an_rdma_interface, 0, UNIT_COUNT(meanings))
{
	expect(infiniband, UNIT_COUNT(infiniband), meanings[_i].name, meanings[_i].on_infiniband);
	expect(renamed, UNIT_COUNT(renamed), meanings[_i].name, meanings[_i].on_renamed);
	expect(infiniband, 1, meanings[_i].name, "");
}
