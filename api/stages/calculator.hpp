// Float arithmetic on the planes of one size, in which nothing is computed twice.
#pragma once

#include <map>
#include <tuple>
#include <vector>

#include "api/language/lowering.hpp"

namespace pixlane::core {

class Calculator {
 public:
  /// Its planes have the size of `like`.
  Calculator(StageBuilder& builder, PlaneId like) : builder_(builder), like_(like) {}

  /// A number that is the same in every program of the pipeline.
  PlaneId number(float value);
  /// One that is not. It shares nothing with an equal one, so that the program's class does not depend on it.
  PlaneId varying(double value) { return builder_.constant(value, SampleType::f32, like_); }
  /// The samples of a plane of that size, or of one pixel.
  PlaneId samples(PlaneId plane);

  /// The operation has no parameters. On constants it is computed at once.
  PlaneId operator()(const PointOperation& operation, const std::vector<PlaneId>& inputs);

  /// A plane that any stage can read.
  PlaneId result(PlaneId plane, SampleType type);

 private:
  StageBuilder& builder_;
  PlaneId like_;
  std::map<ops::u32, PlaneId> numbers_;
  std::map<PlaneId, PlaneId> floats_;
  std::map<std::pair<std::size_t, std::vector<PlaneId>>, PlaneId> made_;
  std::map<PlaneId, PlaneId> results_;
};

}  // namespace pixlane::core
