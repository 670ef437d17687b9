# A collectives library built the way RCCL is: the C++ compiler is the HIP compiler, there is one
# generated -fgpu-rdc file for each collective, operator and type, and the compiler makes the
# static library through CMake's archive rule.
cmake_minimum_required(VERSION 3.16)
project(minicoll CXX)

set(GPU_TARGETS "gfx90a:xnack+;gfx1030" CACHE STRING "The archs to build for")
set(TYPES "int;float;double" CACHE STRING "The element types to generate code for")
find_library(HIP_RUNTIME amdhip64 HINTS ENV ROCM_PATH /opt/rocm PATH_SUFFIXES lib REQUIRED)

foreach(collective all_reduce reduce_scatter)
  foreach(op sum max)
    foreach(type IN LISTS TYPES)
      configure_file(src/function.cpp.in ${collective}_${op}_${type}.cpp @ONLY)
      list(APPEND generated ${CMAKE_CURRENT_BINARY_DIR}/${collective}_${op}_${type}.cpp)
      string(APPEND functions "X(${collective}_${op}_${type}) ")
    endforeach()
  endforeach()
endforeach()
file(GENERATE OUTPUT functions.h CONTENT "#define FUNCTIONS(X) ${functions}\n")

list(TRANSFORM GPU_TARGETS PREPEND --offload-arch= OUTPUT_VARIABLE archs)
add_library(minicoll src/enqueue.cpp src/table.cpp ${generated})
target_compile_features(minicoll PRIVATE cxx_std_17)
target_include_directories(minicoll PUBLIC include PRIVATE src ${CMAKE_CURRENT_BINARY_DIR})
target_compile_options(minicoll PRIVATE -xhip -fgpu-rdc ${archs} -fvisibility=hidden
                       -parallel-jobs=12)
set_target_properties(minicoll PROPERTIES POSITION_INDEPENDENT_CODE ON)

if(BUILD_SHARED_LIBS)
  target_link_libraries(minicoll PRIVATE -fgpu-rdc --hip-link ${archs} ${HIP_RUNTIME})
  target_link_options(minicoll PRIVATE -parallel-jobs=2
                      "SHELL:-Xoffload-linker -mllvm=-amdgpu-early-inline-all=false")
else()
  list(JOIN archs " " arch_flags)
  set(CMAKE_CXX_ARCHIVE_CREATE "<CMAKE_CXX_COMPILER> --hip-link -fgpu-rdc --emit-static-lib \
-l${HIP_RUNTIME} ${arch_flags} -o <TARGET> <OBJECTS>")
endif()
