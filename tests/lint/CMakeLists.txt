
add_executable(lint_overlay EXCLUDE_FROM_ALL overlay.cpp)
target_link_libraries(lint_overlay PRIVATE belfry_rewriter nlohmann_json::nlohmann_json)

# The unit in which clang-tidy reads the public headers. Those that only refuse a feature have no code.
list(TRANSFORM belfry_public_headers APPEND /*.h* OUTPUT_VARIABLE patterns)
file(GLOB_RECURSE headers CONFIGURE_DEPENDS ${patterns} ${PROJECT_SOURCE_DIR}/hal/gpu/cpu/include/*.h)
set(text "")
foreach(header IN LISTS headers)
  file(STRINGS ${header} refusal REGEX "^#error .Belfry's CPU executor does not support")
  if(NOT refusal)
    string(APPEND text "#include \"${header}\"\n")
  endif()
endforeach()
file(CONFIGURE OUTPUT public_headers.cpp CONTENT "${text}")
add_library(public_headers OBJECT EXCLUDE_FROM_ALL ${CMAKE_CURRENT_BINARY_DIR}/public_headers.cpp)
target_link_libraries(public_headers PRIVATE belfry)
target_include_directories(public_headers PRIVATE ${PROJECT_SOURCE_DIR}/hal/gpu/cpu/include)
