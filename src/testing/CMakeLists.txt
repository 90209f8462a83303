belfry_add_layer(testing ON runtime sim SOURCES
  checking.cpp
  cluster.cpp
  seed_search.cpp
  seeding.cpp
  shared_variable.cpp
  simulation.cpp
)
