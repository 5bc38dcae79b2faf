add_executable(step_time step_time.cpp)
target_link_libraries(step_time PRIVATE edit)
