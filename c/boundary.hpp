// What every function of the C API does: checking pointers, copying structs by their size, and stopping exceptions.
#pragma once

#include <cxxabi.h>
#include <fmt/core.h>

#include <algorithm>
#include <cstring>
#include <set>
#include <stdexcept>
#include <string>
#include <string_view>

#include "pixlane/error.hpp"
#include "pixlane/pixlane.h"
#include "support/forks.hpp"
#include "support/last_message.hpp"

namespace pixlane::c {

inline pixlane_status failed(pixlane_status status, const char* message) {
  core::set_last_message(message);
  return status;
}

/// For a handler.
inline pixlane_status status_of_exception() {
  constexpr const char* no_memory = "there is not enough memory";
  try {
    throw;
  } catch (const PipelineError& error) {
    return failed(PIXLANE_ERROR_PIPELINE, error.what());
  } catch (const ImageError& error) {
    return failed(PIXLANE_ERROR_IMAGE, error.what());
  } catch (const BackendError& error) {
    return failed(PIXLANE_ERROR_BACKEND, error.what());
  } catch (const FileError& error) {
    return failed(PIXLANE_ERROR_FILE, error.what());
  } catch (const Error& error) {
    return failed(PIXLANE_ERROR_ARGUMENT, error.what());
  } catch (const std::bad_alloc&) {
    return failed(PIXLANE_ERROR_MEMORY, no_memory);
  } catch (const std::length_error&) {
    return failed(PIXLANE_ERROR_MEMORY, no_memory);
  } catch (const std::exception& error) {
    return failed(PIXLANE_ERROR_OTHER, error.what());
  } catch (const abi::__forced_unwind&) {
    throw;  // A thread that is cancelled must go on unwinding.
  } catch (...) {
    return failed(PIXLANE_ERROR_OTHER, "a callback threw an exception");
  }
}

/// `call` writes its outputs last, when nothing can fail any more.
template <class Call>
pixlane_status guarded(const Call& call) {
  try {
    call();
  } catch (...) {
    return status_of_exception();
  }
  core::set_last_message(nullptr);
  return PIXLANE_OK;
}

template <class T>
T* required(T* pointer, std::string_view what) {
  if (pointer == nullptr) throw Error(fmt::format("`{}` is null", what));
  return pointer;
}

inline std::string_view or_empty(const char* text) { return text != nullptr ? text : ""; }

/// A copy that lasts as long as the process, for text of which there is little.
inline const char* interned(std::string_view text) {
  const auto lock = core::fork_safe_lock();
  static auto& all = *new std::set<std::string, std::less<>>;
  return all.emplace(text).first->c_str();
}

/// The size of a struct in the first release that had it. One that grows gets a specialisation with that number.
template <class T>
constexpr std::size_t first_size = sizeof(T);

template <class T>
std::size_t size_of_struct(const T* given, std::string_view what) {
  constexpr std::size_t largest = 1024;  // More than this was never set.
  const std::size_t size = required(given, what)->size;
  if (size < first_size<T> || size > largest || size % alignof(T) != 0)
    throw Error(fmt::format("the size in `{}` is {}; set it to that of the struct, {}", what, size, sizeof(T)));
  return size;
}

/// The caller may have been built against another release. Members that it lacks are zero, and so must those be that
/// this one lacks.
template <class T>
T read_struct(const T* given, std::string_view what) {
  const std::size_t size = size_of_struct(given, what);
  const auto* bytes = reinterpret_cast<const unsigned char*>(given);
  if (size > sizeof(T) && std::any_of(bytes + sizeof(T), bytes + size, [](unsigned char byte) { return byte != 0; }))
    throw Error(fmt::format("`{}` sets a member of a later release than this one, {}", what, pixlane_version()));
  T own{};
  std::memcpy(&own, given, std::min(size, sizeof(T)));
  return own;
}

template <class T>
T read_options(const T* given) {
  return given != nullptr ? read_struct(given, "options") : T{};
}

/// The structs of an array are as far apart as the first one's size.
template <class T>
T* struct_at(T* array, std::size_t index, std::string_view what) {
  const std::size_t size = size_of_struct(array, what);
  auto* found = reinterpret_cast<T*>(reinterpret_cast<std::uintptr_t>(array) + index * size);
  if (found->size != size)
    throw Error(fmt::format("the size in `{}[{}]` is {}, and in the first {}", what, index, found->size, size));
  return found;
}

template <class T>
T read_struct_at(const T* array, std::size_t index, std::string_view what) {
  return read_struct(struct_at(array, index, what), what);
}

/// Writes nothing unless `to` has a size.
template <class T>
void write_struct(T* to, T value, std::string_view what) {
  value.size = size_of_struct(to, what);
  std::memset(to, 0, value.size);
  std::memcpy(to, &value, std::min(value.size, sizeof(T)));
}

}  // namespace pixlane::c
