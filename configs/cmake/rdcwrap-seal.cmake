# rdcwrap_seal_library(TARGET): makes a static library self-contained. It takes in the project's
# static libraries that it links, and one finished device link, so any host compiler can link it.
include_guard(GLOBAL)
cmake_policy(PUSH)
cmake_policy(VERSION 3.24...4.0)

include("${CMAKE_CURRENT_LIST_DIR}/rdcwrap-links.cmake")

function(rdcwrap_seal_library target)
  if(ARGN OR NOT TARGET ${target})
    message(FATAL_ERROR "rdcwrap_seal_library takes one target, not '${ARGV}'")
  endif()
  get_property(type TARGET ${target} PROPERTY TYPE)
  get_directory_property(own BUILDSYSTEM_TARGETS)
  if(NOT type STREQUAL "STATIC_LIBRARY" OR NOT target IN_LIST own)
    message(FATAL_ERROR "rdcwrap_seal_library: ${target} is not a static library of this "
      "directory; call it beside add_library(${target} STATIC ...)")
  endif()

  get_property(sealed TARGET ${target} PROPERTY RDCWRAP_SEALED)
  if(sealed)
    return()
  endif()
  set_property(TARGET ${target} PROPERTY RDCWRAP_SEALED TRUE)

  # The step is added now, to run before those that the project adds later. Its command is known at
  # the end of the directory, when all of its target_link_libraries have been read.
  add_custom_command(TARGET ${target} POST_BUILD
    COMMAND "${CMAKE_COMMAND}" -E rename "$<TARGET_FILE:${target}>" "$<TARGET_FILE:${target}>.unsealed.a"
    COMMAND "$<TARGET_GENEX_EVAL:${target},$<TARGET_PROPERTY:${target},RDCWRAP_SEAL_COMMAND>>"
    COMMAND "${CMAKE_COMMAND}" -E rm "$<TARGET_FILE:${target}>.unsealed.a"
    COMMAND_EXPAND_LISTS VERBATIM)
  cmake_language(EVAL CODE "cmake_language(DEFER CALL _rdcwrap_seal [[${target}]])")

  # Deferred twice, to come after every seal and after the toolchain file has set its launchers.
  cmake_language(EVAL CODE "cmake_language(DEFER DIRECTORY [[${CMAKE_SOURCE_DIR}]] CALL
    cmake_language DEFER CALL _rdcwrap_warn_of_second_copies [[${target}]])")
endfunction()

# Sets `out` to whether a link's library goes into the sealed one. A library with no archive does
# when it is private, so that consumers see nothing of it, and would lead them to an archive.
function(_rdcwrap_goes_in out link)
  _rdcwrap_read_link("${link}")
  set(${out} FALSE PARENT_SCOPE)
  if(way MATCHES "\\$<(LINK_|HOST_LINK|DEVICE_LINK|COMPILE_|TARGET_POLICY|TARGET_PROPERTY:[^,]*>)")
    return() # each consumer decides
  elseif(type MATCHES "INTERFACE|OBJECT" AND "LINK_ONLY" IN_LIST way)
    _rdcwrap_reach(own "${own}" "INTERFACE|OBJECT")
  endif()
  foreach(library IN LISTS own)
    get_property(type TARGET ${library} PROPERTY TYPE)
    if(type STREQUAL "STATIC_LIBRARY")
      set(${out} TRUE PARENT_SCOPE)
    endif()
  endforeach()
endfunction()

# Divides the links into `taken`, which go into the target, and `left`. The links of a library that
# is taken stand in its place, under the way that led to it.
function(_rdcwrap_divide target links)
  foreach(link IN LISTS links)
    _rdcwrap_read_link("${link}")
    _rdcwrap_goes_in(goes_in "${link}")
    if(NOT goes_in)
      list(APPEND left "${link}")
    elseif(NOT own STREQUAL target AND NOT link IN_LIST taken)
      list(APPEND taken "${link}")
      _rdcwrap_links(more "${way}" ${own} INTERFACE_LINK_LIBRARIES)
      _rdcwrap_divide(${target} "${more}")
    endif()
  endforeach()
  set(taken "${taken}" PARENT_SCOPE)
  set(left "${left}" PARENT_SCOPE)
endfunction()

# CMake gives no way to read or to name an imported target from outside its directory.
function(_rdcwrap_refuse_hidden_imports target left)
  _rdcwrap_gather(imported "${CMAKE_SOURCE_DIR}" IMPORTED_TARGETS)
  _rdcwrap_words(names "${left}")
  foreach(name IN LISTS names)
    if(name IN_LIST imported AND NOT TARGET "${name}")
      message(FATAL_ERROR "rdcwrap_seal_library: ${target} needs ${name}, which is imported only "
        "in another directory; import it in ${CMAKE_CURRENT_SOURCE_DIR} too, or make it GLOBAL")
    endif()
  endforeach()
endfunction()

# Consumers must not link the unsealed libraries too, only what those link.
function(_rdcwrap_replace_links target links left)
  set(items "")
  foreach(link IN LISTS left)
    _rdcwrap_read_link("${link}")
    if(item MATCHES "^[-/]")
      list(REMOVE_ITEM way LINK_ONLY) # it takes no comma, and a flag or a path has no use for it
    elseif(TARGET "${item}" AND way MATCHES "(^|;)[$1]" AND NOT link IN_LIST links)
      set(item "$<TARGET_NAME:${item}>") # an export would miss a bare name under a condition
    endif()
    _rdcwrap_wrap(item "${way}" "${item}")
    list(APPEND items "${item}")
  endforeach()
  string(REPLACE "$<SEMICOLON>" ";" items "${items}")
  set_property(TARGET ${target} PROPERTY INTERFACE_LINK_LIBRARIES "${items}")
endfunction()

# Consumers still need what a library that is taken in asks of them.
function(_rdcwrap_pass_on_requirements target link)
  _rdcwrap_read_link("${link}")
  if(NOT "LINK_ONLY" IN_LIST way)
    set(from INCLUDE_DIRECTORIES SYSTEM_INCLUDE_DIRECTORIES COMPILE_DEFINITIONS COMPILE_FEATURES
      COMPILE_OPTIONS PRECOMPILE_HEADERS SOURCES)
    set(to ${from})
    get_property(system TARGET ${own} PROPERTY SYSTEM)
    if(system)
      list(APPEND from INCLUDE_DIRECTORIES)
      list(APPEND to SYSTEM_INCLUDE_DIRECTORIES)
    endif()
    foreach(theirs ours IN ZIP_LISTS from to)
      set_property(TARGET ${target} APPEND PROPERTY INTERFACE_${ours}
        "$<BUILD_INTERFACE:$<${when}:$<TARGET_PROPERTY:${own},INTERFACE_${theirs}>>>")
    endforeach()
  endif()

  list(REMOVE_ITEM way LINK_ONLY)
  foreach(name OPTIONS DIRECTORIES DEPENDS)
    get_property(values TARGET ${own} PROPERTY INTERFACE_LINK_${name})
    if(values)
      _rdcwrap_wrap(values "${way}" "${values}")
      set_property(TARGET ${target} APPEND PROPERTY INTERFACE_LINK_${name} "${values}")
    endif()
  endforeach()
endfunction()

# CMake takes a library's link languages from its sources, even from one that it does not compile.
function(_rdcwrap_pass_on_languages target library when)
  _rdcwrap_languages(languages ${library})
  foreach(language IN LISTS languages)
    if(NOT CMAKE_${language}_COMPILER_LOADED)
      message(FATAL_ERROR "rdcwrap_seal_library: ${target} takes in the ${language} code of "
        "${library}; call enable_language(${language}) in ${CMAKE_CURRENT_SOURCE_DIR} or above")
    endif()
    set(mark "${CMAKE_CURRENT_BINARY_DIR}/CMakeFiles/${target}-${language}.language")
    file(CONFIGURE OUTPUT "${mark}" CONTENT "")
    set_source_files_properties("${mark}" PROPERTIES LANGUAGE ${language} HEADER_FILE_ONLY ON)
    target_sources(${target} PRIVATE "$<${when}:${mark}>")
  endforeach()
endfunction()

# The inputs as a custom command can take them. One may need a target, so it is evaluated as a
# property. But Makefiles build a library first only if a COMMAND has its TARGET_FILE outside that.
function(_rdcwrap_depends out target)
  set(depends "")
  foreach(input IN LISTS ARGN)
    string(MD5 key "${input}")
    set_property(TARGET ${target} PROPERTY RDCWRAP_INPUT_${key} "${input}")
    set(paths "$<TARGET_GENEX_EVAL:${target},$<TARGET_PROPERTY:${target},RDCWRAP_INPUT_${key}>>")
    if(input MATCHES "(\\$<TARGET_FILE:[^>]*>)>$")
      set(paths "$<$<BOOL:${paths}>:${CMAKE_MATCH_1}>")
    endif()
    list(APPEND depends "${paths}")
  endforeach()
  set(${out} "${depends}" PARENT_SCOPE)
endfunction()

# CMake archives a library again only when one of its objects changes. So it gets an empty one
# that does when any of the `inputs` do.
function(_rdcwrap_follow target inputs)
  foreach(language CXX C CUDA HIP)
    if(CMAKE_${language}_COMPILER_LOADED)
      set(extensions ${CMAKE_${language}_SOURCE_FILE_EXTENSIONS})
      list(FILTER extensions INCLUDE REGEX "^(cpp|c|cu|hip)$")
      break()
    endif()
  endforeach()
  set(stem "${CMAKE_CURRENT_BINARY_DIR}/CMakeFiles/${target}-inputs")
  file(CONFIGURE OUTPUT "${stem}.in" CONTENT "typedef int rdcwrap_inputs;\n")
  add_custom_command(OUTPUT "${stem}-$<CONFIG>.${extensions}"
    COMMAND "${CMAKE_COMMAND}" -E copy "${stem}.in" "${stem}-$<CONFIG>.${extensions}"
    COMMAND "${CMAKE_COMMAND}" -E touch "${stem}-$<CONFIG>.${extensions}"
    COMMAND "${CMAKE_COMMAND}" -E true ${inputs}
    DEPENDS ${inputs} COMMENT "Following the libraries in ${target}" VERBATIM)
  target_sources(${target} PRIVATE "${stem}-$<CONFIG>.${extensions}")
endfunction()

# Its code stays relocatable, but CMake is to device-link neither it nor its consumers for that.
function(_rdcwrap_take_over_device_link target)
  get_property(separable TARGET ${target} PROPERTY CUDA_SEPARABLE_COMPILATION)
  if(separable)
    target_compile_options(${target} PRIVATE
      $<$<COMPILE_LANG_AND_ID:CUDA,NVIDIA>:-rdc=true> $<$<COMPILE_LANG_AND_ID:CUDA,Clang>:-fgpu-rdc>)
  endif()
  set_target_properties(${target} PROPERTIES
    CUDA_SEPARABLE_COMPILATION OFF CUDA_RESOLVE_DEVICE_SYMBOLS OFF)
endfunction()

function(_rdcwrap_seal target)
  foreach(result taken left whole archives seen)
    set(${result} "")
  endforeach()
  _rdcwrap_links(links "" ${target} INTERFACE_LINK_LIBRARIES)
  _rdcwrap_divide(${target} "${links}")
  _rdcwrap_refuse_hidden_imports(${target} "${left}")
  _rdcwrap_find_archives("${left}" ${target})
  _rdcwrap_replace_links(${target} "${links}" "${left}")
  _rdcwrap_take_over_device_link(${target})

  foreach(link IN LISTS taken)
    _rdcwrap_read_link("${link}")
    _rdcwrap_pass_on_requirements(${target} "${link}")
    if(type STREQUAL "STATIC_LIBRARY")
      _rdcwrap_pass_on_languages(${target} ${own} "${when}")
      list(APPEND whole "$<${when}:$<TARGET_FILE:${own}>>")
    endif()
    if(type STREQUAL "STATIC_LIBRARY" AND when STREQUAL "1")
      get_property(inner TARGET ${own} PROPERTY RDCWRAP_TAKEN)
      set_property(TARGET ${target} APPEND PROPERTY RDCWRAP_TAKEN ${own} ${inner})
    endif()
  endforeach()

  if(whole OR archives)
    _rdcwrap_depends(depends ${target} ${whole} ${archives})
    _rdcwrap_follow(${target} "${depends}")
  endif()

  _rdcwrap_command(command)
  list(APPEND command --emit-static-lib -o "$<TARGET_FILE:${target}>"
    "$<TARGET_FILE:${target}>.unsealed.a" "$<REMOVE_DUPLICATES:${whole}>" -L/)
  foreach(paths IN LISTS archives)
    list(APPEND command "$<$<BOOL:${paths}>:-l:.$<JOIN:${paths},$<SEMICOLON>-l:.>>")
  endforeach()
  set_property(TARGET ${target} PROPERTY RDCWRAP_SEAL_COMMAND "${command}")
endfunction()

# Plain nvcc's device link of a consumer loads every CUDA member of an unsealed library, and their
# host symbols, if they have any, collide with those of the copy that is sealed in.
function(_rdcwrap_warn_of_second_copies target)
  get_property(taken TARGET ${target} PROPERTY RDCWRAP_TAKEN)
  set(colliding "")
  foreach(library IN LISTS taken)
    get_property(separable TARGET ${library} PROPERTY CUDA_SEPARABLE_COMPILATION)
    get_property(resolved TARGET ${library} PROPERTY CUDA_RESOLVE_DEVICE_SYMBOLS)
    _rdcwrap_languages(languages ${library})
    if(separable AND NOT resolved AND "CUDA" IN_LIST languages)
      list(APPEND colliding ${library})
    endif()
  endforeach()
  file(REAL_PATH "${CMAKE_CUDA_COMPILER}" compiler)
  if(NOT colliding OR compiler MATCHES "/rdcwrap[^/]*$")
    return()
  endif()

  _rdcwrap_gather(consumers "${CMAKE_SOURCE_DIR}" BUILDSYSTEM_TARGETS)
  foreach(consumer IN LISTS consumers)
    get_property(type TARGET ${consumer} PROPERTY TYPE)
    get_property(launcher TARGET ${consumer} PROPERTY RULE_LAUNCH_LINK)
    get_property(resolves TARGET ${consumer} PROPERTY CUDA_RESOLVE_DEVICE_SYMBOLS)
    if(NOT type MATCHES "EXECUTABLE|SHARED|MODULE" OR launcher MATCHES "rdcwrap"
        OR (DEFINED resolves AND NOT resolves))
      continue()
    endif()
    _rdcwrap_links(links "" ${consumer} LINK_LIBRARIES)
    _rdcwrap_reach(linked "${links}" ".")
    foreach(library IN LISTS colliding)
      if(target IN_LIST linked AND library IN_LIST linked)
        message(WARNING "rdcwrap_seal_library: ${consumer} links both ${library} and "
          "${target}, which has a copy of it sealed in, and nvcc's device link would load both; "
          "link ${target} alone, or configure with rdcwrap's toolchain file")
      endif()
    endforeach()
  endforeach()
endfunction()

cmake_policy(POP)
