# rdcwrap_seal_library(TARGET): makes a static library self-contained. It takes in the project's
# static libraries that it links, and one finished device link, so any host compiler can link it.
include_guard(GLOBAL)
cmake_policy(PUSH)
cmake_policy(VERSION 3.24...4.0)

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

  # At the end of the directory, when all of its target_link_libraries have been read.
  get_property(sealed TARGET ${target} PROPERTY RDCWRAP_SEALED)
  set_property(TARGET ${target} PROPERTY RDCWRAP_SEALED TRUE)
  if(NOT sealed)
    cmake_language(EVAL CODE "cmake_language(DEFER CALL _rdcwrap_seal [[${target}]])")
  endif()
endfunction()

# A target's link interface, with each generator expression as one item even if it holds a list.
function(_rdcwrap_link_items out target)
  get_property(pieces TARGET ${target} PROPERTY INTERFACE_LINK_LIBRARIES)
  set(items "")
  set(item "")
  foreach(piece IN LISTS pieces)
    string(APPEND item "${piece}")
    string(REGEX MATCHALL "\\$<" opened "${item}")
    string(REGEX MATCHALL ">" closed "${item}")
    list(LENGTH opened opened)
    list(LENGTH closed closed)
    if(opened GREATER closed)
      string(APPEND item "$<SEMICOLON>")
    else()
      list(APPEND items "${item}")
      set(item "")
    endif()
  endforeach()
  set(${out} "${items}" PARENT_SCOPE)
endfunction()

# Sets `out` to the project's static library that a link item names outright, or to nothing.
function(_rdcwrap_own_archive out item)
  set(${out} "" PARENT_SCOPE)
  while(item MATCHES "^\\$<(LINK_ONLY|BUILD_INTERFACE|BUILD_LOCAL_INTERFACE):(.*)>$")
    set(item "${CMAKE_MATCH_2}")
  endwhile()
  if(TARGET "${item}")
    get_property(type TARGET ${item} PROPERTY TYPE)
    get_property(imported TARGET ${item} PROPERTY IMPORTED)
    get_property(name TARGET ${item} PROPERTY NAME) # behind an alias
    if(type STREQUAL "STATIC_LIBRARY" AND NOT imported)
      set(${out} ${name} PARENT_SCOPE)
    endif()
  endif()
endfunction()

# Divides what a library's consumers link into `taken`, the targets that go into it, and `left`.
function(_rdcwrap_divide target)
  _rdcwrap_link_items(items ${target})
  foreach(item IN LISTS items)
    _rdcwrap_own_archive(archive "${item}")
    if(NOT archive)
      list(APPEND left "${item}")
    elseif(NOT archive IN_LIST taken)
      list(APPEND taken ${archive})
      _rdcwrap_divide(${archive})
    endif()
  endforeach()
  set(taken "${taken}" PARENT_SCOPE)
  set(left "${left}" PARENT_SCOPE)
endfunction()

# Sets `narrowed` to the condition that `when` holds and the link item comes to `name`. What only a
# link can evaluate is taken to hold.
function(_rdcwrap_narrow when item name)
  string(REGEX REPLACE "\\$<(LINK_LIBRARY:[^,]*,|TARGET_FILE:)([^$,>]*)>" "\\2" item "${item}")
  string(REPLACE "$<LINK_ONLY:" "$<1:" item "${item}")
  string(REGEX REPLACE "^\\$<1:([^$,]*)>$" "\\1" item "${item}")
  if(item MATCHES "^\\$<" AND NOT item MATCHES "\\$<(LINK_|HOST_LINK|DEVICE_LINK|COMPILE_|TARGET_LINKER)")
    set(when "$<AND:${when},$<IN_LIST:${name},${item}>>")
  endif()
  set(narrowed "${when}" PARENT_SCOPE)
endfunction()

# Appends to `archives` each one that the items lead to, and to `conditions` when they do. `path`
# has the targets on the way here.
function(_rdcwrap_find_archives items when path)
  foreach(item IN LISTS items)
    string(REGEX MATCHALL "([^$<>,:]|::)+" names "${item}")
    foreach(name IN LISTS names)
      _rdcwrap_narrow("${when}" "${item}" "${name}")
      if(name IN_LIST path OR "${name} 1" IN_LIST seen OR "${name} ${narrowed}" IN_LIST seen)
        continue()
      endif()
      list(APPEND seen "${name} ${narrowed}")
      if(TARGET "${name}")
        get_property(type TARGET ${name} PROPERTY TYPE)
        if(type MATCHES "^(STATIC|UNKNOWN)_LIBRARY$")
          list(APPEND archives "$<TARGET_FILE:${name}>")
          list(APPEND conditions "${narrowed}")
        endif()
        _rdcwrap_link_items(more ${name})
        _rdcwrap_find_archives("${more}" "${narrowed}" "${path};${name}")
      elseif(name MATCHES "^/.*\\.a$")
        list(APPEND archives "${name}")
        list(APPEND conditions "${narrowed}")
      endif()
    endforeach()
  endforeach()
  foreach(result archives conditions seen)
    set(${result} "${${result}}" PARENT_SCOPE)
  endforeach()
endfunction()

# Sets `searched` to the archives from which needed device code comes, and `searches` to the words
# that have rdcwrap search them. A condition may need a target, so it is evaluated as a property.
function(_rdcwrap_searches target items)
  foreach(result archives conditions seen searched searches)
    set(${result} "")
  endforeach()
  _rdcwrap_find_archives("${items}" 1 ${target})
  foreach(archive when IN ZIP_LISTS archives conditions)
    string(MD5 key "${when}")
    set_property(TARGET ${target} PROPERTY RDCWRAP_WHEN_${key} "${when}")
    set(when "$<TARGET_GENEX_EVAL:${target},$<TARGET_PROPERTY:${target},RDCWRAP_WHEN_${key}>>")
    list(APPEND searched "$<${when}:${archive}>")
    list(APPEND searches "$<${when}:-l:$<PATH:GET_RELATIVE_PART,${archive}>>")
  endforeach()
  set(searched "${searched}" PARENT_SCOPE)
  set(searches "${searches}" PARENT_SCOPE)
endfunction()

# Consumers must not link the unsealed libraries too, but still need what those ask of them.
function(_rdcwrap_replace_interface target taken left)
  _rdcwrap_link_items(items ${target})
  foreach(item IN LISTS items)
    _rdcwrap_own_archive(archive "${item}")
    if(archive AND NOT item MATCHES "LINK_ONLY")
      foreach(name INCLUDE_DIRECTORIES COMPILE_DEFINITIONS COMPILE_FEATURES COMPILE_OPTIONS)
        set_property(TARGET ${target} APPEND PROPERTY INTERFACE_${name}
          "$<BUILD_INTERFACE:$<TARGET_PROPERTY:${archive},INTERFACE_${name}>>")
      endforeach()
    endif()
  endforeach()
  foreach(archive IN LISTS taken)
    foreach(name OPTIONS DIRECTORIES DEPENDS)
      get_property(values TARGET ${archive} PROPERTY INTERFACE_LINK_${name})
      set_property(TARGET ${target} APPEND PROPERTY INTERFACE_LINK_${name} ${values})
    endforeach()
  endforeach()
  string(REPLACE "$<SEMICOLON>" ";" left "${left}")
  set_property(TARGET ${target} PROPERTY INTERFACE_LINK_LIBRARIES "${left}")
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
  set(taken ${target})
  set(left "")
  _rdcwrap_divide(${target})
  list(POP_FRONT taken)
  _rdcwrap_searches(${target} "${left}")
  _rdcwrap_replace_interface(${target} "${taken}" "${left}")
  list(TRANSFORM taken REPLACE ".+" "$<TARGET_FILE:\\0>")
  _rdcwrap_take_over_device_link(${target})
  if(taken OR searched)
    _rdcwrap_follow(${target} "${taken};${searched}")
  endif()

  _rdcwrap_command(command)
  set(unsealed "$<TARGET_FILE:${target}>.unsealed.a")
  add_custom_command(TARGET ${target} POST_BUILD
    COMMAND "${CMAKE_COMMAND}" -E rename "$<TARGET_FILE:${target}>" "${unsealed}"
    COMMAND ${command} --emit-static-lib -o "$<TARGET_FILE:${target}>" "${unsealed}" ${taken}
      -L/ ${searches}
    COMMAND "${CMAKE_COMMAND}" -E rm "${unsealed}"
    COMMAND_EXPAND_LISTS VERBATIM)
endfunction()

cmake_policy(POP)
