# The tests of the C interface. They use pyshap as any other project would.
cmake_minimum_required(VERSION 3.18)
project(pyshap_tests LANGUAGES C CXX)

option(USE_INSTALLED "Test an installed pyshap, not the checkout" OFF)
if(USE_INSTALLED)
  find_package(pyshap REQUIRED)
else()
  add_subdirectory(../../.. pyshap)
endif()
find_package(Threads REQUIRED)

set(CMAKE_C_STANDARD 99)
set(CMAKE_C_EXTENSIONS OFF)
set(CMAKE_CXX_STANDARD 17)
add_compile_options(-Wall -Wextra -Wpedantic $<$<BOOL:${PYSHAP_WERROR}>:-Werror>)

add_library(support STATIC support.c enumerate.c)
target_link_libraries(support PUBLIC pyshap::pyshap Threads::Threads m)

enable_testing()
foreach(name allocations arguments responses saving solver threads values)
  add_executable(test_${name} test_${name}.c)
  target_link_libraries(test_${name} PRIVATE support)
  add_test(NAME ${name} COMMAND test_${name})
endforeach()
target_sources(test_allocations PRIVATE failing_allocator.cpp)
target_compile_definitions(test_saving PRIVATE
                           SAMPLE_FILE="${PROJECT_SOURCE_DIR}/../forest_v1.psf")
