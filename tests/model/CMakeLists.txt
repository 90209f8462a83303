# Neither the GPU platform nor a sanitizer makes any difference to the model.
if(BELFRY_GPU STREQUAL cpu AND NOT CMAKE_CXX_FLAGS MATCHES -fsanitize)
  add_test(NAME posting_model COMMAND ${CMAKE_COMMAND} -DCC=${CMAKE_C_COMPILER}
    -DMODEL=${CMAKE_CURRENT_SOURCE_DIR}/posting.pml -P ${CMAKE_CURRENT_SOURCE_DIR}/check.cmake)
endif()
