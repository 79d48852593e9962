// Builds a program, operation by operation.
#include "api/program/builder.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cstring>
#include <utility>

#include "api/image/views.hpp"
#include "api/program/sample_types.hpp"
#include "api/program/tabulate.hpp"
#include "support/arithmetic.hpp"

namespace pixlane::core {
namespace {

// Iterations multiply stages, so the limit on a graph's depth does not bound the work of planning it.
constexpr std::size_t max_nodes = 200'000;

}  // namespace

Planes without_idle_layout(Planes image) {
  if (image.ids.size() == 1) image.spec.format.layout = Layout::interleaved;
  return image;
}

const Planes& Builder::add_input(const ImageSpec& spec) {
  spec.check();
  if (spec.format.is_table())
    throw ImageError(fmt::format("an input of {} is a table, which no stage reads", spec.name()));
  Planes input{spec, {}};
  input.ids.reserve(spec.format.channels());
  for (int channel = 0; channel < spec.format.channels(); ++channel) {
    const bool chroma = channel > 0 && spec.format.is_camera();
    input.ids.push_back(static_cast<PlaneId>(program_.planes.size()));
    program_.planes.push_back({storage_type(spec.format.type),
                               {divide_up(spec.width, chroma ? spec.format.column_unit() : 1),
                                divide_up(spec.height, chroma ? spec.format.row_unit() : 1)}});
  }
  return program_.inputs.emplace_back(without_idle_layout(std::move(input)));
}

void Builder::begin_stage(std::string_view name, std::uint64_t serves) {
  stage_ = name;
  serves_ = serves;
  stage_start_ = program_.nodes.size();
  next_pass();
}

void Builder::add_output(Planes output) {
  if (output.spec.format.color == ColorModel::yuyv)
    throw PipelineError("a result cannot be yuyv; end the pipeline with color(rgb), color(nv12) or gray");
  serves_ = std::uint64_t{1} << program_.outputs.size();
  const Rect kept = output.spec.format.is_camera() ? Rect{} : uncrop(output.ids).value_or(Rect{});
  for (PlaneId& plane : output.ids) plane = crop_first(plane);
  program_.outputs.push_back({std::move(output), kept.x, kept.y});
}

Program Builder::finish() {
  last_planes_ = program_.planes.size();
  last_nodes_ = program_.nodes.size();
  drop_unused_work(program_);
  // Positions depend on nothing, and would otherwise come between operations that can share a group.
  const auto makes_positions = [](const Node& node) { return node.gather_as<ops::Position>() != nullptr; };
  if (std::ranges::any_of(program_.nodes, makes_positions))
    std::ranges::stable_partition(program_.nodes, makes_positions);
  program_.checks_labels = std::ranges::any_of(program_.nodes, &Node::as<ops::LabelCheck>);
  return std::exchange(program_, {});
}

void Builder::restart() {
  program_ = {};
  program_.planes.reserve(last_planes_);
  program_.nodes.reserve(last_nodes_);
  views_.clear();
  makers_.clear();
  cropped_first_.clear();
  copies_.clear();
  pass_ = 0;
}

std::vector<PlaneId> Builder::add(Node node, int outputs, const PlaneInfo& like) {
  node.pass = pass_;
  node.stage = stage_;
  if (const std::optional<Rect> kept = node.point() != nullptr ? uncrop(node.inputs) : std::nullopt) {
    const PlaneInfo whole{like.type, extent_of(node.inputs[0])};
    std::vector<PlaneId> made = append(std::move(node), outputs, whole);
    for (PlaneId& plane : made) plane = crop(plane, *kept);
    return made;
  }
  for (PlaneId& plane : node.inputs) plane = crop_first(plane);
  return append(std::move(node), outputs, like);
}

std::vector<PlaneId> Builder::append(Node node, int outputs, const PlaneInfo& like) {
  if (program_.nodes.size() >= max_nodes)
    throw TooManyOperations(fmt::format("the pipeline comes to more than {} operations", max_nodes));
  node.outputs.clear();
  node.outputs.reserve(outputs);
  node.serves = serves_;
  for (int i = 0; i < outputs; ++i) {
    node.outputs.push_back(static_cast<PlaneId>(program_.planes.size()));
    program_.planes.push_back(like);
    makers_.resize(program_.planes.size());
    if (node.point() != nullptr) makers_.back() = {static_cast<int>(program_.nodes.size()), depth_of(node)};
  }
  return program_.nodes.emplace_back(std::move(node)).outputs;
}

bool Builder::has_numbered(PlaneId plane) const {
  return std::ranges::any_of(program_.nodes, [&](const Node& node) {
    return node.outputs[0] == program_.stored(plane) &&
           (node.as<ops::Sets>() != nullptr || node.as<ops::Watershed>() != nullptr);
  });
}

PlaneId Builder::constant(double value, SampleType type, PlaneId like) {
  program_.planes.push_back({type, program_.planes[like].size, as_sample(value, type)});
  return static_cast<PlaneId>(program_.planes.size()) - 1;
}

PlaneId Builder::cast(PlaneId plane, SampleType type) {
  const PlaneInfo from = program_.planes[plane];
  if (from.type == type) return plane;
  if (from.constant) return constant(*from.constant, type, plane);
  return add({Point{ops::Cast{}}, {plane}}, 1, {type, from.size})[0];
}

std::vector<PlaneId> Builder::point(const Point& operation, std::vector<PlaneId> inputs, SampleType result) {
  const bool one_type = std::ranges::all_of(inputs, [&](PlaneId plane) { return type_of(plane) == result; });
  const PlaneInfo working{one_type ? result : SampleType::f32, program_.planes[inputs[0]].size};
  for (PlaneId& plane : inputs) plane = cast(plane, working.type);
  const int count = std::visit([](const auto& op) { return op.outputs; }, operation.operation);
  std::vector<PlaneId> outputs = add({operation, std::move(inputs)}, count, working);
  for (PlaneId& plane : outputs) plane = cast(plane, result);
  return outputs;
}

PlaneId Builder::map(const PointOperation& operation, const std::vector<PlaneId>& inputs, SampleType result) {
  return point({operation}, inputs, result)[0];
}

Point Builder::table(std::span<const double> entries, SampleType type) {
  auto table = std::make_shared<std::vector<std::byte>>(entries.size() * size_of(type));
  with_sample_type(type, [&]<class T>() {
    for (std::size_t i = 0; i < entries.size(); ++i) {
      const T sample = ops::round_to<T>(static_cast<float>(entries[i]));
      std::memcpy(&(*table)[i * sizeof(T)], &sample, sizeof(T));
    }
  });
  return {ops::Lookup{table->data()}, table};
}

void Builder::tabulate_stage() { tabulate(program_, stage_start_); }

Planes Builder::stencil(const Stencil& stencil, const Planes& input, SampleType result) {
  Planes output = input;
  output.spec.format.type = result;
  output.ids = add({stencil, input.ids}, input.spec.format.channels(), {result, {input.spec.width, input.spec.height}});
  return output;
}

Planes Builder::tiles(const ops::Tile& tile, const Planes& input) {
  return reshaped(tile, input, {(input.spec.width - 1) / tile.size + 1, (input.spec.height - 1) / tile.size + 1});
}

std::vector<PlaneId> Builder::node(Operation operation, std::vector<PlaneId> inputs, int outputs, SampleType type,
                                   Size size) {
  return add({std::move(operation), std::move(inputs)}, outputs, {type, size});
}

Planes Builder::reshaped(Operation operation, const Planes& input, Size size) {
  return {
      {size.width, size.height, input.spec.format},
      node(std::move(operation), input.ids, input.spec.format.channels(), storage_type(input.spec.format.type), size)};
}

void drop_unused_work(Program& program) {
  std::vector<bool> used(program.planes.size());
  for (const Result& output : program.outputs) {
    for (const PlaneId plane : output.ids) used[program.stored(plane)] = true;
  }
  for (auto node = program.nodes.rbegin(); node != program.nodes.rend(); ++node) {
    if (std::ranges::none_of(node->outputs, [&](PlaneId plane) { return bool{used[plane]}; })) {
      node->outputs.clear();
      continue;
    }
    for (auto i = std::ssize(node->outputs) - 1; i >= 0 && !node->mixes_planes(); --i) {
      if (!used[node->outputs[i]]) node->drop_plane(i);
    }
    for (const PlaneId plane : node->inputs) used[program.stored(plane)] = true;
  }
  std::erase_if(program.nodes, [](const Node& node) { return node.outputs.empty(); });
}

}  // namespace pixlane::core
