find_library(BELFRY_IBVERBS ibverbs REQUIRED)
target_link_libraries(belfry PRIVATE ${BELFRY_IBVERBS})
target_sources(belfry PRIVATE
  inventory.cpp
  owned.cpp
  path.cpp
  port.cpp
)
