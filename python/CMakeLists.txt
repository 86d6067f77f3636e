find_package(Python 3.11 REQUIRED COMPONENTS Interpreter Development.Module)
execute_process(COMMAND ${Python_EXECUTABLE} -m nanobind --cmake_dir OUTPUT_VARIABLE nanobind_ROOT
                OUTPUT_STRIP_TRAILING_WHITESPACE COMMAND_ERROR_IS_FATAL ANY)
find_package(nanobind CONFIG REQUIRED)

# With nanobind's own code in a package of its own, the module needs only Python's stable ABI.
file(GLOB sources CONFIGURE_DEPENDS native/*.cpp)
nanobind_add_module(_native BACKEND_MODULE nanobind_backend STABLE_ABI_VERSION 3.11 NB_SUPPRESS_WARNINGS PROTECT_STACK
                    ${sources})
target_link_libraries(_native PRIVATE stanchion_shared)

# The build folder has a package that can be imported as it is, with links to the sources.
set(package ${CMAKE_CURRENT_BINARY_DIR}/stanchion)
set_target_properties(_native PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${package} INSTALL_RPATH $ORIGIN/lib)
file(MAKE_DIRECTORY ${package}/bin)
file(GLOB entries CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR}/stanchion stanchion/*.py stanchion/py.typed
     stanchion/*/__init__.py)
list(TRANSFORM entries REPLACE "/.*" "")
foreach(entry ${entries})
  file(CREATE_LINK ${CMAKE_CURRENT_SOURCE_DIR}/stanchion/${entry} ${package}/${entry} SYMBOLIC)
endforeach()
file(CREATE_LINK ${PROJECT_BINARY_DIR}/stanchion ${package}/bin/stanchion SYMBOLIC)

nanobind_add_stub(native_stub MODULE _native OUTPUT ${package}/_native.pyi PYTHON_PATH ${package} DEPENDS _native)

if(SKBUILD)
  # NVIDIA's wheels put cuBLAS and cuSOLVER here, beside the package. Each finds the other libraries that it needs.
  set_property(TARGET stanchion_shared APPEND PROPERTY INSTALL_RPATH $ORIGIN/../../nvidia/cublas/lib
               $ORIGIN/../../nvidia/cusolver/lib)
  install(TARGETS _native LIBRARY DESTINATION . COMPONENT python)
  install(FILES ${package}/_native.pyi DESTINATION . COMPONENT python)
endif()
