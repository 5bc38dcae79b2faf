# The program would load the real library first.
cmake_path(REPLACE_FILENAME torch_cpu_LIBRARY libtorch_cuda.so OUTPUT_VARIABLE real_library)
if(EXISTS ${real_library})
  file(REMOVE ${CMAKE_CURRENT_BINARY_DIR}/libtorch_cuda.so)  # From an earlier build for the CPU.
  return()
endif()

add_library(mock_card MODULE mock_card.cpp)
target_link_libraries(mock_card PRIVATE LibTorch)
set_target_properties(mock_card PROPERTIES OUTPUT_NAME torch_cuda)

function(add_mock_card_test name)
  add_test(NAME mock_card/${name} COMMAND ${ARGN})
  set_tests_properties(mock_card/${name} PROPERTIES LABELS mock_card FAIL_REGULAR_EXPRESSION "SKIPPED|skipped cuda"
                       ENVIRONMENT LD_LIBRARY_PATH=${CMAKE_CURRENT_BINARY_DIR})
endfunction()

add_mock_card_test(paths paths_test)
add_mock_card_test(training engine_tests --gtest_filter=*Cuda*:Device.*)
add_mock_card_test(saved_models importers_tests --gtest_filter=*Agreement*/keras315:*Agreement*/onnx)
