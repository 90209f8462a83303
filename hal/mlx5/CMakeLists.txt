find_library(BELFRY_MLX5 mlx5 REQUIRED)
target_link_libraries(belfry PRIVATE ${BELFRY_MLX5})
target_sources(belfry PRIVATE
  capabilities.cpp
  choice.cpp
  completions.cpp
  devx_queues.cpp
  doorbells.cpp
  gpu_memory.cpp
  nic.cpp
  peers.cpp
  ring_domain.cpp
  verbs_queues.cpp
  watcher.cpp
)
