cmake_minimum_required(VERSION 3.18)
project(test_package CXX)

find_package(lanewise CONFIG REQUIRED)
if(NOT COMMAND lanewise_add_model)
  message(FATAL_ERROR "The package does not define lanewise_add_model.")
endif()
add_executable(test_package test_package.cpp)
target_link_libraries(test_package PRIVATE lanewise::lanewise)
