# Writes a hash of FILES, of VERSION and of LLVM's version to the header OUTPUT.
execute_process(COMMAND ${LLVM_CONFIG} --version OUTPUT_VARIABLE identity COMMAND_ERROR_IS_FATAL ANY)
string(APPEND identity ${VERSION})
foreach(file ${FILES})
  file(SHA1 ${file} hash)
  string(SHA1 identity "${identity}${hash}")
endforeach()
file(WRITE ${OUTPUT} "#pragma once\ninline constexpr char kEmitterIdentity[] = \"${identity}\";\n")
