// The arguments of one run through the C API, as the engine takes them.
#pragma once

#include <string_view>
#include <vector>

#include "pixlane/engine.hpp"
#include "pixlane/pixlane.h"

namespace pixlane::c {

/// The images of all the views with one name. A lone stack stays one.
class NamedViews {
 public:
  NamedViews(std::string_view name, const Images& first) : name_(name), first_(first) {}

  void add(const Images& more);
  [[nodiscard]] std::string_view name() const { return name_; }
  [[nodiscard]] Images images() const { return list_.empty() ? first_ : Images(list_); }

 private:
  std::string_view name_;
  Images first_;
  std::vector<ImageView> list_;
};

/// It points into the caller's arguments.
class Call {
 public:
  Call(const pixlane_view* inputs, std::size_t input_count, const pixlane_view* outputs, std::size_t output_count,
       const pixlane_run_options* options);
  Call(const Call&) = delete;
  Call& operator=(const Call&) = delete;

  /// The main inputs are either `images` or `sources`.
  [[nodiscard]] const Images& images() const { return images_; }
  [[nodiscard]] const std::vector<const ImageSource*>& sources() const { return sources_; }
  [[nodiscard]] const std::vector<NamedViews>& outputs() const { return outputs_; }
  [[nodiscard]] const RunOptions& options() const { return options_; }
  /// Whether results must wait in other memory until the run has succeeded.
  [[nodiscard]] bool holds_back_outputs() const { return !sources_.empty() && given_.direct_outputs == 0; }

  /// After the run.
  void report_timings() const;

 private:
  pixlane_run_options given_;
  std::vector<NamedViews> inputs_;
  std::vector<NamedViews> outputs_;
  Images images_;
  std::vector<const ImageSource*> sources_;
  Timings timings_;
  RunOptions options_;
};

/// Adds the values of variables to `values` and `each`.
void read_values(const pixlane_run_options& given, RunOptions& options);

}  // namespace pixlane::c
