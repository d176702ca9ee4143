cmake_minimum_required(VERSION 3.18)
project(serve_row LANGUAGES C)

find_package(pyshap REQUIRED)
add_executable(serve_row serve_row.c)
target_link_libraries(serve_row PRIVATE pyshap::pyshap)
