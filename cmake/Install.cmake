# The component `program` is what a package holds. `libraries` adds the build environment's, so that
# an installation needs neither the checkout nor the cache.
set(installed_program "\$ENV{DESTDIR}\${CMAKE_INSTALL_PREFIX}/bin/deepassay")

install(PROGRAMS $<TARGET_FILE:deepassay> DESTINATION bin COMPONENT program)
# The compiler adds its own environment to the path, so CMake's usual rewriting is not enough.
install(CODE "file(RPATH_SET FILE \"${installed_program}\" NEW_RPATH [[$ORIGIN/../lib/deepassay:$ORIGIN/../lib]])"
        COMPONENT program)
install(DIRECTORY ${PROJECT_BINARY_DIR}/share/deepassay DESTINATION share COMPONENT program)
install(DIRECTORY examples python DESTINATION share/deepassay COMPONENT program
        PATTERN __pycache__ EXCLUDE PATTERN *.egg-info EXCLUDE)
install(FILES pyproject.toml README.md DESTINATION share/deepassay COMPONENT program)
install(DIRECTORY docs DESTINATION share/doc/deepassay COMPONENT program)
install(FILES README.md CHANGELOG.md ARCHITECTURE.md CONTRIBUTING.md LICENSE DESTINATION share/doc/deepassay COMPONENT program)
install(CODE "execute_process(COMMAND [[$<TARGET_FILE:deepassay>]] manual COMMAND_ERROR_IS_FATAL ANY
                              OUTPUT_FILE [[${PROJECT_BINARY_DIR}/deepassay.1]])"
        COMPONENT program)
install(FILES ${PROJECT_BINARY_DIR}/deepassay.1 DESTINATION share/man/man1 COMPONENT program)

cmake_path(GET torch_cpu_LIBRARY PARENT_PATH library_folder)
install(CODE "set(program [[$<TARGET_FILE:deepassay>]])
              set(library_folder [[${library_folder}]])"
        COMPONENT libraries)
install(CODE [[
  if(POLICY CMP0207)
    cmake_policy(SET CMP0207 NEW)
  endif()
  # These are loaded on demand, for the table, the processor or the GPU at hand. The engine keeps MKL to
  # AVX2, and MKL's default kernels serve all other processors.
  file(GLOB on_demand ${library_folder}/libduckdb.so ${library_folder}/libmkl_core.so.*
       ${library_folder}/libmkl_*def.so.* ${library_folder}/libmkl_*avx2.so.* ${library_folder}/libmkl_vml_cmpt.so.*
       ${library_folder}/libtorch_cuda*.so ${library_folder}/libcaffe2_nvrtc.so
       ${library_folder}/libcudnn*.so.* ${library_folder}/libnvrtc*.so.*)
  file(GET_RUNTIME_DEPENDENCIES EXECUTABLES ${program} MODULES ${on_demand}
       DIRECTORIES ${library_folder} RESOLVED_DEPENDENCIES_VAR needed
       UNRESOLVED_DEPENDENCIES_VAR from_the_driver CONFLICTING_DEPENDENCIES_PREFIX twice)
  foreach(name IN LISTS twice_FILENAMES)
    list(APPEND needed ${twice_${name}})
  endforeach()
  file(REMOVE_RECURSE "$ENV{DESTDIR}${CMAKE_INSTALL_PREFIX}/lib/deepassay")
  file(MAKE_DIRECTORY "$ENV{DESTDIR}${CMAKE_INSTALL_PREFIX}/lib/deepassay")
  foreach(library IN LISTS needed on_demand)
    cmake_path(GET library FILENAME name)
    if(NOT EXISTS ${library_folder}/${name})
      continue()
    endif()
    file(REAL_PATH ${library_folder}/${name} source)
    # A hard link costs no space, and survives the cache.
    file(CREATE_LINK ${source} "$ENV{DESTDIR}${CMAKE_INSTALL_PREFIX}/lib/deepassay/${name}" COPY_ON_ERROR)
  endforeach()
]] COMPONENT libraries)
