// Writes the statements that compute planes from point operations.
#include "backends/cuda/fused/port_kernel.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <set>

#include "api/planner/grid.hpp"

namespace pixlane::gpu {

using core::PlaneId;

namespace {

bool have_one_surface(const core::Program& program, const core::Port& a, const core::Port& b) {
  const bool one_memory = a.storage == core::Port::Storage::buffer
                              ? program.stored(a.any_plane()) == program.stored(b.any_plane())
                              : a.image == b.image && a.image_plane == b.image_plane;
  return a.storage == b.storage && one_memory && a.view.x == b.view.x && a.view.y == b.view.y;
}

}  // namespace

struct PortKernel::Writing {
  bool sampled;
  const std::map<PlaneId, std::string>& shared;
  std::set<PlaneId> defined{};
  Pass pass{};
};

PortKernel::PortKernel(const core::Program& program, const core::Group& group, Variant table_variant)
    : program_(program),
      group_(group),
      extent_(arguments_.add<kernels::Extent>("Extent")),
      table_variant_(table_variant) {
  for (std::size_t i = 0; i < group.loads.size(); ++i) loads_.push_back(arguments_.add<kernels::Surface>("Surface"));
  for (std::size_t i = 0; i < group.stores.size(); ++i) stores_.push_back(arguments_.add<kernels::Surface>("Surface"));
  for (const core::Node& node : group.nodes) {
    for (const PlaneId plane : node.outputs) maker_[plane] = &node;
  }
}

PortKernel::Pass PortKernel::write_pass(std::span<const PlaneId> wanted, const std::string& chunk,
                                        const std::map<PlaneId, std::string>& shared, bool sampled) {
  Writing writing{sampled, shared};
  writing.pass.chunk = chunk;
  for (const PlaneId plane : wanted) define(plane, writing);
  return writing.pass;
}

void PortKernel::define(PlaneId plane, Writing& writing) {
  if (writing.defined.contains(plane)) return;
  const core::PlaneInfo& info = program_.planes[plane];
  std::string value;
  if (const auto shared = writing.shared.find(plane); shared != writing.shared.end()) {
    value = shared->second;
  } else if (info.constant) {
    std::string& argument = constants_[plane];
    if (argument.empty())
      argument =
          arguments_
              .add("float", [plane](const Launch& launch) { return launch.program.planes[plane].constant.value(); })
              .name;
    value = fmt::format("Samples<{}, {}>::all({})", to_string(info.type), writing.pass.chunk, argument);
  } else if (const auto maker = maker_.find(plane); maker != maker_.end()) {
    define_results(*maker->second, writing);
    return;
  } else {
    const core::PortPlace place = core::place_of(group_.loads, plane, writing.sampled);
    value = fmt::format("{}.channel(r, {})", fetched(place.port, writing), place.channel);
  }
  writing.defined.insert(plane);
  writing.pass.statements += fmt::format("    const auto {} = {};\n", name_of(plane), value);
}

std::string PortKernel::fetched(std::size_t port, Writing& writing) const {
  if (std::ranges::count(writing.pass.ports, port) == 0) {
    writing.pass.ports.push_back(port);
    writing.pass.fetched_bytes += group_.loads[port].pixel_bytes();
  }
  return fmt::format("load{}", port);
}

void PortKernel::define_results(const core::Node& node, Writing& writing) {
  if (define_packed_luma(node, writing)) return;
  std::string inputs;
  for (const PlaneId plane : node.inputs) {
    define(plane, writing);
    inputs += ", " + name_of(plane);
  }
  const PlaneId first = node.outputs[0];
  writing.pass.statements += fmt::format("    const auto from_{} = apply<{}>({}{});\n", name_of(first),
                                         to_string(program_.planes[first].type), operation_of(node), inputs);
  for (std::size_t i = 0; i < node.outputs.size(); ++i) {
    if (writing.defined.insert(node.outputs[i]).second) {
      writing.pass.statements +=
          fmt::format("    const auto& {} = from_{}.planes[{}];\n", name_of(node.outputs[i]), name_of(first), i);
    }
  }
}

bool PortKernel::define_packed_luma(const core::Node& node, Writing& writing) {
  for (std::size_t index = 0; index < group_.loads.size(); ++index) {
    const core::Port& port = group_.loads[index];
    if (port.sampled != writing.sampled || !core::is_byte_luma(node, port)) continue;
    const bool blue_first = node.inputs[0] == port.planes[2];
    const std::string load = fetched(index, writing);
    writing.pass.statements +=
        fmt::format("    const auto {} = {}.luma(r, {});\n", name_of(node.outputs[0]), load, blue_first);
    writing.defined.insert(node.outputs[0]);
    return true;
  }
  return false;
}

const std::string& PortKernel::operation_of(const core::Node& node) {
  std::string& text = operations_[&node];
  if (!text.empty()) return text;
  if (node.point()->table) return text = table_of(node);
  const auto name = [&]<class Operation>(const Operation& /*operation*/) {
    const auto value_of = [at = position_of(node)](const Launch& launch) {
      return *launch.group.nodes[at].point_as<Operation>();
    };
    return std::is_empty_v<Operation> ? fmt::format("{}{{}}", Operation::name)
                                      : arguments_.add(Operation::name, value_of).name;
  };
  return text = std::visit(name, node.point()->operation);
}

std::string PortKernel::table_of(const core::Node& node) {
  const std::vector<std::byte>& table = *node.point()->table;
  const bool small = program_.planes[node.inputs[0]].type == SampleType::u8;
  Variant variant = node.point()->has_variants ? table_variant_ : Variant::automatic;
  if (variant == Variant::automatic) variant = small ? Variant::shared : Variant::readonly;
  const auto table_in = [at = position_of(node)](const Launch& launch) {
    return std::span(*launch.group.nodes[at].point()->table);
  };
  if (variant == Variant::constant) {
    const auto copy = [table_in](const Launch& launch, std::byte* field) {
      std::ranges::copy(table_in(launch), field);
    };
    return arguments_.add("ByteTable", table.size(), alignof(ops::u32), copy).name;
  }
  std::string& argument = uploaded_tables_[table.data()];
  const auto upload = [table_in](const Launch& launch) { return launch.launcher.upload(table_in(launch)); };
  if (argument.empty())
    argument = arguments_.add(variant == Variant::readonly ? "ReadonlyLookup" : "Lookup", upload).name;
  if (variant != Variant::shared) return argument;
  return shared_tables_.try_emplace(argument, fmt::format("table{}", shared_tables_.size())).first->second;
}

std::string PortKernel::write_preamble() const {
  std::string text;
  for (const auto& [argument, copy] : shared_tables_)
    text += fmt::format("  __shared__ ByteTable {0};\n  {0}.copy_from({1});\n", copy, argument);
  return text.empty() ? text : text + "  __syncthreads();\n";
}

std::string PortKernel::write_fetches(const Pass& pass, const std::string& rows, bool wraps) {
  std::string text;
  std::vector<std::vector<std::size_t>> neighbourhoods;
  for (const std::size_t index : pass.ports) {
    const core::Port& port = group_.loads[index];
    const core::View& view = port.view;
    if (view.spreads_x || view.is_neighbour()) definitions_.insert("#include \"backends/cuda/kernels/views.cuh\"\n");
    if (view.is_neighbour()) {
      const auto found = std::ranges::find_if(
          neighbourhoods, [&](const auto& ports) { return have_one_surface(program_, group_.loads[ports[0]], port); });
      (found != neighbourhoods.end() ? *found : neighbourhoods.emplace_back()).push_back(index);
      continue;
    }
    const std::string shape = fmt::format("{}, {}, {}, {}", to_string(port.type), port.channels, pass.chunk, rows);
    const std::string type = view.enlarges() ? fmt::format("Enlarged<{}, {}, {}, {}, {}>", shape, view.shift_x,
                                                           view.shift_y, view.x & view.shift_x, view.y & view.shift_y)
                                             : fmt::format("{}<{}>", view.spreads_x ? "Spread" : "Fetched", shape);
    text += fmt::format("    {0} load{1};\n    load{1}.template fetch<{2}>({3}, {4}, x, y);\n", type, index, wraps,
                        loads_[index].name, extent_.name);
  }
  for (const std::vector<std::size_t>& ports : neighbourhoods) text += write_neighbours(pass, ports);
  return text;
}

std::string PortKernel::write_neighbours(const Pass& pass, std::span<const std::size_t> ports) {
  const core::Port& first = group_.loads[ports[0]];
  const std::string shape = fmt::format("{}, {}, {}", to_string(first.type), first.channels, pass.chunk);
  const std::string& surface = loads_[ports[0]].name;
  ops::Area reach{first.view.neighbour.x, first.view.neighbour.y, first.view.neighbour.x, first.view.neighbour.y};
  std::string declarations;
  std::string inside;
  std::string elsewhere;
  for (const std::size_t index : ports) {
    const auto [x, y, border] = group_.loads[index].view.neighbour;
    reach = {std::min(reach.left, x), std::min(reach.top, y), std::max(reach.right, x), std::max(reach.bottom, y)};
    declarations += fmt::format("    Neighbours<{}, {}, {}, pixlane::Border({})> load{};\n", shape, x, y,
                                static_cast<int>(border), index);
    inside += fmt::format("      load{}.fetch_inside({}, x, y);\n", index, surface);
    elsewhere += fmt::format("      load{}.fetch({}, {}, x, y, {});\n", index, surface, extent_.name,
                             border == Border::constant ? fills_of(index) : "{}");
  }
  return fmt::format(
      "{}    if (Neighbourhood<{}, {}, {}, {}, {}>::is_inside({}, x, y)) {{\n{}    }} else {{\n{}    }}\n",
      declarations, shape, reach.left, reach.top, reach.right, reach.bottom, surface, inside, elsewhere);
}

std::string PortKernel::fills_of(std::size_t port) {
  const auto fills = [port](const Launch& launch) { return core::fills_of(launch.program, launch.group.loads[port]); };
  return arguments_.add("Fills", fills).name;
}

std::string PortKernel::write_stores(std::string_view wanted) {
  std::string text;
  for (std::size_t index = 0; index < stores_.size(); ++index) {
    const core::Port& port = group_.stores[index];
    text += fmt::format("    write({}, x, y + r, {}", stores_[index].name, wanted);
    for (int c = 0; c < port.channels; ++c) text += ", " + name_of(port.planes[c]);
    text += ");\n";
  }
  return text;
}

std::vector<PlaneId> stored_planes(const core::Group& group) {
  std::vector<PlaneId> planes;
  for (const core::Port& port : group.stores)
    planes.insert(planes.end(), port.planes.begin(), port.planes.begin() + port.channels);
  return planes;
}

std::string PortKernel::name_of(PlaneId plane) {
  return fmt::format("p{}", numbers_.try_emplace(plane, numbers_.size()).first->second);
}

void PortKernel::set_surfaces(const Launch& launch, ArgumentBlock::Bytes arguments) const {
  for (std::size_t i = 0; i < loads_.size(); ++i) arguments.set(loads_[i], surface_of(launch.loads[i]));
  for (std::size_t i = 0; i < stores_.size(); ++i) arguments.set(stores_[i], surface_of(launch.stores[i]));
}

void PortKernel::start_chunks(const Launch& launch, ArgumentBlock::Bytes arguments, const Rect& rect, int chunk,
                              int shift) const {
  const int columns = core::divide_up(rect.width + shift, chunk);
  const core::Grid parts{rect, rect.width, (1 << 30) / columns};  // Threads are numbered in 32 bits.
  for (std::size_t index = 0; index < parts.blocks(); ++index) {
    const Rect part = parts.block(index);
    arguments.set(extent_, kernels::Extent{core::area_of(part), launch.group.size.width, launch.group.size.height,
                                           static_cast<ops::u32>(columns), shift});
    start(launch, arguments, core::divide_up(columns * part.height, kernels::point_threads));
  }
}

}  // namespace pixlane::gpu
