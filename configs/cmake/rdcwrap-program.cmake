# What the toolchain file and the package share: where rdcwrap is, and how to run it.
include_guard(GLOBAL)
cmake_policy(PUSH)
cmake_policy(VERSION 3.24...4.0)

function(_rdcwrap_locate)
  file(REAL_PATH "${CMAKE_CURRENT_FUNCTION_LIST_DIR}" here)
  get_filename_component(beside "${here}/../../../bin" ABSOLUTE)
  set(program program-NOTFOUND)
  find_program(program rdcwrap PATHS "${beside}" ENV PATH
    NO_DEFAULT_PATH NO_CMAKE_FIND_ROOT_PATH NO_CACHE)
  if(NOT program)
    message(FATAL_ERROR "rdcwrap is neither in ${beside} nor on PATH; install it again")
  endif()
  set_property(GLOBAL PROPERTY RDCWRAP_PROGRAM "${program}")
endfunction()

_rdcwrap_locate()

# rdcwrap, told to device-link with the GPU compilers that this directory compiles with.
function(_rdcwrap_command out)
  get_property(command GLOBAL PROPERTY RDCWRAP_PROGRAM)
  foreach(language CUDA HIP)
    if(NOT CMAKE_${language}_COMPILER_ID)
      continue()
    endif()
    file(REAL_PATH "${CMAKE_${language}_COMPILER}" real)
    if(real MATCHES "/(rdcwrap[^/]*|s?ccache)$")
      continue()
    elseif(CMAKE_${language}_COMPILER_ID STREQUAL "NVIDIA")
      list(APPEND command "--rdcwrap-nvcc=${CMAKE_${language}_COMPILER}")
    elseif(language STREQUAL "HIP")
      list(APPEND command "--rdcwrap-hip-compiler=${CMAKE_HIP_COMPILER}")
    endif()
  endforeach()
  set(${out} "${command}" PARENT_SCOPE)
endfunction()

cmake_policy(POP)
