// Optional: OpenCV's matrices as views. It needs OpenCV's core headers, and pixlane.hpp leaves it out.
#pragma once

#include <array>
#include <opencv2/core/mat.hpp>

#include "pixlane/error.hpp"
#include "pixlane/image.hpp"

namespace PIXLANE_PUBLIC pixlane {

/// A view of the matrix's memory, as gray, gray with alpha, BGR or BGRA. Like a copy of the matrix, it is writable.
/// Throws `ImageError` for one that holds no such image.
inline ImageView view_of(const cv::Mat& matrix) {
  if (matrix.empty() || matrix.dims != 2 || matrix.channels() > max_channels)
    throw ImageError("a cv::Mat is an image if it has pixels, two dimensions and at most four channels");
  constexpr std::array models{ColorModel::gray, ColorModel::gray_alpha, ColorModel::bgr, ColorModel::bgra};
  Format format{models[matrix.channels() - 1]};
  switch (matrix.depth()) {
    case CV_8U: format.type = SampleType::u8; break;
    case CV_16U: format.type = SampleType::u16; break;
    case CV_16S: format.type = SampleType::i16; break;
    case CV_16F: format.type = SampleType::f16; break;
    case CV_32S: format.type = SampleType::i32; break;
    case CV_32F: format.type = SampleType::f32; break;
    default: throw ImageError("a cv::Mat must hold CV_8U, CV_16U, CV_16S, CV_16F, CV_32S or CV_32F; use its convertTo");
  }
  return {static_cast<void*>(matrix.data),
          {matrix.cols, matrix.rows, format},
          {.row_stride = static_cast<std::ptrdiff_t>(matrix.step[0])}};
}

}  // namespace PIXLANE_PUBLIC pixlane
