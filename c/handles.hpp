// What the handles of the C API hold.
#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <string>
#include <vector>

#include "c/boundary.hpp"
#include "pixlane/engine.hpp"

namespace pixlane::c {

/// Many languages pass every handle as the same type of pointer, so each starts with its kind.
enum class Kind : std::uint64_t { engine = 0x7069786C616E6500, pipeline, plan, images, table, source };

template <Kind Its>
struct Handle {
  static constexpr Kind expected = Its;
  Kind kind = Its;
};

template <class T>
T& opened(T* handle, std::string_view what) {
  if (required(handle, what)->kind != T::expected) throw Error(fmt::format("`{}` is a handle of another kind", what));
  return *handle;
}

template <class T>
void destroy(T* handle) {
  if (handle != nullptr && handle->kind == T::expected) delete handle;
}

/// Names, and an array of them as C takes it.
struct Names {
  explicit Names(std::vector<std::string> names) : all(std::move(names)) {
    for (const std::string& name : all) pointers.push_back(name.c_str());
  }
  Names(const Names&) = delete;
  Names& operator=(const Names&) = delete;

  std::vector<std::string> all;
  std::vector<const char*> pointers;
};

}  // namespace pixlane::c

// NOLINTBEGIN(readability-identifier-naming)
struct pixlane_engine : pixlane::c::Handle<pixlane::c::Kind::engine> {
  pixlane::Engine engine;
};

struct pixlane_pipeline : pixlane::c::Handle<pixlane::c::Kind::pipeline> {
  pixlane::Pipeline pipeline;
  std::string text;
  pixlane::c::Names inputs, variables, results;
};

struct pixlane_plan : pixlane::c::Handle<pixlane::c::Kind::plan> {
  pixlane::Plan plan;
  pixlane::Engine engine;
  pixlane::Pipeline pipeline;
  std::vector<std::string> results;
};

struct pixlane_images : pixlane::c::Handle<pixlane::c::Kind::images> {
  pixlane::Tables by_name;
};

struct pixlane_source : pixlane::c::Handle<pixlane::c::Kind::source> {
  std::unique_ptr<pixlane::ImageSource> source;
};
// NOLINTEND(readability-identifier-naming)
