target_include_directories(belfry PUBLIC include)
target_sources(belfry PRIVATE
  join/nic_choice.cpp
  launch/bootstrap.cpp
  launch/ending.cpp
  launch/inheritance.cpp
  launch/protocol.cpp
  settings.cpp
  settings_text.cpp
)

add_subdirectory(cli)
