// The parts of the module `pixlane._native`, whose interface python/pixlane/_native.pyi states.
#pragma once

#include <nanobind/nanobind.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/pair.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/string_view.h>
#include <nanobind/stl/vector.h>

#include <atomic>
#include <memory>
#include <mutex>
#include <utility>

#include "python/native/gil.hpp"
#include "python/native/images.hpp"

namespace pixlane::python {

/// An engine that counts its notices, which may arise on threads that Python does not know.
class CountingEngine {
 public:
  CountingEngine(std::string_view backend, int device, int threads);

  [[nodiscard]] const Engine& get() const { return engine_; }
  /// Those that arose since the last call.
  std::vector<std::string> take_notices();

 private:
  std::shared_ptr<std::atomic<std::size_t>> unread_ = std::make_shared<std::atomic<std::size_t>>(0);
  Engine engine_;
};

using NamedSpecs = std::vector<std::pair<std::string, ImageSpec>>;
std::vector<NamedSpec> specs_of(const NamedSpecs& further);

/// Pairs of a name and a value, which Python has made plain: see `_values.plain`.
std::vector<Argument> arguments_of(const nb::list& pairs);
Value value_of(nb::handle value);

/// File names need not be UTF-8, and messages quote them.
nb::str text_of(std::string_view message);

inline std::string string_of(const nb::bytes& text) { return {text.c_str(), text.size()}; }
inline nb::bytes bytes_of(const std::string& text) { return nb::bytes(text.data(), text.size()); }

/// Messages for Python's warnings, from any threads.
class Notices {
 public:
  [[nodiscard]] auto listener() {
    return [this](const std::string& message) {
      const std::lock_guard lock(mutex_);
      messages_.push_back(message);
    };
  }
  /// Those that arose since the last call.
  nb::list take() {
    nb::list texts;
    for (const std::string& message : std::exchange(messages_, {})) texts.append(text_of(message));
    return texts;
  }

 private:
  std::mutex mutex_;
  std::vector<std::string> messages_;
};

void bind_engine(nb::module_& module);
void bind_stacks(nb::module_& module);
void bind_calls(nb::module_& module);
void bind_encoded(nb::module_& module);
void bind_files(nb::module_& module);
void bind_metadata(nb::module_& module);
void bind_conversion(nb::module_& module);

}  // namespace pixlane::python
