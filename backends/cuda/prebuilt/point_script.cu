// Writes the script for a group of point operations.
#include <bit>
#include <cstring>
#include <optional>
#include <unordered_map>

#include "backends/cuda/prebuilt/point_script.cuh"
#include "backends/cuda/prebuilt/wide_table.hpp"

namespace pixlane::gpu {
namespace {

using core::PlaneId;
using script::Instruction;
using script::Script;
using script::Transfer;

constexpr int words_in(std::size_t bytes) { return static_cast<int>(core::divide_up(bytes, sizeof(Instruction))); }
constexpr int load_words = 1 + words_in(sizeof(Transfer));
constexpr int store_words = 1 + words_in(sizeof(Lines));

int words_of(const core::Program& program, const core::Node& node) {
  const auto is_constant = [&](PlaneId plane) { return program.planes[plane].constant.has_value(); };
  return 1 + words_in(node.point()->parameter_bytes() + sizeof(u32) * std::ranges::count_if(node.inputs, is_constant));
}

// The last of the nodes to read each plane. One that is kept outlasts them all.
std::unordered_map<PlaneId, std::size_t> last_reads(std::span<const core::Node> nodes, std::span<const PlaneId> kept) {
  std::unordered_map<PlaneId, std::size_t> last;
  for (std::size_t i = 0; i < nodes.size(); ++i) {
    for (const PlaneId plane : nodes[i].outputs) last[plane] = i;
    for (const PlaneId plane : nodes[i].inputs) last[plane] = i;
  }
  for (const PlaneId plane : kept) last[plane] = nodes.size();
  return last;
}

u32 bits_of(float value, SampleType type) {
  return type == SampleType::f32 ? ops::bits_of(value) : static_cast<u32>(static_cast<int>(value));
}

// A script's instructions, and where each launch puts its own values. A slot is used again when it is free, since
// shared memory that a block does not take serves other blocks, and the cache.
class Assembler {
 public:
  struct Place {
    ChannelPlace first;  // Of its channels.
    int word;
  };

  // With `whole_ports`, a load brings all the channels of a pixel, which then wait in slots until they are read.
  Assembler(const core::Program& program, const core::Group& group, bool whole_ports)
      : program_(program), group_(group), whole_ports_(whole_ports) {
    std::vector<PlaneId> stored;
    for (const ChannelPlace& place : ChannelPlace::of_stores(group)) stored.push_back(place.plane);
    last_read_ = last_reads(group.nodes, stored);
    for (std::size_t i = 0; i < group.nodes.size(); ++i) add_node(i);
    for (const core::Port& port : group.stores) {
      Instruction instruction;
      instruction.set(Instruction::channels, port.channels);
      for (int c = 0; c < port.channels; ++c) instruction.set(Instruction::slots + c, slot_of(port.planes[c]));
      stores.push_back({{port.planes[0], port.type, stores.size()}, add(instruction, Instruction::store, store_words)});
    }
  }

  std::vector<Instruction> code;
  std::vector<int> node_words;
  std::vector<Place> loads, stores;
  int slots = 0;

 private:
  // Returns the word after the instruction's own.
  int add(Instruction instruction, std::size_t its_code, int words) {
    instruction.set(Instruction::code, its_code);
    instruction.set(Instruction::length, words);
    code.push_back(instruction);
    code.resize(code.size() + words - 1);
    return static_cast<int>(code.size()) - words + 1;
  }

  void add_node(std::size_t index) {
    const core::Node& node = group_.nodes[index];
    const auto type_of = [&](PlaneId plane) { return static_cast<std::size_t>(program_.planes[plane].type); };
    Instruction instruction;
    std::size_t constant = Instruction::constant + (sizeof instruction + node.point()->parameter_bytes()) / sizeof(u32);
    for (int i = 0; i < std::ssize(node.inputs); ++i)
      instruction.set(Instruction::input + i,
                      program_.planes[node.inputs[i]].constant ? constant++ : slot_of(node.inputs[i]));
    if (node.point_as<ops::Cast>() != nullptr) instruction.set(Instruction::source_type, type_of(node.inputs[0]));
    // A result can take the place of an input.
    for (const PlaneId plane : node.inputs) release(plane, index);
    for (int i = 0; i < std::ssize(node.outputs); ++i) instruction.set(Instruction::output + i, take(node.outputs[i]));
    for (const PlaneId plane : node.outputs) release(plane, index);
    node_words.push_back(add(instruction,
                             node.point()->operation.index() * script::sample_types + type_of(node.outputs[0]),
                             words_of(program_, node)));
  }

  int slot_of(PlaneId plane) {
    if (!slots_.contains(plane)) add_load(plane);
    return slots_.at(plane);
  }

  void add_load(PlaneId plane) {
    std::span<const PlaneId> planes(&plane, 1);
    if (whole_ports_ && !program_.planes[plane].constant) {
      const core::Port& port = group_.loads[core::place_of(group_.loads, plane).port];
      const auto all = std::span(port.planes).first(port.channels);
      if (std::ranges::count(all, core::no_plane) == 0 && port.view.neighbour.border != Border::constant) planes = all;
    }
    Instruction instruction;
    instruction.set(Instruction::channels, planes.size());
    for (int c = 0; c < std::ssize(planes); ++c) instruction.set(Instruction::slots + c, take(planes[c]));
    loads.push_back(
        {ChannelPlace::of_input(program_, group_, planes[0]), add(instruction, Instruction::load, load_words)});
  }

  int take(PlaneId plane) {
    const int slot = static_cast<int>(std::ranges::find(taken_, false) - taken_.begin());
    slots = std::max(slots, slot + 1);
    taken_.resize(slots);
    taken_[slot] = true;
    return slots_[plane] = slot;
  }

  void release(PlaneId plane, std::size_t index) {
    if (last_read_.at(plane) == index && slots_.contains(plane)) taken_[slots_.at(plane)] = false;
  }

  const core::Program& program_;
  const core::Group& group_;
  bool whole_ports_;
  std::unordered_map<PlaneId, std::size_t> last_read_;
  std::unordered_map<PlaneId, int> slots_;
  std::vector<bool> taken_;
};

class PointKernel final : public Kernel {
 public:
  PointKernel(const core::Program& program, const core::Group& group) {
    // Beyond this, too few blocks share a multiprocessor to hide the wait for memory.
    constexpr int comfortable_slots = 12;
    std::optional<Assembler> assembled(std::in_place, program, group, true);
    if (assembled->slots > comfortable_slots) assembled.emplace(program, group, false);
    code_ = std::move(assembled->code);
    node_words_ = std::move(assembled->node_words);
    loads_ = std::move(assembled->loads);
    stores_ = std::move(assembled->stores);
    slots_ = assembled->slots;
  }

  void launch(const Launch& launch) const override {
    Script script{.rect = launch.rect, .size = launch.group.size, .words = static_cast<int>(code_.size())};
    std::ranges::copy(code_, script.code);
    for (std::size_t i = 0; i < node_words_.size(); ++i)
      set_values(reinterpret_cast<std::byte*>(script.code + node_words_[i]), launch.group.nodes[i], launch);
    for (const Assembler::Place& load : loads_)
      new (script.code + load.word) Transfer(transfer_for(load.first, launch));
    for (const Assembler::Place& store : stores_) new (script.code + store.word) Lines(store.first.stored(launch));
    join_rows(script);
    // Starting a block costs about as much as a span does, so a large image's blocks take several.
    constexpr i64 most_turns = 8;
    constexpr i64 enough_blocks = 8192;
    script.columns = core::divide_up(script.rect.width, script::span);
    const i64 spans = i64{script.columns} * script.rect.height;
    script.turns = std::clamp<i64>(spans * launch.launcher.images() / enough_blocks, 1, most_turns);
    script::start(script, core::divide_up<i64>(spans, script.turns), slots_, launch.launcher);
  }

 private:
  static void set_values(std::byte* next, const core::Node& node, const Launch& launch) {
    const core::Point& point = *node.point();
    const auto copy = [&](const auto& held) { std::memcpy(next, &held, node.point()->parameter_bytes()); };
    point.table ? copy(ops::Lookup{launch.constant(std::span(*point.table))}) : std::visit(copy, point.operation);
    next += node.point()->parameter_bytes();
    for (const PlaneId plane : node.inputs) {
      const core::PlaneInfo& info = launch.program.planes[plane];
      if (!info.constant) continue;
      const u32 bits = bits_of(*info.constant, info.type);
      std::memcpy(std::exchange(next, next + sizeof bits), &bits, sizeof bits);
    }
  }

  static Transfer transfer_for(const ChannelPlace& place, const Launch& launch) {
    const core::PlaneInfo& plane = launch.program.planes[place.plane];
    if (plane.constant) return {.constant = bits_of(*plane.constant, plane.type), .kind = Transfer::Kind::constant};
    const core::View view = plane.view.value_or(core::View{});
    Channel channel = place.loaded(launch);
    if (view.spreads_x) channel.pixel_stride = 0;
    if (view.spreads_y) channel.row_stride = 0;
    return {.channel = Lines(channel),
            .constant = bits_of(view.fill, plane.type),
            .chroma = {static_cast<u8>(view.shift_x), static_cast<u8>(view.shift_y),
                       static_cast<u8>(view.x & view.shift_x), static_cast<u8>(view.y & view.shift_y)},
            .right = view.neighbour.x,
            .down = view.neighbour.y,
            .kind = view.is_neighbour() ? Transfer::Kind::neighbours
                                        : (view.enlarges() ? Transfer::Kind::chroma : Transfer::Kind::plain),
            .border = view.neighbour.border};
  }

  // Rows without padding are one long row, which leaves no span half empty.
  void join_rows(Script& script) const {
    const Rect rect = script.rect;
    const auto each_channel = [&](const auto& visit) {
      for (const Assembler::Place& load : loads_) {
        Transfer& own = *std::launder(reinterpret_cast<Transfer*>(script.code + load.word));
        visit(own.channel, own.kind == Transfer::Kind::chroma || own.kind == Transfer::Kind::neighbours);
      }
      for (const Assembler::Place& store : stores_)
        visit(*std::launder(reinterpret_cast<Lines*>(script.code + store.word)), false);
    };
    bool continuous = i64{rect.width} * rect.height <= max_side;
    each_channel([&](const Lines& channel, bool minds_rows) {
      continuous = continuous && !minds_rows && channel.row_stride == channel.pixel_stride * rect.width;
    });
    if (!continuous) return;
    each_channel(
        [&](Lines& channel, bool) { channel.origin += rect.y * channel.row_stride + rect.x * channel.pixel_stride; });
    script.rect = {0, 0, rect.width * rect.height, 1};
  }

  std::vector<Instruction> code_;
  std::vector<int> node_words_;
  std::vector<Assembler::Place> loads_, stores_;
  int slots_ = 0;
};

}  // namespace

bool fits_interpreter(const core::Program& program, std::span<const core::Node> nodes, std::span<const PlaneId> kept) {
  if (!std::ranges::all_of(nodes, &core::Node::point)) return false;
  // The group that stores the output may also have to pass on each of its channels.
  int words = (static_cast<int>(kept.size()) + max_channels) * store_words + max_channels * load_words;
  const std::unordered_map<PlaneId, std::size_t> last = last_reads(nodes, kept);
  std::vector<PlaneId> held;
  for (std::size_t i = 0; i < nodes.size(); ++i) {
    words += words_of(program, nodes[i]);
    for (const PlaneId plane : nodes[i].inputs) {
      if (program.planes[plane].constant || std::ranges::count(held, plane) != 0) continue;
      held.push_back(plane);
      words += load_words;
    }
    held.insert(held.end(), nodes[i].outputs.begin(), nodes[i].outputs.end());
    if (held.size() + max_channels > script::most_slots || words > Script::most_words) return false;
    std::erase_if(held, [&](PlaneId plane) { return last.at(plane) == i; });
  }
  return true;
}

std::unique_ptr<Kernel> make_point_kernel(const core::Program& program, const core::Group& group) {
  return make_wide_table_kernel(program, group, std::make_unique<PointKernel>(program, group));
}

}  // namespace pixlane::gpu
