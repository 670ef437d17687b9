# The diamond of ../diamond as a plain Meson project: nothing here knows of rdcwrap.
#
#   meson setup --native-file PREFIX/share/rdcwrap/meson/rdcwrap.ini build && ninja -C build && build/app
project('diamond', 'cpp', 'cuda')
add_project_arguments('-rdc=true', '-arch=sm_80', language: 'cuda')

base = static_library('base', '../diamond/base.cu')
left = static_library('left', '../diamond/left.cu', link_with: base)
right = static_library('right', '../diamond/right.cu', link_with: base)
top = static_library('top', '../diamond/top.cu', link_with: [left, right])

executable('app', '../diamond/main.cpp', link_with: top)
