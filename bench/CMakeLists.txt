add_executable(step_time step_time.cpp)
target_link_libraries(step_time PRIVATE engine)
add_executable(planted_faults planted_faults.cpp)
target_link_libraries(planted_faults PRIVATE methods)
