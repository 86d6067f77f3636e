# Writes the Stan files FILES, named from ROOT, as string literals in the C++ file OUTPUT.
set(entries "")
foreach(file ${FILES})
  file(READ ${file} text)
  file(RELATIVE_PATH path ${ROOT} ${file})
  string(APPEND entries "{\"${path}\", R\"embedded(${text})embedded\"},\n")
endforeach()
file(WRITE ${OUTPUT} "#include \"stan/embedded_library.hpp\"\n"
                     "const stanchion::stan::EmbeddedFile stanchion::stan::embedded_library[] = {\n${entries}{}};\n")
