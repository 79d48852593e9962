// Compares a backend with the reference, on images laid out in every way that a view allows.
#pragma once

#include <deque>
#include <span>
#include <string>

#include "tests/helpers/backends.hpp"
#include "tests/helpers/samples.hpp"

namespace pixlane::test {

struct Arrangement {
  Memory memory = Memory::pageable;
  int offset = 0;   ///< Bytes before the first row.
  int padding = 0;  ///< Bytes after each row.
  int gap = 0;      ///< Bytes after each pixel.
  int tail = 0;     ///< Bytes after the last row.
  bool upside_down = false;
  bool mirrored = false;
  bool by_columns = false;

  static Arrangement draw(Random& random, SampleType type, bool with_gpu, bool adjacent_pixels = false);
  [[nodiscard]] std::string text() const;
};

/// An image with guard bytes before, after and between its pixels.
class Arranged {
 public:
  Arranged(const ImageSpec& spec, const Arrangement& arrangement);
  Arranged(const ImageView& content, const Arrangement& arrangement);

  [[nodiscard]] ImageView view() const { return view_of(memory_); }
  /// Whether it holds these pixels, and every guard byte is as it was.
  [[nodiscard]] testing::AssertionResult holds(const ImageView& expected) const;

 private:
  struct Steps {
    std::ptrdiff_t pixel, line, plane;
  };

  [[nodiscard]] Steps steps(int index) const;
  [[nodiscard]] Image guards() const;
  [[nodiscard]] ImageView view_of(const Image& memory) const;

  ImageSpec spec_;
  Arrangement arrangement_;
  Image memory_;
};

/// Runs the pipeline on random images of `spec`, in each setting, whole, on a region, and from parts of the inputs.
/// A variant may refuse; the count of settings that ran is added to `ran`.
testing::AssertionResult matches_reference(const Pipeline& pipeline, const ImageSpec& spec,
                                           std::span<const Setting> settings, Random& random,
                                           const std::vector<NamedSpec>& with = {}, int* ran = nullptr);
/// The same on these images: the main one, and then those of `with`.
testing::AssertionResult matches_reference_on(const Pipeline& pipeline, const std::deque<Image>& inputs,
                                              std::span<const Setting> settings, Random& random,
                                              const std::vector<NamedSpec>& with = {}, int* ran = nullptr);

bool accepts(const Pipeline& pipeline, const ImageSpec& spec, const std::vector<NamedSpec>& with = {});

/// Whether `PIXLANE_TEST_SMALL=1` asks for small cases only, as slow tools such as compute-sanitizer need.
bool small_cases_only();

}  // namespace pixlane::test
