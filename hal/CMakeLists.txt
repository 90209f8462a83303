target_include_directories(belfry PUBLIC include)
target_sources(belfry PRIVATE
  scheduler.cpp
)
add_subdirectory(cpu)
