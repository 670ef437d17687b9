# find_package(rdcwrap) gives:
#
#   rdcwrap_EXECUTABLE
#   rdcwrap_seal_library(TARGET)
#   rdcwrap_install_parts(TARGET [DESTINATION DIR] [COMPONENT NAME] [ARCHS ARCH...])
#
# It changes no link by itself. rdcwrap's docs/cmake.md describes the functions.
include("${CMAKE_CURRENT_LIST_DIR}/rdcwrap-program.cmake")
include("${CMAKE_CURRENT_LIST_DIR}/rdcwrap-seal.cmake")
include("${CMAKE_CURRENT_LIST_DIR}/rdcwrap-parts.cmake")

get_property(rdcwrap_EXECUTABLE GLOBAL PROPERTY RDCWRAP_PROGRAM)
