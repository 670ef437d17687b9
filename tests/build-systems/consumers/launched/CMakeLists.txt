# A subdirectory with launchers of its own, each of which leaves a mark.
set_property(DIRECTORY PROPERTY RULE_LAUNCH_LINK "sh ${CMAKE_CURRENT_SOURCE_DIR}/mark.sh rule")
set(CMAKE_CXX_LINKER_LAUNCHER sh ${CMAKE_CURRENT_SOURCE_DIR}/mark.sh linker)
program(app main_cxx top_resolved)
program(unmarked main_cxx ${PROJECT_SOURCE_DIR}/libprebuilt.a)
