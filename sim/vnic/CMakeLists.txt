add_library(belfry_vnic_core STATIC EXCLUDE_FROM_ALL
  device.cpp
  firmware.cpp
  ioctl_commands.cpp
  objects.cpp
  options.cpp
  port_tables.cpp
  process_memory.cpp
  queue_pair.cpp
  queue_pair_commands.cpp
  roster.cpp
  transitions.cpp
  write_commands.cpp
)
target_include_directories(belfry_vnic_core PUBLIC ${PROJECT_SOURCE_DIR})
target_link_libraries(belfry_vnic_core PUBLIC belfry fmt::fmt)

# It is loaded into every program under `belfry vnic`, and an instrumented library cannot be loaded
# into a program that was built without the sanitizer.
if(NOT CMAKE_CXX_FLAGS MATCHES -fsanitize)
  add_library(belfry_vnic MODULE preload.cpp)
  set_target_properties(belfry_vnic PROPERTIES
    LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib
    LINK_DEPENDS ${CMAKE_CURRENT_SOURCE_DIR}/exports.map
  )
  target_link_libraries(belfry_vnic PRIVATE belfry_vnic_core ${CMAKE_DL_LIBS})
  target_link_options(belfry_vnic PRIVATE
    LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/exports.map
    LINKER:--as-needed,--gc-sections,--no-undefined
  )
endif()
