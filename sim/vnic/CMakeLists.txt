belfry_add_part(belfry_vnic_core STATIC EXCLUDE_FROM_ALL
  cm/address.cpp
  cm/commands.cpp
  cm/manager.cpp
  cm/path.cpp
  cm/port_space.cpp
  device.cpp
  device_file.cpp
  devx_commands.cpp
  events.cpp
  firmware/command.cpp
  firmware/creation.cpp
  firmware/queries.cpp
  firmware/queue_pairs.cpp
  gpu_memory.cpp
  ioctl_commands.cpp
  ioctl_creation.cpp
  keys.cpp
  memory_commands.cpp
  objects.cpp
  options.cpp
  port_tables.cpp
  process_memory.cpp
  queue_commands.cpp
  queue_pair.cpp
  queue_pair_commands.cpp
  roster.cpp
  sysfs.cpp
  transitions.cpp
  uar.cpp
  write_commands.cpp
)

# It is loaded into every program under `belfry vnic`, and an instrumented library cannot be loaded
# into a program that was built without the sanitizer.
if(NOT CMAKE_CXX_FLAGS MATCHES -fsanitize)
  belfry_add_part(belfry_vnic MODULE
    preload/descriptors.cpp
    preload/driver.cpp
    preload/gpu_driver.cpp
    preload/paths.cpp
  )
  set_target_properties(belfry_vnic PROPERTIES
    LINK_DEPENDS ${CMAKE_CURRENT_SOURCE_DIR}/preload/exports.map
  )
  target_link_libraries(belfry_vnic PRIVATE belfry_vnic_core belfry_sim)
  target_link_options(belfry_vnic PRIVATE
    LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/preload/exports.map
    LINKER:--as-needed,--gc-sections,--no-undefined
  )
endif()
