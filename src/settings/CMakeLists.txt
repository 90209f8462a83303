belfry_add_layer(settings ON hal SOURCES
  settings.cpp
  table.cpp
)
