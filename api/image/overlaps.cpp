// Making sure that no output of a call shares memory with anything else in it.
#include "api/image/overlaps.hpp"

#include <algorithm>
#include <cstdlib>

#include "pixlane/error.hpp"

namespace pixlane {
namespace core {

namespace {

// A plane's memory as `count` runs of `length` bytes, `step` apart.
struct Runs {
  std::intptr_t first;
  std::intptr_t length;
  std::intptr_t step;
  std::intptr_t count;

  [[nodiscard]] std::intptr_t end() const { return first + step * (count - 1) + length; }

  [[nodiscard]] bool touches(std::intptr_t begin, std::intptr_t stop) const {
    if (stop <= first || begin >= end()) return false;
    const std::intptr_t last_started = std::min((stop - 1 - first) / step, count - 1);
    return first + last_started * step + length > begin;
  }
};

Runs runs_of(const Plane& plane, const ImageSpec& spec) {
  const std::intptr_t across = plane.pixel_stride * (spec.width - 1);
  const std::intptr_t down = plane.row_stride * (spec.height - 1);
  const std::intptr_t first = reinterpret_cast<std::intptr_t>(plane.data) + std::min<std::intptr_t>(across, 0) +
                              std::min<std::intptr_t>(down, 0);
  const std::intptr_t pixel = spec.format.plane_pixel_bytes();
  if (spec.height == 1) return {first, std::abs(across) + pixel, 1, 1};
  if (std::abs(plane.row_stride) >= std::abs(across) + pixel) {
    return {first, std::abs(across) + pixel, std::abs(plane.row_stride), spec.height};
  }
  return {first, std::abs(down) + pixel, std::abs(plane.pixel_stride), spec.width};
}

bool overlap(const Runs& a, const Runs& b) {
  if (a.end() <= b.first || b.end() <= a.first) return false;
  for (std::intptr_t i = 0; i < a.count; ++i) {
    if (b.touches(a.first + i * a.step, a.first + i * a.step + a.length)) return true;
  }
  return false;
}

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

bool overlap(const ImageView& a, const ImageView& b) {
  for (int i = 0; i < a.format().planes(); ++i) {
    const Runs own = runs_of(a.planes()[i], a.spec().plane(i));
    for (int j = 0; j < b.format().planes(); ++j) {
      if (overlap(own, runs_of(b.planes()[j], b.spec().plane(j)))) return true;
    }
  }
  return false;
}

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
