/*
 * By default an mlx5 puts a small message in its completion, and the poll copies it to the buffer
 * without checking the key. A receive whose LMR was freed would then be written to freed memory.
 * Only the driver's own call can turn that off for one queue pair.
 */
#include <dlfcn.h>

#include "dapl/verbs/verbs.h"

/* The start of struct mlx5dv_qp_init_attr. Its header is missing where there is no such driver. */
struct mlx5_qp_options {
	uint64_t mask;
	uint32_t flags;
};

enum {
	HAS_FLAGS = 1 << 0,
	DISABLE_SCATTER_TO_CQE = 1 << 3,
};

/* libibverbs has loaded the driver if the device needs it, and never unloads it. */
mlx5_create_function *mlx5_find_creator(struct ibv_device *device)
{
	void *driver = dlopen("libmlx5.so.1", RTLD_LAZY | RTLD_NOLOAD);

	if (!driver)
		return NULL;
	bool (*is_supported)(struct ibv_device *) = dlsym(driver, "mlx5dv_is_supported");
	mlx5_create_function *create =
		is_supported && is_supported(device) ? dlsym(driver, "mlx5dv_create_qp") : NULL;

	dlclose(driver);
	return create;
}

struct ibv_qp *mlx5_create_qp(mlx5_create_function *create, struct ibv_pd *pd,
			      struct ibv_qp_init_attr *wanted)
{
	struct mlx5_qp_options options = { .mask = HAS_FLAGS, .flags = DISABLE_SCATTER_TO_CQE };
	struct ibv_qp_init_attr_ex extended = {
		.qp_context = wanted->qp_context,
		.send_cq = wanted->send_cq,
		.recv_cq = wanted->recv_cq,
		.srq = wanted->srq,
		.cap = wanted->cap,
		.qp_type = wanted->qp_type,
		.comp_mask = IBV_QP_INIT_ATTR_PD,
		.pd = pd,
	};
	struct ibv_qp *qp = create(pd->context, &extended, &options);

	wanted->cap = extended.cap;
	return qp;
}
