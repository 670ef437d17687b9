# One diamond, and the ways to consume it. Nothing here knows of rdcwrap. cmake.bash writes the
# sources and libprebuilt.a beside a copy of this file.
cmake_minimum_required(VERSION 3.25)
project(consumers LANGUAGES C CXX Fortran CUDA)
find_package(CUDAToolkit REQUIRED)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)

# Each source is compiled once, for three kinds of library.
foreach(name base left right top)
  add_library(${name}_object OBJECT ${name}.cu)
  add_library(${name} STATIC $<TARGET_OBJECTS:${name}_object>)
  add_library(${name}_resolved STATIC $<TARGET_OBJECTS:${name}_object>)
  set_target_properties(${name}_object ${name} ${name}_resolved PROPERTIES CUDA_SEPARABLE_COMPILATION ON)
  set_target_properties(${name}_resolved PROPERTIES CUDA_RESOLVE_DEVICE_SYMBOLS ON)
endforeach()
foreach(kind "" _resolved)
  target_link_libraries(left${kind} PUBLIC base${kind})
  target_link_libraries(right${kind} PUBLIC base${kind})
  target_link_libraries(top${kind} PUBLIC left${kind} right${kind})
endforeach()

add_library(imported STATIC IMPORTED)
set_target_properties(imported PROPERTIES
  IMPORTED_LOCATION ${PROJECT_SOURCE_DIR}/libprebuilt.a IMPORTED_LINK_INTERFACE_LANGUAGES CUDA)

add_library(main_c OBJECT main.c)
add_library(main_cxx OBJECT main.cpp)
add_library(main_fortran OBJECT main.f90)

function(program name)
  add_executable(${name})
  target_link_libraries(${name} PRIVATE ${ARGN})
endfunction()

program(ordinary main_cxx top)
program(resolved_cxx main_cxx top_resolved)
program(resolved_cuda main_c top_resolved) # CUDA outranks C as the link's language
program(resolved_fortran main_fortran top_resolved)
program(objects main_cxx top_object left_object right_object base_object)
program(uses_imported main_cxx imported)
program(unmarked_c main_c ${PROJECT_SOURCE_DIR}/libprebuilt.a)
program(unmarked_fortran main_fortran ${PROJECT_SOURCE_DIR}/libprebuilt.a)

add_library(whole SHARED host.cpp)
target_link_libraries(whole PRIVATE top_resolved)
set_target_properties(whole PROPERTIES
  LINK_LIBRARY_OVERRIDE WHOLE_ARCHIVE,top_resolved,left_resolved,right_resolved,base_resolved)

add_library(no_runtime SHARED host.cpp $<TARGET_OBJECTS:base_object>)
set_target_properties(no_runtime PROPERTIES CUDA_RESOLVE_DEVICE_SYMBOLS ON CUDA_RUNTIME_LIBRARY None)

add_executable(host_only host_only.c)

add_subdirectory(launched)

install(TARGETS base_resolved whole EXPORT consumers)
install(EXPORT consumers DESTINATION lib/cmake)

# Ginkgo's shape: C++ and CUDA in one shared library, no relocatable code, and host LTO. The bulk is
# padding.
if(EXISTS ${PROJECT_SOURCE_DIR}/bulk1.o)
  add_library(ginkgo SHARED EXCLUDE_FROM_ALL host.cpp base.cu bulk1.o bulk2.o)
  target_compile_options(ginkgo PRIVATE $<$<COMPILE_LANGUAGE:CXX>:-flto=auto>)
  target_link_options(ginkgo PRIVATE -flto=auto)
endif()
