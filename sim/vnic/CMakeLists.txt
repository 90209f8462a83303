belfry_add_part(belfry_vnic_core STATIC EXCLUDE_FROM_ALL
  device.cpp
  firmware.cpp
  gpu_memory.cpp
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

# It is loaded into every program under `belfry vnic`, and an instrumented library cannot be loaded
# into a program that was built without the sanitizer.
if(NOT CMAKE_CXX_FLAGS MATCHES -fsanitize)
  belfry_add_part(belfry_vnic MODULE preload.cpp)
  set_target_properties(belfry_vnic PROPERTIES
    LINK_DEPENDS ${CMAKE_CURRENT_SOURCE_DIR}/exports.map
  )
  target_link_libraries(belfry_vnic PRIVATE belfry_vnic_core belfry_sim)
  target_link_options(belfry_vnic PRIVATE
    LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/exports.map
    LINKER:--as-needed,--gc-sections,--no-undefined
  )
endif()
