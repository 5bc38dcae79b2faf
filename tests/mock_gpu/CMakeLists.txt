# The program would load the real library first.
cmake_path(REPLACE_FILENAME torch_cpu_LIBRARY libtorch_cuda.so OUTPUT_VARIABLE real_library)
if(EXISTS ${real_library})
  file(REMOVE ${CMAKE_CURRENT_BINARY_DIR}/libtorch_cuda.so)  # From an earlier build for the CPU.
  return()
endif()

add_library(mock_gpu MODULE mock_gpu.cpp)
target_link_libraries(mock_gpu PRIVATE LibTorch)
set_target_properties(mock_gpu PROPERTIES OUTPUT_NAME torch_cuda)

function(add_mock_gpu_test name)
  add_test(NAME mock_gpu/${name} COMMAND ${ARGN})
  set_tests_properties(mock_gpu/${name} PROPERTIES LABELS mock_gpu FAIL_REGULAR_EXPRESSION "SKIPPED|skipped cuda"
                       ENVIRONMENT LD_LIBRARY_PATH=${CMAKE_CURRENT_BINARY_DIR})
endfunction()

add_mock_gpu_test(paths paths_test 1 1 cuda)
add_mock_gpu_test(training engine_tests --gtest_filter=*Cuda*:Device.*)
add_mock_gpu_test(saved_models importers_tests --gtest_filter=*Agreement*/keras315:*Agreement*/onnx)
