/* libmlx5's own structs behind the public handles. */
#ifndef ANALYZERS_OBJECTS_FAMILIES_MLX5_H
#define ANALYZERS_OBJECTS_FAMILIES_MLX5_H

#include "analyzers/objects/objects.h"

/* The layout of the allocation that holds a live handle; NULL for another provider, or a type that has none. */
const struct layout *mlx5_layout_behind(struct objects *objects, const struct object *handle);
/* The provider's struct of this name, such as "mlx5_qp"; or NULL. */
const struct private_type *mlx5_type_named(const char *name);

#endif
