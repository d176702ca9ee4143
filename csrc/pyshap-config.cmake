# Read by find_package(pyshap); defines the target pyshap::pyshap.
include("${CMAKE_CURRENT_LIST_DIR}/pyshap-targets.cmake")

get_target_property(_pyshap_type pyshap::pyshap TYPE)
if(_pyshap_type STREQUAL "STATIC_LIBRARY")
  include(CMakeFindDependencyMacro)
  find_dependency(Threads)
endif()
unset(_pyshap_type)
