// Optional: mdspans as views. It serves `std::mdspan`, `cuda::std::mdspan` and Kokkos's, and includes none of them.
#pragma once

#include <cstddef>
#include <type_traits>

#include "pixlane/strided.hpp"

namespace PIXLANE_PUBLIC pixlane {

template <class Span>
concept StridedMdspan = requires(const Span& span) {
  requires Span::is_always_strided() && Sample<typename Span::element_type>;
  { span.data_handle() } -> std::convertible_to<typename Span::element_type*>;
};

struct MdspanOptions {
  Location location{};
  bool channels_first = false;  ///< Whether three extents are (C, H, W) rather than (H, W, C).
};

/// A gray view of extents (H, W), in any strided layout.
template <StridedMdspan Span>
  requires(Span::rank() == 2)
ImageView view_of(const Span& span, const MdspanOptions& options = {}) {
  const auto dimension = [&](std::size_t index) {
    return Dimension{static_cast<std::ptrdiff_t>(span.extent(index)), static_cast<std::ptrdiff_t>(span.stride(index))};
  };
  return view_of_samples(span.data_handle(), dimension(0), dimension(1), {}, ColorModel::gray, options.location);
}

/// The same with an extent for the channels of `color`. The view is planar unless they are adjacent.
template <StridedMdspan Span>
  requires(Span::rank() == 3)
ImageView view_of(const Span& span, ColorModel color, const MdspanOptions& options = {}) {
  const auto dimension = [&](std::size_t place) {
    const std::size_t index = (place + (options.channels_first ? 1 : 0)) % 3;
    return Dimension{static_cast<std::ptrdiff_t>(span.extent(index)), static_cast<std::ptrdiff_t>(span.stride(index))};
  };
  return view_of_samples(span.data_handle(), dimension(0), dimension(1), dimension(2), color, options.location);
}

}  // namespace PIXLANE_PUBLIC pixlane
