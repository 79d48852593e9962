// Fuzzes the parser of pipeline text. What parses must print as text that parses to the same pipeline.
#include <string>

#include "pixlane/pipeline.hpp"
#include "tests/fuzz/target.hpp"

void pixlane::fuzz::try_input(std::string_view bytes) {
  const std::string printed = Pipeline::parse(bytes).text();
  try {
    expect(Pipeline::parse(printed).text() == printed);
  } catch (const Error&) {
    expect(false);
  }
}
