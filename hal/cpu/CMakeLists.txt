# Static, so that programs run on machines without Boost.
set(Boost_USE_STATIC_LIBS ON)
find_package(Boost REQUIRED CONFIG GLOBAL COMPONENTS context)
target_link_libraries(belfry PRIVATE Boost::context)

target_sources(belfry PRIVATE
  api_device.cpp
  api_memory.cpp
  api_stream.cpp
  blocks.cpp
  fiber.cpp
  kernel.cpp
  lane.cpp
  machine.cpp
  rendezvous.cpp
  wave.cpp
)
set_source_files_properties(blocks.cpp TARGET_DIRECTORY belfry PROPERTIES
  INCLUDE_DIRECTORIES ${CMAKE_CURRENT_SOURCE_DIR}/include)
# The switch between lanes keeps no shadow stack, so no program may be marked as able to have one.
set_source_files_properties(fiber.cpp TARGET_DIRECTORY belfry PROPERTIES
  COMPILE_OPTIONS -fcf-protection=none)
