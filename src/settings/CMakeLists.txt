belfry_add_layer(settings ON hal SOURCES
  nvshmem.cpp
  settings.cpp
  table.cpp
)
