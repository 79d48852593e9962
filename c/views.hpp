// From `pixlane_view` to the library's views, and back.
#pragma once

#include <array>
#include <span>

#include "c/boundary.hpp"
#include "pixlane/batch.hpp"

namespace pixlane::c {

/// `Format::parse` refuses the samples of tables, `64` and `64f`, which no input can have.
inline Format parse_format(std::string name) {
  const std::size_t bits = name.rfind("64");
  const std::string_view after = bits != std::string::npos ? std::string_view(name).substr(bits + 2) : "none";
  if (!after.empty() && after != "f") return Format::parse(name);
  const SampleType type = after.empty() ? SampleType::u64 : SampleType::f64;
  Format format = Format::parse(name.replace(bits, std::string::npos, "16"));
  format.type = type;
  return format;
}

/// Parsing takes longer than a small run, and a caller uses few formats.
inline Format format_named(const char* name) {
  struct Known {
    std::array<char, 32> name;
    Format format;
  };
  thread_local std::array<Known, 8> recent{};
  thread_local std::size_t next = 0;
  const std::size_t length = std::strlen(required(name, "format"));
  for (const Known& known : recent) {
    if (length > 0 && std::strcmp(known.name.data(), name) == 0) return known.format;
  }
  Known known{.name = {}, .format = parse_format(name)};
  if (length < known.name.size()) {
    std::copy_n(name, length, known.name.begin());
    recent[next++ % recent.size()] = known;
  }
  return known.format;
}

inline ImageSpec spec_of(const pixlane_view& view) {
  const ImageSpec spec{view.width, view.height, format_named(view.format)};
  spec.check();
  return spec;
}

inline Location location_of(const pixlane_view& view) {
  if (view.memory > PIXLANE_DEVICE)
    throw Error(fmt::format("a view's memory is {}, which is no `pixlane_memory`", static_cast<int>(view.memory)));
  return {static_cast<Memory>(view.memory), view.device};
}

inline ImageView first_image_of(const pixlane_view& view) {
  if (view.source != nullptr) throw ImageError("a source can only be a main input of `pixlane_run`");
  const ImageSpec spec = spec_of(view);
  if (view.planes[0].data == nullptr) return {view.data, spec, {view.row_stride, location_of(view)}};
  if (view.data != nullptr) throw ImageError("a view has both `data` and `planes`");
  std::array<Plane, max_channels> planes;
  std::ranges::transform(view.planes, planes.begin(), [](const pixlane_plane& plane) {
    return Plane{plane.data, plane.row_stride, plane.pixel_stride};
  });
  return {spec, std::span(planes).first(spec.format.planes()), location_of(view)};
}

inline Images images_of(const pixlane_view& view) {
  const ImageView first = first_image_of(view);
  if (view.count <= 1) return first;
  if (view.step != 0) return Images::stack(first, view.count, view.step);
  if (view.data == nullptr || (view.row_stride != 0 && first.format().planes() > 1) || view.row_stride < 0)
    throw ImageError("a stack with `planes`, padded planes or rows that run upward needs a `step`");
  if (view.row_stride == 0) return Images::stack(first, view.count);
  return Images::stack(first, view.count, view.row_stride * view.height);
}

inline ImageView one_image(const pixlane_view* given, std::string_view what) {
  const pixlane_view view = read_struct(given, what);
  if (view.count > 1) throw ImageError(fmt::format("`{}` is a stack of {}, and must be one image", what, view.count));
  return first_image_of(view);
}

/// It has no pixels yet.
inline pixlane_view described(const ImageSpec& spec, Location location = {}) {
  pixlane_view view{};
  view.width = spec.width;
  view.height = spec.height;
  view.format = interned(spec.format.name());
  view.memory = static_cast<pixlane_memory>(location.memory);
  view.device = location.device;
  return view;
}

}  // namespace pixlane::c
