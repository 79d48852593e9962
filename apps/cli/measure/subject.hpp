// What `bench`, `explain` and `crossover` are asked about: a size, a format and a kind of memory.
#pragma once

#include <string_view>

#include "apps/cli/request.hpp"

namespace pixlane::cli {

/// From `--format`.
Format format_of(const Arguments& arguments);
Memory memory_named(const std::string& name);
/// `WIDTHxHEIGHT`, or one number for both if `square_allowed`; `flag` is for the message.
ImageSpec parse_size(std::string_view text, Format format, std::string_view flag, bool square_allowed = false);
/// From `--size` and `--format`, which an input file excludes.
ImageSpec generated_spec(const Arguments& arguments);
/// The input file, or else noise.
Image input_of(const Arguments& arguments);
/// The size and format that `input_of` would give, from no more than a file's header.
ImageSpec spec_of(const Arguments& arguments);
/// From `--data`.
Location location_of(const Arguments& arguments, Memory otherwise = Memory::pageable);

/// The further inputs that the pipeline reads and `--with` does not give.
std::vector<std::string> missing_inputs(const Request& request);

/// A request's further inputs, with noise of `spec` for those that are missing.
class FurtherInputs {
 public:
  FurtherInputs(const Request& request, const ImageSpec& spec);

  [[nodiscard]] const std::vector<NamedImage>& all() const { return all_; }

 private:
  std::vector<std::string> names_;
  std::vector<Image> images_;
  std::vector<NamedImage> all_;
};

}  // namespace pixlane::cli
