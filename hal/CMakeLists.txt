belfry_add_layer(hal SOURCES
  base/call_thread.cpp
  base/descriptor_server.cpp
  base/error_channel.cpp
  base/mapping.cpp
  base/process.cpp
  base/scheduler.cpp
  base/spares.cpp
  base/symbols.cpp
  base/text.cpp
  base/thread_state.cpp
  gpu/cpu/api_device.cpp
  gpu/cpu/api_driver.cpp
  gpu/cpu/api_graph.cpp
  gpu/cpu/api_launch.cpp
  gpu/cpu/api_memory.cpp
  gpu/cpu/api_stream.cpp
  gpu/cpu/api_symbol.cpp
  gpu/cpu/blocks.cpp
  gpu/cpu/call_stacks.cpp
  gpu/cpu/capture.cpp
  gpu/cpu/convergence.cpp
  gpu/cpu/debugger_layout.cpp
  gpu/cpu/fiber.cpp
  gpu/cpu/gpu_calls.cpp
  gpu/cpu/graph.cpp
  gpu/cpu/kernel.cpp
  gpu/cpu/lane.cpp
  gpu/cpu/machine.cpp
  gpu/cpu/nvidia.cpp
  gpu/cpu/operation.cpp
  gpu/cpu/position.cpp
  gpu/cpu/rendezvous.cpp
  gpu/cpu/residents.cpp
  gpu/cpu/sleepers.cpp
  gpu/cpu/stack_text.cpp
  gpu/cpu/survey.cpp
  gpu/cpu/survey_text.cpp
  gpu/cpu/variables.cpp
  gpu/cpu/wave.cpp
  gpu/cuda/cuda_memory.cpp
  gpu/cuda/dma_engine.cpp
  gpu/cuda/driver.cpp
  gpu/device_memory.cpp
  gpu/side_launches.cpp
  nic/mlx5/capabilities.cpp
  nic/mlx5/choice.cpp
  nic/mlx5/completions.cpp
  nic/mlx5/devx_queues.cpp
  nic/mlx5/doorbell_registers.cpp
  nic/mlx5/doorbells.cpp
  nic/mlx5/gpu_memory.cpp
  nic/mlx5/nic.cpp
  nic/mlx5/peers.cpp
  nic/mlx5/ring_domain.cpp
  nic/mlx5/verbs_queues.cpp
  nic/mlx5/watcher.cpp
  nic/rdma/inventory.cpp
  nic/rdma/owned.cpp
  nic/rdma/path.cpp
  nic/rdma/port.cpp
  nic/soft/atomic_unit.cpp
  nic/soft/cqe_writer.cpp
  nic/soft/decoder.cpp
  nic/soft/fault_spec.cpp
  nic/soft/gpu_copier.cpp
  nic/soft/queue_memory.cpp
  nic/soft/ring_reader.cpp
  nic/soft/scatter.cpp
  nic/verbs/keys.cpp
  nic/verbs/link.cpp
  nic/verbs/message.cpp
  nic/verbs/nic.cpp
  nic/verbs/proxy.cpp
  nic/verbs/proxy_waker.cpp
  nic/verbs/ring.cpp
)
# The cards' code is a bundle of its own, so that the virtual device can leave out libibverbs.
get_target_property(sources belfry_hal SOURCES)
set_source_files_properties(${sources} PROPERTIES UNITY_GROUP core)
list(FILTER sources INCLUDE REGEX "^nic/(mlx5|rdma|verbs)/")
set_source_files_properties(${sources} PROPERTIES UNITY_GROUP cards)
set_target_properties(belfry_hal PROPERTIES UNITY_BUILD_MODE GROUP)
# Only this file may see the executor's HIP headers under HIP's own names.
set_source_files_properties(gpu/cpu/blocks.cpp PROPERTIES
  INCLUDE_DIRECTORIES ${CMAKE_CURRENT_SOURCE_DIR}/gpu/cpu/include)
# The switch between lanes keeps no shadow stack, so no program may be marked as able to have one.
target_compile_options(belfry_hal PRIVATE -fcf-protection=none)

find_library(BELFRY_IBVERBS ibverbs REQUIRED)
find_library(BELFRY_MLX5 mlx5 REQUIRED)
target_link_libraries(belfry_hal PUBLIC ${BELFRY_MLX5} ${BELFRY_IBVERBS} Threads::Threads)

# libmlx5's versions are 1.ABI.RELEASE, so only its header tells whether a umem can be a dma-buf.
include(CheckStructHasMember)
check_struct_has_member("struct mlx5dv_devx_umem_in" dmabuf_fd infiniband/mlx5dv.h BELFRY_DMABUF_UMEM)
if(NOT BELFRY_DMABUF_UMEM)
  unset(BELFRY_DMABUF_UMEM CACHE)
  message(FATAL_ERROR "Belfry needs rdma-core 43 or later; install a newer libibverbs-dev")
endif()

# x86-64 has Belfry's own switch between lanes. Static, so that programs run without Boost.
if(NOT CMAKE_SYSTEM_PROCESSOR STREQUAL x86_64)
  set(Boost_USE_STATIC_LIBS ON)
  find_package(Boost REQUIRED CONFIG COMPONENTS context)
  target_link_libraries(belfry_hal PUBLIC Boost::context)
endif()

include(gpu/hip/device_libraries.cmake)
