target_include_directories(belfry PUBLIC include)
target_sources(belfry PRIVATE
  alarm.cpp
  decoder.cpp
  memory.cpp
  scheduler.cpp
)
add_subdirectory(cpu)
add_subdirectory(mlx5)
add_subdirectory(rdma)
