// Reading and writing small files of text.
#include "support/files/text_file.hpp"

#include <fmt/core.h>

#include <array>
#include <cerrno>
#include <fstream>
#include <system_error>

#include "pixlane/error.hpp"
#include "support/files/atomic_file.hpp"
#include "support/printable.hpp"

namespace pixlane::core {

std::string read_text(const std::string& path, std::size_t most) {
  std::ifstream file(path, std::ios::binary);
  if (!file) throw Error(std::generic_category().message(errno));
  std::string text;
  for (std::array<char, 1 << 14> piece{}; file && text.size() <= most;) {
    file.read(piece.data(), piece.size());
    text.append(piece.data(), file.gcount());
  }
  if (file.bad()) throw Error(std::generic_category().message(errno));
  return text;
}

void write_text(const std::string& path, std::string_view text) {
  try {
    write_atomically(path, [&](std::FILE* file) { std::fwrite(text.data(), 1, text.size(), file); });
  } catch (const std::system_error& error) {
    throw FileError(fmt::format("cannot write '{}': {}", printable(path), error.code().message()));
  }
}

}  // namespace pixlane::core
