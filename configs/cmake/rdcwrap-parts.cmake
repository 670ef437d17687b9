# rdcwrap_install_parts(TARGET [DESTINATION DIR] [COMPONENT NAME] [ARCHS ARCH...]): installs the
# folder of device code that a split link wrote beside the target's file. DESTINATION must be the
# target's own, since that is where the parts are looked for.
include_guard(GLOBAL)
cmake_policy(PUSH)
cmake_policy(VERSION 3.24...4.0)

function(rdcwrap_install_parts target)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "DESTINATION;COMPONENT" ARCHS)
  if(arg_UNPARSED_ARGUMENTS OR arg_KEYWORDS_MISSING_VALUES OR NOT TARGET ${target})
    message(FATAL_ERROR "rdcwrap_install_parts takes TARGET [DESTINATION DIR] [COMPONENT NAME] "
      "[ARCHS ARCH...], not '${ARGV}'")
  endif()
  get_property(type TARGET ${target} PROPERTY TYPE)
  if(NOT type MATCHES "^(EXECUTABLE|SHARED_LIBRARY|MODULE_LIBRARY)$")
    message(FATAL_ERROR "rdcwrap_install_parts: ${target} is not linked, so it has no parts; "
      "name the program or shared library that it goes into")
  endif()

  # The defaults of install(TARGETS): the first of these that is set.
  if(type STREQUAL "EXECUTABLE")
    set(destinations ${arg_DESTINATION} ${CMAKE_INSTALL_BINDIR} bin)
  else()
    set(destinations ${arg_DESTINATION} ${CMAKE_INSTALL_LIBDIR} lib)
  endif()
  list(GET destinations 0 destination)
  set(component "")
  if(arg_COMPONENT)
    set(component COMPONENT "${arg_COMPONENT}")
  endif()

  if(DEFINED arg_ARCHS)
    list(TRANSFORM arg_ARCHS REPLACE ".+" "$<TARGET_FILE:${target}>.rdc/\\0.part")
    install(FILES ${arg_ARCHS}
      DESTINATION "${destination}/$<TARGET_FILE_NAME:${target}>.rdc" ${component})
  else()
    # Whether the link is split is the builder's choice, so there may be nothing to install.
    install(DIRECTORY "$<TARGET_FILE:${target}>.rdc" DESTINATION "${destination}" ${component} OPTIONAL)
  endif()
endfunction()

cmake_policy(POP)
