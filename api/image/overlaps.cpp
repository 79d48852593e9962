// Making sure that no output of a call shares memory with anything else in it.
#include "api/image/overlaps.hpp"

#include <algorithm>
#include <cstdlib>

#include "api/image/views.hpp"
#include "pixlane/error.hpp"

namespace pixlane {
namespace core {

namespace {

void refuse_shared_channels(const Images& outputs) {
  for (std::size_t i = 0; i < (outputs.is_stack() ? std::min<std::size_t>(outputs.size(), 1) : outputs.size()); ++i) {
    const ImageView output = outputs[i];
    for (const Plane& plane : output.planes()) {
      if (std::ranges::count(output.planes(), plane.data, &Plane::data) > 1)
        throw ImageError("two channels of the output are the same memory");
    }
  }
}

}  // namespace

OverlapCheck::Extent OverlapCheck::extent_of(const Images& images, std::size_t index) {
  const ImageView view = images[index];
  Extent extent{UINTPTR_MAX, 0, &images, index};
  for (int i = 0; i < view.format().planes(); ++i) {
    const Plane& plane = view.planes()[i];
    const ImageSpec own = view.spec().plane(i);
    const std::ptrdiff_t across = plane.pixel_stride * (own.width - 1);
    const std::ptrdiff_t down = plane.row_stride * (own.height - 1);
    const auto first = reinterpret_cast<std::uintptr_t>(plane.data);
    const std::uintptr_t before = -std::min<std::ptrdiff_t>(across, 0) - std::min<std::ptrdiff_t>(down, 0);
    const std::uintptr_t after = std::max<std::ptrdiff_t>(across, 0) + std::max<std::ptrdiff_t>(down, 0);
    extent.begin = std::min(extent.begin, first - std::min(first, before));
    extent.end = std::max(extent.end, first + after + own.format.plane_pixel_bytes());
  }
  return extent;
}

// A stack is one run, and so are the images of a list while each starts where the last one ends.
void OverlapCheck::add_runs(const Images& images, bool may_overlap, std::vector<Extent>& extents) {
  if (images.size() == 0) return;
  extents.push_back(extent_of(images, 0));
  const Extent first = extents.back();
  if (images.is_stack() &&
      (may_overlap || static_cast<std::uintptr_t>(std::abs(images.step())) >= first.end - first.begin)) {
    const Extent last = extent_of(images, images.size() - 1);
    extents.back().begin = std::min(first.begin, last.begin);
    extents.back().end = std::max(first.end, last.end);
    return;
  }
  for (std::size_t i = 1; i < images.size(); ++i) {
    const Extent next = extent_of(images, i);
    if (next.begin == extents.back().end) {
      extents.back().end = next.end;
    } else {
      extents.push_back(next);
    }
  }
}

void OverlapCheck::add_singly(std::span<const Images> all, std::vector<Extent>& extents) {
  extents.clear();
  for (const Images& images : all) {
    for (std::size_t i = 0; i < images.size(); ++i) extents.push_back(extent_of(images, i));
  }
}

// Only extents that interleave are put to `meet`, which keeps a large batch from comparing every pair.
template <class Meet>
const char* OverlapCheck::find_overlap(const Meet& meet) {
  std::ranges::sort(inputs_, {}, &Extent::begin);
  std::ranges::sort(outputs_, {}, &Extent::begin);
  const auto meets_one_that_starts_in_it = [&](const Extent& extent, const std::vector<Extent>& others) {
    auto other = std::ranges::lower_bound(others, extent.begin, {}, &Extent::begin);
    for (; other != others.end() && other->begin < extent.end; ++other) {
      if (&*other != &extent && meet(extent, *other)) return true;
    }
    return false;
  };
  const auto any_meets = [&](const std::vector<Extent>& extents, const std::vector<Extent>& others) {
    return std::ranges::any_of(extents, [&](const Extent& each) { return meets_one_that_starts_in_it(each, others); });
  };
  if (any_meets(inputs_, outputs_) || any_meets(outputs_, inputs_))
    return "the output overlaps an input; stages do not run in place, so give it memory of its own";
  return any_meets(outputs_, outputs_) ? "two outputs overlap" : nullptr;
}

void OverlapCheck::run(std::span<const Images> inputs, std::span<const Images> outputs) {
  inputs_.clear();
  outputs_.clear();
  for (const Images& images : inputs) add_runs(images, true, inputs_);
  for (const Images& images : outputs) add_runs(images, false, outputs_);
  if (find_overlap([](const Extent& /*a*/, const Extent& /*b*/) { return true; }) != nullptr) {
    add_singly(inputs, inputs_);
    add_singly(outputs, outputs_);
    const auto meet = [](const Extent& a, const Extent& b) {
      return overlap((*a.images)[a.index], (*b.images)[b.index]);
    };
    if (const char* problem = find_overlap(meet)) throw ImageError(problem);
  }
  std::ranges::for_each(outputs, refuse_shared_channels);
}

}  // namespace core

void refuse_overlaps(std::span<const ImageView> inputs, std::span<const ImageView> outputs) {
  const auto is_null = [](const ImageView& view) { return view.empty(); };
  if (std::ranges::any_of(inputs, is_null) || std::ranges::any_of(outputs, is_null)) throw ImageError("a view is null");
  core::OverlapCheck().run(std::array{Images(inputs)}, std::array{Images(outputs)});
}

}  // namespace pixlane
