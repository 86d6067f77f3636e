find_program(LLVM_CONFIG NAMES llvm-config-22 llvm-config REQUIRED)
execute_process(COMMAND ${LLVM_CONFIG} --version OUTPUT_VARIABLE llvm_version OUTPUT_STRIP_TRAILING_WHITESPACE)
if(llvm_version VERSION_LESS 22)
  message(FATAL_ERROR "Stanchion needs LLVM 22 or later, and ${LLVM_CONFIG} is ${llvm_version}")
endif()
execute_process(COMMAND ${LLVM_CONFIG} --includedir OUTPUT_VARIABLE llvm_headers
                OUTPUT_STRIP_TRAILING_WHITESPACE COMMAND_ERROR_IS_FATAL ANY)
execute_process(COMMAND ${LLVM_CONFIG} --link-static --libfiles x86codegen nvptxcodegen passes orcjit
                OUTPUT_VARIABLE llvm_archives OUTPUT_STRIP_TRAILING_WHITESPACE COMMAND_ERROR_IS_FATAL ANY)
separate_arguments(llvm_archives UNIX_COMMAND ${llvm_archives})

stanchion_library(codegen stanchion_ir)
target_include_directories(stanchion_codegen SYSTEM PRIVATE ${llvm_headers})
target_link_libraries(stanchion_codegen PRIVATE ${llvm_archives} z zstd)
# LLVM's symbols stay hidden because an OpenCL driver may load its own LLVM. A position-independent program would
# spend milliseconds of every start on relocating LLVM's tables.
target_link_options(stanchion_codegen INTERFACE LINKER:--exclude-libs,ALL LINKER:--gc-sections LINKER:--as-needed
                    $<$<STREQUAL:$<TARGET_PROPERTY:TYPE>,EXECUTABLE>:-no-pie>)
