// Making sure that no output of a call shares memory with anything else in it.
#include "api/image/overlaps.hpp"

#include <algorithm>

#include "api/image/views.hpp"
#include "pixlane/error.hpp"

namespace pixlane {
namespace core {

void OverlapCheck::clear() {
  inputs_.clear();
  outputs_.clear();
}

OverlapCheck::Extent OverlapCheck::extent_of(const ImageView& view) {
  Extent extent{UINTPTR_MAX, 0, &view};
  for (const Plane& plane : view.planes()) {
    const std::ptrdiff_t across = plane.pixel_stride * (view.width() - 1);
    const std::ptrdiff_t down = plane.row_stride * (view.height() - 1);
    const auto first = reinterpret_cast<std::uintptr_t>(plane.data);
    const std::uintptr_t before = -std::min<std::ptrdiff_t>(across, 0) - std::min<std::ptrdiff_t>(down, 0);
    const std::uintptr_t after = std::max<std::ptrdiff_t>(across, 0) + std::max<std::ptrdiff_t>(down, 0);
    constexpr std::uintptr_t widest_pixel = max_channels * sizeof(double);
    extent.begin = std::min(extent.begin, first - std::min(first, before));
    extent.end = std::max(extent.end, first + after + widest_pixel);
  }
  return extent;
}

// Only views whose addresses interleave need the exact test, which keeps a large batch from comparing every pair.
void OverlapCheck::run() {
  std::ranges::sort(inputs_, {}, &Extent::begin);
  std::ranges::sort(outputs_, {}, &Extent::begin);
  const auto meets_one_that_starts_in_it = [](const Extent& extent, const std::vector<Extent>& others) {
    auto other = std::ranges::lower_bound(others, extent.begin, {}, &Extent::begin);
    for (; other != others.end() && other->begin < extent.end; ++other) {
      if (&*other != &extent && overlap(*extent.view, *other->view)) return true;
    }
    return false;
  };
  const auto any_meets = [&](const std::vector<Extent>& extents, const std::vector<Extent>& others) {
    return std::ranges::any_of(extents, [&](const Extent& each) { return meets_one_that_starts_in_it(each, others); });
  };
  if (any_meets(inputs_, outputs_) || any_meets(outputs_, inputs_))
    throw ImageError("the output overlaps an input; stages do not run in place, so give it memory of its own");
  if (any_meets(outputs_, outputs_)) throw ImageError("two outputs overlap");
  for (const Extent& output : outputs_) {
    const std::span<const Plane> planes = output.view->planes();
    for (const Plane& plane : planes) {
      if (std::ranges::count(planes, plane.data, &Plane::data) > 1)
        throw ImageError("two channels of the output are the same memory");
    }
  }
}

}  // namespace core

void refuse_overlaps(std::span<const ImageView> inputs, std::span<const ImageView> outputs) {
  const auto is_null = [](const ImageView& view) { return view.empty(); };
  if (std::ranges::any_of(inputs, is_null) || std::ranges::any_of(outputs, is_null)) throw ImageError("a view is null");
  core::OverlapCheck check;
  for (const ImageView& input : inputs) check.add_input(input);
  for (const ImageView& output : outputs) check.add_output(output);
  check.run();
}

}  // namespace pixlane
