
add_executable(lint_overlay EXCLUDE_FROM_ALL overlay.cpp)
target_include_directories(lint_overlay PRIVATE ${PROJECT_SOURCE_DIR})
target_link_libraries(lint_overlay PRIVATE belfry_driver fmt::fmt nlohmann_json::nlohmann_json)
