// Turns runs of point operations on one u8 plane into tables.
#include "api/program/tabulate.hpp"

#include <algorithm>
#include <map>

#include "api/program/builder.hpp"
#include "api/program/point_values.hpp"
#include "support/float_mode.hpp"

namespace pixlane::core {
namespace {

constexpr int levels = 256;

// A plane that depends on nothing but the same pixel of one u8 plane.
struct Function {
  PlaneId argument = no_plane;
  int operations = 0;
  std::vector<float> values;
};

Function function_of(const Program& program, const std::map<PlaneId, Function>& known, PlaneId plane) {
  const PlaneInfo& info = program.planes[plane];
  if (info.constant) return {no_plane, 0, std::vector<float>(levels, *info.constant)};
  if (const auto found = known.find(plane); found != known.end()) return found->second;
  Function identity{plane, 0, {}};
  for (int value = 0; value < levels && info.type == SampleType::u8; ++value)
    identity.values.push_back(static_cast<float>(value));
  return identity;
}

}  // namespace

void tabulate(Program& program, std::size_t first) {
  const DefaultFloatMode mode;
  std::map<PlaneId, Function> known;
  for (Node& node : std::span(program.nodes).subspan(first)) {
    if (node.point() == nullptr || node.outputs.size() != 1) continue;
    Function result{no_plane, 1, std::vector<float>(levels)};
    std::vector<Function> inputs;
    std::array<const float*, max_arity> in{};
    bool one_argument = true;
    for (const PlaneId plane : node.inputs) {
      const Function& input = inputs.emplace_back(function_of(program, known, plane));
      in.at(inputs.size() - 1) = input.values.data();
      if (result.argument == no_plane) result.argument = input.argument;
      one_argument =
          one_argument && !input.values.empty() && (input.argument == result.argument || input.argument == no_plane);
      result.operations = std::max(result.operations, input.operations + 1);
    }
    if (!one_argument || result.argument == no_plane) continue;
    const SampleType type = program.planes[node.outputs[0]].type;
    compute_values(node.point()->operation, type, in, {result.values.data()}, levels);
    if (type == SampleType::u8 && (result.operations > 1 || node.point_as<ops::Divide>() != nullptr)) {
      node.operation = Builder::table(std::vector<double>(result.values.begin(), result.values.end()), type);
      node.inputs = {result.argument};
    }
    known[node.outputs[0]] = std::move(result);
  }
}

}  // namespace pixlane::core
