# Gives `target` the header "embedded/NAME.hpp", where NAME is the file's name without its
# extension. It holds the file's text as deepassay::embedded::NAME.
function(embed_text target file)
  cmake_path(GET file STEM name)
  file(READ ${file} text)
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${file})
  file(CONFIGURE OUTPUT ${PROJECT_BINARY_DIR}/generated/embedded/${name}.hpp @ONLY CONTENT [[
#pragma once
#include <string_view>
namespace deepassay::embedded {
inline constexpr std::string_view @name@ = R"embedded(@text@)embedded";
}
]])
  target_include_directories(${target} PRIVATE ${PROJECT_BINARY_DIR}/generated)
endfunction()

# The same for the files below `folder` that match, as deepassay::embedded::NAME: pairs of path and text.
function(embed_files target name folder pattern)
  file(GLOB_RECURSE files CONFIGURE_DEPENDS RELATIVE ${folder} ${folder}/${pattern})
  list(LENGTH files count)
  set(entries "")
  foreach(file IN LISTS files)
    file(READ ${folder}/${file} text)
    set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${folder}/${file})
    string(APPEND entries "{\"${file}\", R\"embedded(${text})embedded\"sv},\n")
  endforeach()
  file(CONFIGURE OUTPUT ${PROJECT_BINARY_DIR}/generated/embedded/${name}.hpp @ONLY CONTENT [[
#pragma once
#include <array>
#include <string_view>
#include <utility>
namespace deepassay::embedded {
// The literals know their lengths, which Clang would otherwise count until it gives up.
using std::string_view_literals::operator""sv;
inline constexpr std::array<std::pair<std::string_view, std::string_view>, @count@> @name@{{
@entries@}};
}
]])
  target_include_directories(${target} PRIVATE ${PROJECT_BINARY_DIR}/generated)
endfunction()
