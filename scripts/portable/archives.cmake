# Targets that take the place of the shared libraries of the same names.
foreach(name xxhash z zstd)
  add_library(${name} STATIC IMPORTED)
  set_target_properties(${name} PROPERTIES IMPORTED_LOCATION ${prefix}/lib/lib${name}.a)
endforeach()

# conda-forge has no static fmt, and the header-only form would be compiled again in every file.
add_library(fmt STATIC ${CMAKE_CURRENT_LIST_DIR}/fmt.cc)
set_target_properties(fmt PROPERTIES POSITION_INDEPENDENT_CODE ON CXX_STANDARD 23 CXX_SCAN_FOR_MODULES OFF)
# The sources take fmt::format from core.h, which in Debian's fmt is much lighter than format.h.
target_compile_definitions(fmt PUBLIC FMT_DEPRECATED_HEAVY_CORE)
add_library(fmt::fmt ALIAS fmt)
