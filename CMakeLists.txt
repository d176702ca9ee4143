cmake_minimum_required(VERSION 3.18)
project(pyshap VERSION 0.40.0 LANGUAGES C CXX)

# Inside another project, that project's settings hold.
string(COMPARE EQUAL "${CMAKE_SOURCE_DIR}" "${PROJECT_SOURCE_DIR}" pyshap_is_top_level)
if(pyshap_is_top_level)
  option(BUILD_SHARED_LIBS "Build a shared library" ON)
  if(NOT CMAKE_BUILD_TYPE)
    set(CMAKE_BUILD_TYPE Release)
  endif()
endif()
option(PYSHAP_INSTALL "Install the library, the header and the CMake files" ${pyshap_is_top_level})
option(PYSHAP_WERROR "Treat compiler warnings as errors" OFF)

if(NOT CMAKE_CXX_COMPILER_ID MATCHES "GNU|Clang" OR MSVC)
  message(FATAL_ERROR "pyshap's kernels use vector types. Build it with GCC or Clang.")
endif()
find_package(Threads REQUIRED)

function(pyshap_configure target)
  target_compile_features(${target} PRIVATE cxx_std_20)
  target_include_directories(${target} PRIVATE csrc csrc/include)
  # Fused multiply-add is spelled out in lanes.hpp, so that no compiler rounds differently.
  # NaN means missing, whatever an enclosing project asks of floating point.
  target_compile_options(${target} PRIVATE -fno-fast-math -ffp-contract=off -Wall -Wextra
                         -Wconversion -Wno-sign-conversion $<$<BOOL:${PYSHAP_WERROR}>:-Werror>)
  set_target_properties(${target} PROPERTIES POSITION_INDEPENDENT_CODE ON
                        CXX_VISIBILITY_PRESET hidden VISIBILITY_INLINES_HIDDEN ON
                        CXX_SCAN_FOR_MODULES OFF UNITY_BUILD OFF DEFINE_SYMBOL "")
endfunction()

file(GLOB_RECURSE library_sources CONFIGURE_DEPENDS csrc/*.cpp)
file(GLOB kernel_sources CONFIGURE_DEPENDS csrc/kernels/*.cpp)
list(REMOVE_ITEM library_sources ${kernel_sources})

add_library(pyshap ${library_sources})
add_library(pyshap::pyshap ALIAS pyshap)
pyshap_configure(pyshap)
target_compile_definitions(pyshap PRIVATE PYSHAP_VERSION_TEXT="${PROJECT_VERSION}")
target_include_directories(pyshap INTERFACE $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/csrc/include>
                           $<INSTALL_INTERFACE:include>)
target_link_libraries(pyshap PRIVATE Threads::Threads)
if(NOT BUILD_SHARED_LIBS)
  # So that a project in C alone can link the archive.
  set(cxx_runtime ${CMAKE_CXX_IMPLICIT_LINK_LIBRARIES})
  list(FILTER cxx_runtime INCLUDE REGEX "^(stdc\\+\\+|c\\+\\+|m)$")
  target_link_libraries(pyshap INTERFACE ${cxx_runtime})
endif()
if(BUILD_SHARED_LIBS AND CMAKE_SYSTEM_NAME STREQUAL "Linux")
  # Hidden visibility alone lets members of standard containers out.
  target_link_options(pyshap PRIVATE "LINKER:--version-script=${PROJECT_SOURCE_DIR}/csrc/exports.map")
endif()

# The kernels are compiled once per instruction set, each time into a namespace of that name.
function(pyshap_add_kernels instruction_set)
  add_library(pyshap_${instruction_set} OBJECT ${kernel_sources})
  pyshap_configure(pyshap_${instruction_set})
  target_compile_definitions(pyshap_${instruction_set} PRIVATE PYSHAP_ISA=${instruction_set})
  target_compile_options(pyshap_${instruction_set} PRIVATE ${ARGN})
  target_sources(pyshap PRIVATE $<TARGET_OBJECTS:pyshap_${instruction_set}>)
endfunction()

pyshap_add_kernels(baseline)
if(CMAKE_SYSTEM_PROCESSOR MATCHES "x86_64|AMD64")
  set(avx2_flags -mavx2 -mfma -mbmi -mbmi2 -mpopcnt)
  pyshap_add_kernels(avx2 ${avx2_flags})
  pyshap_add_kernels(avx512 ${avx2_flags} -mavx512f -mavx512vl -mavx512bw -mavx512dq)
  target_compile_definitions(pyshap PRIVATE PYSHAP_X86_KERNELS)
endif()

if(PYSHAP_INSTALL)
  include(CMakePackageConfigHelpers)
  write_basic_package_version_file(pyshap-config-version.cmake COMPATIBILITY SameMajorVersion)
  install(TARGETS pyshap EXPORT pyshap-targets LIBRARY DESTINATION lib ARCHIVE DESTINATION lib)
  install(FILES csrc/include/pyshap.h DESTINATION include)
  install(EXPORT pyshap-targets NAMESPACE pyshap:: DESTINATION lib/cmake/pyshap)
  install(FILES csrc/pyshap-config.cmake ${PROJECT_BINARY_DIR}/pyshap-config-version.cmake
          DESTINATION lib/cmake/pyshap)
endif()

if(SKBUILD AND pyshap_is_top_level)
  find_package(Python REQUIRED COMPONENTS Interpreter Development.Module ${SKBUILD_SABI_COMPONENT})
  file(GLOB cython_modules CONFIGURE_DEPENDS pyshap/*.pyx)
  file(GLOB cython_headers CONFIGURE_DEPENDS pyshap/*.pxd)
  if(SKBUILD_SABI_COMPONENT)
    set(stable_abi USE_SABI 3.11)
  endif()
  foreach(source ${cython_modules})
    get_filename_component(module ${source} NAME_WE)
    add_custom_command(
      OUTPUT ${module}.c
      COMMAND Python::Interpreter -m cython -3 -X autotestdict=False -X boundscheck=False
              -X wraparound=False -X auto_pickle=False
              -I ${PROJECT_SOURCE_DIR} ${source} -o ${module}.c
      DEPENDS ${source} ${cython_headers} VERBATIM)
    python_add_library(${module} MODULE WITH_SOABI ${stable_abi} ${CMAKE_CURRENT_BINARY_DIR}/${module}.c)
    target_link_libraries(${module} PRIVATE pyshap)
    set_target_properties(${module} PROPERTIES
                          INSTALL_RPATH "$<IF:$<PLATFORM_ID:Darwin>,@loader_path,$ORIGIN>/lib")
    install(TARGETS ${module} LIBRARY DESTINATION .)
  endforeach()
endif()
