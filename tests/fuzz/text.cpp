// Fuzzes the parser of pipeline text. What parses must print as text that parses to the same pipeline.
#include <string>

#include "pixlane/stages.hpp"
#include "tests/fuzz/target.hpp"

// What starts with '=' goes on as a formula's string.
void pixlane::fuzz::try_input(std::string_view bytes) {
  const std::string printed = (bytes.starts_with('=') ? formula(bytes.substr(1)) : Pipeline::parse(bytes)).text();
  try {
    expect(Pipeline::parse(printed).text() == printed);
  } catch (const Error&) {
    expect(false);
  }
}
