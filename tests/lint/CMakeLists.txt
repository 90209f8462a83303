add_executable(lint_overlay EXCLUDE_FROM_ALL overlay.cpp)
target_link_libraries(lint_overlay PRIVATE belfry_rewriter nlohmann_json::nlohmann_json)

# The unit in which clang-tidy reads the public headers. Those that only refuse a feature have no code.
list(TRANSFORM belfry_public_headers APPEND /*.h* OUTPUT_VARIABLE patterns)
file(GLOB_RECURSE headers CONFIGURE_DEPENDS ${patterns} ${PROJECT_SOURCE_DIR}/hal/gpu/cpu/include/*.h)
# A macro's code is the same for every type, so a few types are enough to read it.
set(text "#include <belfry/detail/api_lists.hpp>
#undef BELFRY_API_INTEGER_TYPES
#undef BELFRY_API_STANDARD_TYPES
#undef BELFRY_API_BITWISE_TYPES
#define BELFRY_API_BITWISE_TYPES(X) X(uint64, std::uint64_t)
#define BELFRY_API_STANDARD_TYPES(X) BELFRY_API_BITWISE_TYPES(X) X(int, int)
#define BELFRY_API_INTEGER_TYPES(X) BELFRY_API_STANDARD_TYPES(X) X(char, char)
")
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
