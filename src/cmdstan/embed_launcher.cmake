# Writes the bytes of the file INPUT as a string literal in the C++ file OUTPUT.
file(READ ${INPUT} digits HEX)
file(SIZE ${INPUT} size)
string(REGEX REPLACE "(..)" "\\\\x\\1" bytes "${digits}")
file(WRITE ${OUTPUT} "#include \"cmdstan/launcher.hpp\"\n"
                     "std::string_view stanchion::cmdstan::launcher_image() { return {\"${bytes}\", ${size}}; }\n")
