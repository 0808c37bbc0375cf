# Run as a script: joins the files of INPUTS into one list of bytes, in OUTPUT, for C++ to include.
# A #line before each keeps a compiler's messages true to the file.

set(text "")
foreach(input IN LISTS INPUTS)
  get_filename_component(name "${input}" NAME)
  file(READ "${input}" content)
  string(APPEND text "#line 1 \"${name}\"\n${content}")
endforeach()
string(HEX "${text}" digits)
string(REGEX REPLACE "(..)" "0x\\1," bytes "${digits}")
file(WRITE "${OUTPUT}" "${bytes}0\n")
