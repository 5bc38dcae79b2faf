# Libraries that are found by their files. LibTorch's and libzip's own CMake packages ask for
# programs and libraries that we do not use.
function(import_library target header)
  find_path(${target}_INCLUDE_DIR ${header} REQUIRED)
  add_library(${target} INTERFACE IMPORTED)
  target_include_directories(${target} INTERFACE ${${target}_INCLUDE_DIR})
  foreach(name IN LISTS ARGN)
    find_library(${name}_LIBRARY ${name} REQUIRED)
    target_link_libraries(${target} INTERFACE ${${name}_LIBRARY})
  endforeach()
endfunction()

import_library(Boost boost/version.hpp)
import_library(LibZip zip.h zip)
import_library(XxHash xxhash.h)
import_library(LibTorch ATen/ATen.h torch_cpu c10)
# Headers then declare only the operators that they use, which compiles several times faster.
target_compile_definitions(LibTorch INTERFACE AT_PER_OPERATOR_HEADERS)
