belfry_add_layer(backend ON testing SOURCES
  agreement.cpp
  gpu_placement.cpp
  nic_choice.cpp
  process_job.cpp
)
