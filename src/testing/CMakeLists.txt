belfry_add_layer(testing ON runtime sim SOURCES
  checking.cpp
  cluster.cpp
  lane_board.cpp
  seed_search.cpp
  seeding.cpp
  shared_variable.cpp
  simulation.cpp
)
