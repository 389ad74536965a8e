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

TEST(the_stock_names_of_scm_are_marked_as_stand_ins)
{
	static const char *const names[] = { "OpenIB-mlx4_0-1", "OpenIB-scm-roe-mlx5_0-1",
					     "OpenIB-ib0", "OpenIB-cma", "OpenIB-cma-roe-eth2" };
	const struct host_view view = { .interfaces = infiniband, .count = UNIT_COUNT(infiniband) };
	struct entry_list list = { 0 };

	for (int i = 0; i < UNIT_COUNT(names); i++) {
		ck_assert(v1_add_stock_name(&view, names[i], &list));
		ck_assert_pstr_eq(list.entries[i].stands_in_for, i < 2 ? "DAT 1.2's scm" : NULL);
	}
	entry_list_free(&list);
}

static const struct {
	DAT_UINT32 major;
	const char *named, *loaded, *stands_in_for;
} libraries[] = {
	{ 1, "libdaplcma.so.1", LIBRARY_RDMA, NULL },
	{ 1, "/usr/lib64/libdaplscm.so.1", LIBRARY_RDMA, "DAT 1.2's scm" },
	{ 1, LIBRARY_SCM, LIBRARY_SCM, NULL },
	{ 2, LIBRARY_SCM, LIBRARY_SCM, NULL },
	{ 2, LIBRARY_UCM, LIBRARY_UCM, NULL },
};

LOOP_TEST(a_line_speaks_its_own_handshake_if_we_have_it, 0, UNIT_COUNT(libraries))
{
	struct entry entry = { .info = { "a", libraries[_i].major, 2, DAT_FALSE },
			       .library = libraries[_i].named,
			       .instance_data = "mlx4_0 1" };
	struct entry_list list = { 0 };

	ck_assert(v1_translate(&(struct entry_list){ .entries = &entry, .count = 1 }, &list));
	ck_assert_uint_eq(list.count, 1);
	ck_assert_str_eq(list.entries->library, libraries[_i].loaded);
	ck_assert_pstr_eq(list.entries->stands_in_for, libraries[_i].stands_in_for);
	entry_list_free(&list);
}
