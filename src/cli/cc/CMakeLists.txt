# The compiler driver does not link the library, so kernel objects can depend on the driver alone.
add_library(belfry_driver STATIC
  cc.cpp
  checking.cpp
  cpu_toolchain.cpp
  cuda_toolchain.cpp
  edits.cpp
  files.cpp
  hip_toolchain.cpp
  installation.cpp
  launches.cpp
  request.cpp
  response_files.cpp
  rewriter.cpp
  shared_declaration.cpp
  shared_memory.cpp
  tokens.cpp
  toolchain.cpp
  workspace.cpp
)
target_include_directories(belfry_driver
  PRIVATE ${PROJECT_SOURCE_DIR} ${PROJECT_SOURCE_DIR}/hal/include)
target_link_libraries(belfry_driver PRIVATE fmt::fmt)
