find_package(GTest REQUIRED)
import_library(RapidCheck rapidcheck.h rapidcheck)

# The tests' own code need not be fast, and compiles much sooner unoptimised.
add_compile_options(-O0)

add_library(test_support STATIC support/files.cpp support/models.cpp support/subjects.cpp support/program.cpp
                                support/generation.cpp)
compile_by_folder(test_support)
target_include_directories(test_support PUBLIC .)
target_link_libraries(test_support PUBLIC project GTest::gmock GTest::gtest_main RapidCheck)
target_compile_definitions(test_support PRIVATE DEEPASSAY_SOURCE="${PROJECT_SOURCE_DIR}"
                                                DEEPASSAY_PROGRAM="$<TARGET_FILE:deepassay>")

# Loading LibTorch takes longer than most tests, so a folder's tests share a process. The slow
# folders are split into parts, which keeps every core busy until the end.
set(parts_of_importers 2)
set(parts_of_cli 8)

# Property tests draw from a fixed seed; run a test program by hand to try others.
function(add_tests folder library)
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS ${folder}/*.cpp)
  add_executable(${folder}_tests ${sources})
  compile_by_folder(${folder}_tests)
  target_link_libraries(${folder}_tests PRIVATE ${library} test_support)
  set_target_properties(${folder}_tests PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})
  set(parts 1)
  if(DEFINED parts_of_${folder})
    set(parts ${parts_of_${folder}})
  endif()
  foreach(part RANGE 1 ${parts})
    math(EXPR index "${part} - 1")
    add_test(NAME ${folder}/part_${part} COMMAND ${folder}_tests --gtest_brief=1)
    set_tests_properties(${folder}/part_${part} PROPERTIES LABELS ${folder} TIMEOUT 1200 ENVIRONMENT
                         "RC_PARAMS=seed=1;GTEST_TOTAL_SHARDS=${parts};GTEST_SHARD_INDEX=${index}")
  endforeach()
endfunction()

foreach(folder core stats formats data engine importers project training methods report app)
  add_tests(${folder} ${folder})
endforeach()
target_compile_definitions(importers_tests PRIVATE DEEPASSAY_ONNX_SUITE="${DEEPASSAY_ONNX_SUITE}")
# The method that CONTRIBUTING.md shows is compiled and run.
file(READ ${PROJECT_SOURCE_DIR}/CONTRIBUTING.md contributing)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/CONTRIBUTING.md)
string(REGEX MATCH "#pragma once[^`]*" example "${contributing}")
file(CONFIGURE OUTPUT docs/contributing_example.hpp CONTENT "@example@" @ONLY)
target_include_directories(app_tests PRIVATE ${CMAKE_CURRENT_BINARY_DIR}/docs)
add_tests(cli core)
add_dependencies(cli_tests deepassay)
# These need ../shared, and are skipped without it.
add_tests(reference app)

add_executable(paths_test paths/paths_test.cpp paths/cases.cpp paths/graphs.cpp paths/kinks.cpp
                          paths/sequential.cpp)
compile_by_folder(paths_test)
target_link_libraries(paths_test PRIVATE engine LibTorch)
set_target_properties(paths_test PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})
add_test(NAME engine/paths COMMAND paths_test)
set_tests_properties(engine/paths PROPERTIES LABELS engine)

add_subdirectory(mock_gpu)

add_test(NAME setup/environment COMMAND bash ${CMAKE_CURRENT_SOURCE_DIR}/setup/environment_test.sh)

# These use the Python of env/python.yml, which `make test` names. Importing the frameworks takes
# longer than many a file's tests, so each core gets one process and its part of the files. They
# start first, and the short tests above fill the time that is left.
file(GLOB python_tests CONFIGURE_DEPENDS RELATIVE ${PROJECT_SOURCE_DIR} python/test_*.py)
list(LENGTH python_tests file_count)
execute_process(COMMAND nproc OUTPUT_VARIABLE cores OUTPUT_STRIP_TRAILING_WHITESPACE)
foreach(part RANGE 1 ${cores})
  if(part GREATER file_count)
    break()
  endif()
  set(files "")
  foreach(number RANGE ${part} ${file_count} ${cores})
    math(EXPR index "${number} - 1")
    list(GET python_tests ${index} file)
    string(APPEND files " ${file}")
  endforeach()
  add_test(NAME python/part_${part} WORKING_DIRECTORY ${PROJECT_SOURCE_DIR}
           COMMAND sh -c "exec \"$DEEPASSAY_PYTHON\" -m pytest -q -p no:cacheprovider --durations=10 ${files}")
  set_tests_properties(python/part_${part} PROPERTIES LABELS python TIMEOUT 4500 COST 1000
                       ENVIRONMENT DEEPASSAY_PROGRAM=$<TARGET_FILE:deepassay>)
endforeach()
