/* Stands in for libmlx5, for the call that makes a queue pair with no scatter to completions. */
#include <string.h>

#include "test/lab/device/device.h"

/* Some architectures have no such driver. */
#if __has_include(<infiniband/mlx5dv.h>)
#include <infiniband/mlx5dv.h>

void *dlopen(const char *file, int mode)
{
	Dl_info self;

	if (has(PLACES_WHEN_POLLED) && file && strcmp(file, "libmlx5.so.1") == 0 &&
	    dladdr(&profile, &self))
		file = self.dli_fname;
	return ((__typeof__(dlopen) *)dlsym(RTLD_NEXT, "dlopen"))(file, mode);
}

bool mlx5dv_is_supported(struct ibv_device *device)
{
	(void)device;
	return true;
}

struct ibv_qp *mlx5dv_create_qp(struct ibv_context *context, struct ibv_qp_init_attr_ex *qp_attr,
				struct mlx5dv_qp_init_attr *mlx5_qp_attr)
{
	if (qp_attr->comp_mask != IBV_QP_INIT_ATTR_PD || qp_attr->pd->context != context ||
	    mlx5_qp_attr->comp_mask != MLX5DV_QP_INIT_ATTR_MASK_QP_CREATE_FLAGS)
		driver_fault("mlx5dv_create_qp was given attributes that the profile lacks");
	/* The extended attributes begin with the plain ones. */
	struct ibv_qp *qp = ibv_create_qp(qp_attr->pd, (struct ibv_qp_init_attr *)qp_attr);
	int state = enter();

	if (qp && (mlx5_qp_attr->create_flags & MLX5DV_QP_CREATE_DISABLE_SCATTER_TO_CQE))
		qp_record_of(qp->qp_num)->places_when_polled = false;
	leave(state);
	return qp;
}
#endif
