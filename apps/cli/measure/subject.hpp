// What `bench`, `explain` and `crossover` are asked about: an image, and where it is.
#pragma once

#include <optional>
#include <string_view>

#include "apps/cli/request.hpp"

namespace pixlane::cli {

Memory memory_named(const std::string& name);

/// An image to time: pixels, or a JPEG whose decoding counts.
struct Subject {
  ImageSpec spec{};
  Image pixels{};
  std::vector<std::byte> jpeg{};

  [[nodiscard]] std::optional<SourceInfo> source() const;
};

/// Whether `--data` says so or, without it, the input file is a JPEG.
bool counts_decoding(const Arguments& arguments);
/// The input file, or else generated content of `--size` and `--format`. With `headers`, it may have no pixels.
Subject subject_of(const Arguments& arguments, bool as_jpeg, Request::Reads reads = Request::Reads::pixels);
/// `picture`, mirrored over and over to fill the size so that its detail stays as fine; or else generated content.
Subject subject_of(const ImageSpec& spec, const Image& picture, bool as_jpeg);

/// Where a call's images are, and how many it takes.
struct Placement {
  Location input{};
  Location results{};
  std::size_t batch = 1;
};
/// From `--data`, `--results` and `--batch`.
Placement placement_of(const Arguments& arguments, Memory otherwise = Memory::pageable);
/// Such as `batches of 256 of 640x480 rgb8 from 80 KB of JPEG to device memory`.
std::string text_of(const Subject& subject, const Placement& placement);

/// The same call, as a question for the cost model.
ExplainOptions explain_options(const Request& request, const Subject& subject, const Placement& placement);

/// The further inputs that the pipeline reads and `--with` does not give.
std::vector<std::string> missing_inputs(const Request& request);

/// A request's further inputs, with noise of `spec` for those that are missing.
class FurtherInputs {
 public:
  FurtherInputs(const Request& request, const ImageSpec& spec);

  [[nodiscard]] const RunOptions& options() const { return options_; }

 private:
  std::vector<std::string> names_;
  std::vector<Image> images_;
  RunOptions options_;
};

}  // namespace pixlane::cli
