// The optional headers, which see other libraries' arrays as images.
#include <gtest/gtest.h>

#include <numeric>
#include <vector>

#include "pixlane/eigen.hpp"
#include "pixlane/mdspan.hpp"
#include "pixlane/pixlane.hpp"

#if __has_include(<opencv2/core.hpp>)
#include <opencv2/core.hpp>

#include "pixlane/opencv.hpp"
#define PIXLANE_HAS_OPENCV
#endif
#if __has_include(<cuda/std/mdspan>)
#include <cuda/std/mdspan>
#define PIXLANE_HAS_MDSPAN
#endif

namespace pixlane::test {
namespace {

TEST(EigenViews, HaveRowsAndColumnsInEitherStorageOrder) {
  Eigen::MatrixXf by_columns(2, 3);
  by_columns << 1, 2, 3, 4, 5, 6;
  Eigen::Array<float, 2, 3, Eigen::RowMajor> by_rows;
  Engine().run("flip(x)", view_of(by_columns), view_of(by_rows));
  EXPECT_EQ(by_rows.matrix(), by_columns.rowwise().reverse());
  EXPECT_EQ(view_of(by_columns).address(2, 1), reinterpret_cast<std::byte*>(&by_columns(1, 2)));
}

TEST(EigenViews, OfABlockWriteOnlyThere) {
  using Matrix = Eigen::Matrix<std::int16_t, 4, 4>;
  const Matrix input = Matrix::Constant(-7);
  Matrix output = Matrix::Zero();
  Engine().run("abs", view_of(input.block(0, 0, 2, 3)), view_of(output.block(1, 1, 2, 3)));
  Engine().run("input", view_of(input.row(2)), view_of(output.row(3)));
  Matrix expected = Matrix::Zero();
  expected.block(1, 1, 2, 3).setConstant(7);
  expected.row(3).setConstant(-7);
  EXPECT_EQ(output, expected);
  EXPECT_FALSE(view_of(input).writable());
  Eigen::MatrixXf empty;
  EXPECT_THROW(std::ignore = view_of(empty), ImageError);
}

TEST(OpenCvViews, AreBgrAndKeepTheStepOfARegion) {
#ifdef PIXLANE_HAS_OPENCV
  const cv::Mat blue(6, 8, CV_8UC3, cv::Scalar(255, 0, 0));
  cv::Mat gray(6, 8, CV_8UC1, cv::Scalar(0));
  const cv::Rect part(2, 1, 3, 4);
  Engine().run("gray", view_of(blue(part)), view_of(gray(part)));
  EXPECT_EQ(gray.at<std::uint8_t>(4, 4), 29);  // Red would give 76.
  EXPECT_EQ(cv::sum(gray)[0], 29 * part.area());
  EXPECT_EQ(view_of(cv::Mat(2, 3, CV_16UC4)).spec().name(), "3x2 bgra16");
  for (const cv::Mat& refused : {cv::Mat(), cv::Mat(2, 2, CV_64FC1), cv::Mat(2, 2, CV_8UC(5))})
    EXPECT_THROW(std::ignore = view_of(refused), ImageError);
#else
  GTEST_SKIP() << "OpenCV's core module is not installed";
#endif
}

TEST(MdspanViews, FollowTheirExtentsAndLayout) {
#ifdef PIXLANE_HAS_MDSPAN
  namespace standard = cuda::std;
  std::vector<std::uint16_t> samples(24);
  std::iota(samples.begin(), samples.end(), 0);
  const standard::mdspan<const std::uint16_t, standard::extents<int, 2, 4, 3>> pixels(samples.data());
  std::vector<std::uint16_t> memory(24);
  const standard::mdspan planes(memory.data(), 3, 2, 4);
  Engine().run("layout(planar)", view_of(pixels, ColorModel::rgb),
               view_of(planes, ColorModel::rgb, {.channels_first = true}));
  for (int i = 0; i < 24; ++i) EXPECT_EQ(planes(i % 3, i / 12, i / 3 % 4), i);

  const standard::mdspan<std::uint16_t, standard::dextents<int, 2>, standard::layout_left> fortran(samples.data(), 4,
                                                                                                   6);
  EXPECT_EQ(view_of(fortran).address(5, 2), reinterpret_cast<std::byte*>(&fortran(2, 5)));
  EXPECT_FALSE(view_of(pixels, ColorModel::rgb).writable());
  EXPECT_THROW(std::ignore = view_of(pixels, ColorModel::rgba), ImageError);
#else
  GTEST_SKIP() << "this build has no mdspan, which comes with the CUDA backend's CCCL";
#endif
}

}  // namespace
}  // namespace pixlane::test
