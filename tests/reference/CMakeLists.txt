# The pages depend on no build option, so one preset checks them.
if(BELFRY_GPU STREQUAL cpu AND NOT CMAKE_CXX_FLAGS MATCHES -fsanitize)
  add_test(NAME reference_is_current COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/check.sh)
endif()
