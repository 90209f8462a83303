target_include_directories(belfry PUBLIC include)
target_sources(belfry PRIVATE
  join/nic_choice.cpp
  settings.cpp
  settings_text.cpp
)

add_subdirectory(cli)
