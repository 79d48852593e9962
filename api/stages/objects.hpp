// What the stages for objects share: masks, labels and connectivity.
#pragma once

#include <string_view>

#include "api/stages/common.hpp"

namespace pixlane::core {

/// The stage's own input if `parameter` is empty, and else that argument, which must be of the input's size.
struct Operand {
  Operand(const Arguments& call, const Planes& input, StageBuilder& its_builder, std::string_view name = {});

  /// These three refuse an image of several channels.
  [[nodiscard]] PlaneId samples() const;
  [[nodiscard]] PlaneId mask() const;
  /// A run fails if one of them is negative.
  [[nodiscard]] PlaneId labels(ops::LabelCheck::Reader reader) const;

  /// For a stage that takes labels, where this is something else.
  void refuse_integers() const;
  /// Throws `PipelineError`, which advises these stages.
  [[noreturn]] void fail(const std::string& problem, const std::string& stages) const;

  const Arguments& arguments;
  StageBuilder& builder;
  std::string_view parameter;
  const Planes& image;

 private:
  [[nodiscard]] PlaneId only_plane(std::string_view what) const;
};

/// Adds a node that reads all of some planes of `input`'s size. It refuses an image past the limit on their pixels.
Planes from_whole_image(const Arguments& arguments, const Operation& operation, std::vector<PlaneId> planes,
                        const ImageSpec& result, StageBuilder& builder);

inline ImageSpec sized_like(const Planes& image, Format format) {
  return {image.spec.width, image.spec.height, format};
}

ParameterInfo connectivity_parameter(int usual);
void check_connectivity(const Arguments& arguments);
inline bool is_diagonal(const Arguments& arguments) { return arguments.integer("connectivity") == 8; }

}  // namespace pixlane::core
