target_sources(belfry PRIVATE
  bell.cpp
  keys.cpp
  link.cpp
  message.cpp
  nic.cpp
  proxy.cpp
  ring.cpp
)
