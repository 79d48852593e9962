// Point operations one pixel at a time, on samples held as floats.
#include "api/program/point_values.hpp"

#include "api/program/sample_types.hpp"

namespace pixlane::core {

void compute_values(const PointOperation& operation, SampleType type, const std::array<const float*, max_arity>& inputs,
                    const std::array<float*, max_arity>& outputs, std::size_t count) {
  const auto apply = [&]<class Operation>(const Operation& held) {
    with_type_of<Operation>(type, [&]<class T>() {
      using Input = std::conditional_t<std::is_same_v<Operation, ops::Cast>, float, T>;
      std::array<Input, Operation::inputs> in{};
      std::array<T, Operation::outputs> out{};
      for (std::size_t i = 0; i < count; ++i) {
        for (std::size_t k = 0; k < in.size(); ++k) in[k] = static_cast<Input>(inputs[k][i]);
        held(in.data(), out.data());
        for (std::size_t k = 0; k < out.size(); ++k) outputs[k][i] = out[k];
      }
    });
  };
  std::visit(apply, operation);
}

}  // namespace pixlane::core
