# The diamond of ../diamond as a plain CMake project: nothing here knows of rdcwrap.
#
#   cmake -B build -DCMAKE_CUDA_COMPILER=rdcwrap && cmake --build build && build/app
#
# With nvcc as the compiler it fails: as static libraries, since each is device-linked without the
# ones below it, and with -DBUILD_SHARED_LIBS=ON, since nvlink cannot see into a shared library.
cmake_minimum_required(VERSION 3.25)
if(NOT DEFINED CMAKE_CUDA_ARCHITECTURES)
  set(CMAKE_CUDA_ARCHITECTURES 80 CACHE STRING "CUDA architectures")
endif()
project(diamond LANGUAGES CXX CUDA)

set(CMAKE_CUDA_SEPARABLE_COMPILATION ON)
foreach(name base left right top)
  add_library(${name} ../diamond/${name}.cu)
  set_target_properties(${name} PROPERTIES CUDA_RESOLVE_DEVICE_SYMBOLS ON)
endforeach()
target_link_libraries(left PUBLIC base)
target_link_libraries(right PUBLIC base)
target_link_libraries(top PUBLIC left right)

add_executable(app ../diamond/main.cpp)
target_link_libraries(app PRIVATE top)
