add_library(belfry_decode STATIC decode.cpp explain.cpp fields.cpp hex.cpp hex_line.cpp)
target_include_directories(belfry_decode PUBLIC ${PROJECT_SOURCE_DIR})
target_link_libraries(belfry_decode PUBLIC belfry PRIVATE fmt::fmt)
