# One library for each folder. Each may use only those above it.
function(add_folder name)
  cmake_parse_arguments(FOLDER "" "" "PUBLIC;PRIVATE" ${ARGN})
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS ${name}/*.cpp)
  list(FILTER sources EXCLUDE REGEX "/main\\.cpp$")
  add_library(${name} STATIC ${sources})
  target_link_libraries(${name} PUBLIC ${FOLDER_PUBLIC} PRIVATE ${FOLDER_PRIVATE})
  compile_by_folder(${name})
endfunction()

add_folder(core PUBLIC fmt::fmt nlohmann_json::nlohmann_json Threads::Threads PRIVATE XxHash)
target_include_directories(core PUBLIC .)
add_folder(stats PUBLIC core PRIVATE Boost)
add_folder(formats PUBLIC core
                   PRIVATE Adbc Boost FastFloat::fast_float GifLib Hdf5 Icu Leptonica LibPng LibSndFile
                           LibTiff LibWebP LibZip OnnxProto TurboJpeg yaml-cpp::yaml-cpp ZLIB::ZLIB)
target_compile_definitions(formats PRIVATE ZLIB_CONST)
add_folder(data PUBLIC stats formats PRIVATE Eigen3::Eigen)
add_folder(model PUBLIC core)
add_folder(engine PUBLIC data model PRIVATE LibTorch ${CMAKE_DL_LIBS})
# LibTorch's headers cost more than any one of the engine's folders, so all but one share a unit.
file(GLOB_RECURSE engine_sources engine/*.cpp)
list(FILTER engine_sources EXCLUDE REGEX "/engine/onnx/")
set_source_files_properties(${engine_sources} PROPERTIES UNITY_GROUP engine)
add_folder(importers PUBLIC engine)
add_folder(project PUBLIC importers)
add_folder(training PUBLIC project)
add_folder(report PUBLIC training)
add_folder(methods PUBLIC report PRIVATE Boost Eigen3::Eigen)
target_compile_definitions(methods PUBLIC DEEPASSAY_VERSION="${PROJECT_VERSION}")
add_folder(app PUBLIC methods PRIVATE CURL::libcurl LibArchive OpenSSL::Crypto)
add_folder(cli PUBLIC app PRIVATE CLI11::CLI11)

# Little of a command's time is spent in these, and optimising them less shortens the build.
foreach(folder project training)
  target_compile_options(${folder} PRIVATE $<$<CONFIG:Release>:-O1>)
endforeach()
foreach(folder report app cli)
  target_compile_options(${folder} PRIVATE $<$<CONFIG:Release>:-Og>)
endforeach()

embed_text(report ${CMAKE_CURRENT_SOURCE_DIR}/report/page_style.css)
embed_text(report ${CMAKE_CURRENT_SOURCE_DIR}/report/page_script.js)
foreach(example digits mnist audio gaze driving movies)
  embed_text(app ${PROJECT_SOURCE_DIR}/examples/${example}.yaml)
endforeach()
embed_text(app ${CMAKE_CURRENT_SOURCE_DIR}/app/fetching/catalog.yaml)
embed_text(project ${PROJECT_SOURCE_DIR}/python/deepassay/extension_worker.py)
embed_files(project python_package ${PROJECT_SOURCE_DIR}/python/deepassay *.py)
embed_files(app page_templates ${CMAKE_CURRENT_SOURCE_DIR} *.md)

add_executable(deepassay cli/main.cpp)
target_link_libraries(deepassay PRIVATE cli)

if(DEEPASSAY_DEMO_DATA)
  file(GLOB_RECURSE digits ${DEEPASSAY_DEMO_DATA}/*/mnist_5k.csv.gz)
  list(GET digits 0 digits)
  configure_file(${digits} ${PROJECT_BINARY_DIR}/share/deepassay/mnist_5k.csv.gz COPYONLY)
endif()

# The inner loops, which their own options keep out of their folder's unit. Without errno, square
# roots vectorise. They are optimised even in a debug build: the kernels pass vectors by value, which
# is right only once the callee is inlined into the caller's version for AVX2.
file(GLOB inner_loops engine/kernels/*.cpp)
set_source_files_properties(
  ${inner_loops} core/array.cpp data/augment.cpp data/preprocess.cpp data/sample_space.cpp data/spectrum.cpp
  engine/training/updater.cpp stats/resampling.cpp
  stats/subsets.cpp stats/tsne.cpp methods/generation/images/glyphs.cpp methods/generation/images/outline.cpp
  methods/generation/images/retouch.cpp
  PROPERTIES COMPILE_OPTIONS "$<IF:$<CONFIG:Release>,-O3,-O1>;-fno-math-errno;-Wno-psabi")
# GCC would not fuse the sums of a one-row tile, which must round as those of the others do.
set_property(SOURCE engine/kernels/matrix_product.cpp APPEND PROPERTY COMPILE_OPTIONS
                    $<$<CXX_COMPILER_ID:GNU>:--param=avoid-fma-max-bits=0>)
