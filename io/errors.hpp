// The errors of reading and writing. Inner code gives the cause, and `naming` adds the file.
#pragma once

#include <fmt/core.h>

#include <cerrno>
#include <new>
#include <string_view>
#include <system_error>

#include "pixlane/stop.hpp"
#include "support/printable.hpp"

namespace pixlane::codecs {

/// What messages call a file that is in memory.
constexpr std::string_view name_of_bytes = "<bytes>";

[[noreturn]] inline void fail_truncated() { throw FileError("the file is truncated"); }

[[noreturn]] inline void fail_damaged(std::string_view format, std::string_view cause) {
  throw FileError(fmt::format("bad {} data: {}", format, cause));
}

[[noreturn]] inline void fail_unsupported(std::string_view what) {
  throw FileError(fmt::format("unsupported format: {}", what));
}

[[noreturn]] inline void fail_system(int code = errno) {
  throw std::system_error(code != 0 ? code : EIO, std::generic_category());
}

/// Calls `action`, and turns its failure into a `FileError` that says what could not be done to which file.
template <class Action>
auto naming(std::string_view verb, std::string_view name, const Action& action) {
  const auto failure = [&](std::string_view cause) {
    return FileError(core::printable(fmt::format("cannot {} '{}': {}", verb, name, cause)));
  };
  try {
    return action();
  } catch (const std::system_error& error) {
    throw failure(error.code().message());
  } catch (const std::bad_alloc&) {
    throw failure("out of memory");
  } catch (const Stopped&) {
    throw;
  } catch (const Error& error) {
    throw failure(error.what());
  }
}

}  // namespace pixlane::codecs
