# Writes OUTPUT, a C++ file that holds the text of FILES, which are relative to ROOT.

set(text "#include \"backends/cuda/compiler/nvrtc.hpp\"\n\n")
string(APPEND text "std::span<const pixlane::gpu::Header> pixlane::gpu::embedded_headers() {\n")
string(APPEND text "  static constexpr Header headers[] = {\n")
foreach(name IN LISTS FILES)
  file(READ ${ROOT}/${name} content)
  string(REPLACE api/include/ "" name ${name})
  string(APPEND text "{\"${name}\", R\"embedded(${content})embedded\"},\n")
endforeach()
string(APPEND text "  };\n  return headers;\n}\n")
file(WRITE ${OUTPUT} "${text}")
