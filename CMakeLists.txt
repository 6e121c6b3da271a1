cmake_minimum_required(VERSION 3.22)
project(rdmacore-triage VERSION 0.1.0 LANGUAGES C)

option(TRIAGE_TESTS "Build the fixtures and the tests" OFF)
option(TRIAGE_SANITIZE "Build the program and the unit tests with ASan and UBSan" OFF)
option(TRIAGE_WERROR "Treat warnings as errors" OFF)

if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE RelWithDebInfo CACHE STRING "Build type" FORCE)
endif()
set(CMAKE_C_STANDARD 11)
set(CMAKE_C_EXTENSIONS ON)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)

find_package(PkgConfig REQUIRED)
pkg_check_modules(ELFUTILS REQUIRED IMPORTED_TARGET libdw libelf)
pkg_check_modules(UNWIND REQUIRED IMPORTED_TARGET libunwind-generic)
pkg_check_modules(LZMA REQUIRED IMPORTED_TARGET liblzma)
pkg_check_modules(JANSSON REQUIRED IMPORTED_TARGET jansson)
# Only the headers: the library is loaded when a core needs it.
find_path(CAPSTONE_HEADERS capstone/capstone.h REQUIRED)
pkg_check_modules(ZLIB REQUIRED IMPORTED_TARGET zlib)
# Only their headers: these are loaded when an input needs them. See base/lazy_library.h.
pkg_check_modules(LAZY REQUIRED libarchive libzstd liblz4)
find_path(DEBUGINFOD_INCLUDE_DIR elfutils/debuginfod.h REQUIRED)
find_library(ZYDIS_LIBRARY Zydis REQUIRED)
find_library(IBERTY_LIBRARY iberty REQUIRED)

# What all of our own C is compiled with. Fixtures take the warnings alone, since a sanitizer would replace their heap.
add_library(triage_warnings INTERFACE)
target_compile_options(triage_warnings INTERFACE -Wall -Wextra -Wconversion $<$<BOOL:${TRIAGE_WERROR}>:-Werror>)
target_compile_definitions(triage_warnings INTERFACE _GNU_SOURCE)

add_library(triage_options INTERFACE)
target_link_libraries(triage_options INTERFACE triage_warnings)
target_include_directories(triage_options INTERFACE ${PROJECT_SOURCE_DIR})
if(TRIAGE_SANITIZE)
  target_compile_options(triage_options INTERFACE -fsanitize=address,undefined -fno-sanitize-recover=all)
  target_link_options(triage_options INTERFACE -fsanitize=address,undefined)
endif()

file(GLOB_RECURSE TRIAGE_SOURCES CONFIGURE_DEPENDS base/*.c dump/*.c symbols/*.c analyzers/*.c capture/*.c cli/*.c)
list(FILTER TRIAGE_SOURCES EXCLUDE REGEX "/cli/main\\.c$")
list(FILTER TRIAGE_SOURCES EXCLUDE REGEX "/symbols/layouts/generator/")
add_subdirectory(symbols/layouts/generator)
add_library(triage STATIC ${TRIAGE_SOURCES} $<TARGET_OBJECTS:public_layouts>)
target_include_directories(triage SYSTEM PRIVATE ${CAPSTONE_HEADERS})
target_compile_definitions(triage PUBLIC TRIAGE_VERSION="${PROJECT_VERSION}")
target_include_directories(triage SYSTEM PRIVATE ${LAZY_INCLUDE_DIRS} ${DEBUGINFOD_INCLUDE_DIR})
target_link_libraries(triage PRIVATE PkgConfig::ZLIB ${CMAKE_DL_LIBS})
target_link_libraries(triage PUBLIC triage_options PkgConfig::ELFUTILS PkgConfig::UNWIND PkgConfig::LZMA
                                    PkgConfig::JANSSON ${ZYDIS_LIBRARY} ${IBERTY_LIBRARY})

add_executable(rdmacore-triage cli/main.c)
target_link_libraries(rdmacore-triage PRIVATE triage)

# A program looks for data/ beside itself; see base/data_dir.h.
function(link_data_folder)
  if(NOT CMAKE_CURRENT_BINARY_DIR STREQUAL PROJECT_SOURCE_DIR)
    file(CREATE_LINK ${PROJECT_SOURCE_DIR}/data ${CMAKE_CURRENT_BINARY_DIR}/data SYMBOLIC)
  endif()
endfunction()
link_data_folder()
include(packaging/install.cmake)

if(TRIAGE_TESTS)
  enable_testing()
endif()
add_subdirectory(fixtures)
if(TRIAGE_TESTS)
  add_subdirectory(tests)
  add_subdirectory(bench)
endif()
