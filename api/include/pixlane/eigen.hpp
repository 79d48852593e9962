// Optional: Eigen's matrices and arrays as views. It needs Eigen's headers, and pixlane.hpp leaves it out.
#pragma once

#include <Eigen/Core>
#include <type_traits>

#include "pixlane/strided.hpp"

namespace PIXLANE_PUBLIC pixlane {

/// A gray view of a matrix, array, map or block in either storage order, in which `matrix(y, x)` is pixel (x, y).
/// Row-major storage is faster. An expression that holds no memory does not compile: evaluate it first.
template <class Matrix, class Plain = std::remove_cvref_t<Matrix>>
  requires std::is_base_of_v<Eigen::DenseBase<Plain>, Plain> && ((Plain::Flags & Eigen::DirectAccessBit) != 0)
ImageView view_of(Matrix&& matrix) {
  static_assert(std::is_lvalue_reference_v<Matrix> || !std::is_base_of_v<Eigen::PlainObjectBase<Plain>, Plain>,
                "the view would outlive this temporary matrix");
  return view_of_samples(matrix.data(), {matrix.rows(), matrix.rowStride()}, {matrix.cols(), matrix.colStride()});
}

}  // namespace PIXLANE_PUBLIC pixlane
