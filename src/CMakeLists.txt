# One library for each folder. Each may use only those above it.
function(add_folder name)
  cmake_parse_arguments(FOLDER "" "" "PUBLIC;PRIVATE" ${ARGN})
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS ${name}/*.cpp)
  list(FILTER sources EXCLUDE REGEX "/main\\.cpp$")
  add_library(${name} STATIC ${sources})
  target_link_libraries(${name} PUBLIC ${FOLDER_PUBLIC} PRIVATE ${FOLDER_PRIVATE})
endfunction()

add_folder(core PUBLIC fmt::fmt nlohmann_json::nlohmann_json Threads::Threads PRIVATE XxHash)
target_include_directories(core PUBLIC .)
add_folder(stats PUBLIC core PRIVATE Boost)
add_folder(data PUBLIC stats PRIVATE Eigen3::Eigen)
add_folder(model PUBLIC core)
add_folder(engine PUBLIC data model PRIVATE LibTorch ${CMAKE_DL_LIBS})
add_folder(formats PUBLIC core PRIVATE Boost FastFloat::fast_float Hdf5 LibPng LibSndFile LibZip
                                       OnnxProto TurboJpeg yaml-cpp::yaml-cpp ZLIB::ZLIB)
add_folder(importers PUBLIC engine formats)
add_folder(program PUBLIC formats)
add_folder(fetching PUBLIC program)
add_folder(subject PUBLIC importers program)
add_folder(edit PUBLIC subject)
add_folder(runner PUBLIC edit)
add_folder(cluster PUBLIC runner)
add_folder(mutation PUBLIC runner)
add_folder(metamorphic PUBLIC runner)
add_folder(localization PUBLIC edit)
add_folder(generation PUBLIC runner PRIVATE Boost Eigen3::Eigen)
add_folder(improve PUBLIC mutation generation localization)
add_folder(gating PUBLIC runner)
add_folder(probabilistic PUBLIC stats formats)
add_folder(dissertation PUBLIC mutation)
add_folder(study PUBLIC program stats)
add_folder(report PUBLIC mutation metamorphic localization PRIVATE pantor::inja)
add_folder(cli PUBLIC report improve gating probabilistic dissertation cluster fetching study)

file(GLOB templates CONFIGURE_DEPENDS report/templates/*)
foreach(template ${templates})
  embed_text(report ${template})
endforeach()
foreach(example mnist audio gaze driving movies)
  embed_text(dissertation ${PROJECT_SOURCE_DIR}/examples/${example}.yaml)
endforeach()
embed_text(fetching ${CMAKE_CURRENT_SOURCE_DIR}/fetching/catalog.yaml)
embed_text(program ${PROJECT_SOURCE_DIR}/python/deepassay/extension_worker.py)
embed_python(program python_package ${PROJECT_SOURCE_DIR}/python/deepassay)
embed_text(cli ${PROJECT_SOURCE_DIR}/examples/digits.yaml)
target_compile_definitions(cli PUBLIC DEEPASSAY_VERSION="${PROJECT_VERSION}")

add_executable(deepassay cli/main.cpp)
target_link_libraries(deepassay PRIVATE cli CLI11::CLI11)

if(DEEPASSAY_DEMO_DATA)
  file(GLOB_RECURSE digits ${DEEPASSAY_DEMO_DATA}/*/mnist_5k.csv.gz)
  list(GET digits 0 digits)
  configure_file(${digits} ${PROJECT_BINARY_DIR}/share/deepassay/mnist_5k.csv.gz COPYONLY)
endif()

# The inner loops. Without errno, square roots vectorise.
file(GLOB inner_loops engine/kernels/*.cpp)
list(REMOVE_ITEM inner_loops ${CMAKE_CURRENT_SOURCE_DIR}/engine/kernels/kernels.cpp)
set_source_files_properties(
  ${inner_loops} core/array.cpp data/augment.cpp data/preprocess.cpp data/sample_space.cpp data/spectrum.cpp
  engine/chain/plain_stages.cpp engine/updater.cpp stats/resampling.cpp stats/subsets.cpp stats/tsne.cpp
  generation/images/glyphs.cpp generation/images/outline.cpp generation/images/retouch.cpp
  PROPERTIES COMPILE_OPTIONS "$<$<CONFIG:Release>:-O3>;-fno-math-errno;-Wno-psabi")
# GCC would not fuse the sums of a one-row tile, which must round as those of the others do.
set_property(SOURCE engine/kernels/matrix_product.cpp APPEND PROPERTY COMPILE_OPTIONS
                    $<$<CXX_COMPILER_ID:GNU>:--param=avoid-fma-max-bits=0>)
