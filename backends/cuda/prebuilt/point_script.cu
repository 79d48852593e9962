// Writes the script for a group of point operations.
#include <bit>
#include <cstring>
#include <optional>
#include <unordered_map>
#include <unordered_set>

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

int quick_index_of(const core::Program& program, const core::Node& node) {
  return with_sample_type(program.planes[node.inputs[0]].type, [&]<class From>() {
    return with_sample_type(program.planes[node.outputs[0]].type, [&]<class To>() {
      return std::visit([]<class Operation>(const Operation&) { return script::quick_index<Operation, From, To>; },
                        node.point()->operation);
    });
  });
}

// One instruction, before its planes have slots.
struct Step {
  std::vector<PlaneId> reads, writes;
  const core::Node* node = nullptr;  // Or else it is a load, which reads nothing, or a store.
  int quick_index = -1;

  [[nodiscard]] bool uses_latest() const {
    return node != nullptr ? quick_index >= 0 : reads.size() + writes.size() == 1;
  }
  [[nodiscard]] PlaneId latest() const { return uses_latest() && !writes.empty() ? writes[0] : core::no_plane; }
};

// Each plane is loaded just before it is first read. With `whole_ports`, a load brings all the channels of a wide
// pixel: the cache holds narrower ones from one channel's load to the next.
std::vector<Step> steps_of(const core::Program& program, const core::Group& group, bool whole_ports) {
  constexpr int widest_cached_pixel = 8;
  std::vector<Step> steps;
  std::unordered_set<PlaneId> made;
  const auto add = [&](Step step) {
    made.insert(step.writes.begin(), step.writes.end());
    steps.push_back(std::move(step));
  };
  const auto load = [&](PlaneId plane) {
    if (made.contains(plane)) return;
    if (whole_ports && !program.planes[plane].constant) {
      const core::Port& port = group.loads[core::place_of(group.loads, plane).port];
      const std::vector all(port.planes.begin(), port.planes.begin() + port.channels);
      if (port.pixel_bytes() > widest_cached_pixel && std::ranges::count(all, core::no_plane) == 0 &&
          port.view.neighbour.border != Border::constant)
        return add({.writes = all});
    }
    add({.writes = {plane}});
  };
  for (const core::Node& node : group.nodes) {
    Step step{node.inputs, node.outputs, &node, quick_index_of(program, node)};
    std::erase_if(step.reads, [&](PlaneId plane) { return program.planes[plane].constant.has_value(); });
    std::ranges::for_each(step.reads, load);
    add(std::move(step));
  }
  for (const core::Port& port : group.stores) {
    Step step{.reads = {port.planes.begin(), port.planes.begin() + port.channels}};
    std::ranges::for_each(step.reads, load);
    add(std::move(step));
  }
  return steps;
}

// A script's instructions, and where each launch puts its own values. A plane that only the next instruction reads
// stays in registers, and a slot is used again when it is free: shared memory bounds both the speed of an instruction
// and the number of blocks at work.
class Assembler {
 public:
  struct Place {
    ChannelPlace first;  // Of its channels.
    int word;
  };

  Assembler(const core::Program& program, const core::Group& group, bool whole_ports) {
    const std::vector<Step> steps = steps_of(program, group, whole_ports);
    for (std::size_t i = 0; i < steps.size(); ++i) {
      for (const PlaneId plane : steps[i].reads) {
        if (!is_latest(plane, steps, i)) last_read_[plane] = i;
      }
    }
    for (std::size_t i = 0; i < steps.size(); ++i) {
      const Step& step = steps[i];
      std::vector<int> from, to;
      for (const PlaneId plane : step.reads)
        from.push_back(is_latest(plane, steps, i) ? Instruction::latest : slot_of(plane));
      // A result can take the place of an input.
      release(i);
      for (const PlaneId plane : step.writes)
        to.push_back(plane == step.latest() && !last_read_.contains(plane) ? Instruction::latest : take(plane));
      release(i);
      if (step.node != nullptr) {
        add_node(program, step, from, to);
      } else if (from.empty()) {
        loads.push_back(
            {ChannelPlace::of_input(program, group, step.writes[0]), add_transfer(Instruction::load, load_words, to)});
      } else {
        stores.push_back({{step.reads[0], group.stores[stores.size()].type, stores.size()},
                          add_transfer(Instruction::store, store_words, from)});
      }
    }
  }

  [[nodiscard]] int slots() const { return static_cast<int>(slots_.size()); }

  std::vector<Instruction> code;
  std::vector<int> node_words;
  std::vector<Place> loads, stores;

 private:
  static bool is_latest(PlaneId plane, std::span<const Step> steps, std::size_t reader) {
    return steps[reader].uses_latest() && steps[reader - 1].latest() == plane;
  }

  // Returns the word after the instruction's own.
  int add(Instruction instruction, std::size_t its_code, int words) {
    instruction.set(Instruction::code, its_code);
    instruction.set(Instruction::length, words);
    code.push_back(instruction);
    code.resize(code.size() + words - 1);
    return static_cast<int>(code.size()) - words + 1;
  }

  int add_transfer(int its_code, int words, std::span<const int> channels) {
    Instruction instruction;
    instruction.set(Instruction::channels, channels.size());
    for (int c = 0; c < std::ssize(channels); ++c) instruction.set(Instruction::slots + c, channels[c]);
    return add(instruction, its_code, words);
  }

  void add_node(const core::Program& program, const Step& step, std::span<const int> from, std::span<const int> to) {
    const core::Node& node = *step.node;
    const auto type_of = [&](PlaneId plane) { return static_cast<std::size_t>(program.planes[plane].type); };
    Instruction instruction;
    std::size_t constant = Instruction::constant + (sizeof instruction + node.point()->parameter_bytes()) / sizeof(u32);
    for (int i = 0, read = 0; i < std::ssize(node.inputs); ++i)
      instruction.set(Instruction::input + i, program.planes[node.inputs[i]].constant ? constant++ : from[read++]);
    if (node.point_as<ops::Cast>() != nullptr) instruction.set(Instruction::source_type, type_of(node.inputs[0]));
    for (int i = 0; i < std::ssize(to); ++i) instruction.set(Instruction::output + i, to[i]);
    const std::size_t in_slots = node.point()->operation.index() * script::sample_types + type_of(node.outputs[0]);
    node_words.push_back(add(instruction,
                             step.quick_index >= 0 ? Instruction::in_registers + step.quick_index : in_slots,
                             words_of(program, node)));
  }

  [[nodiscard]] int slot_of(PlaneId plane) const {
    return static_cast<int>(std::ranges::find(slots_, plane) - slots_.begin());
  }

  int take(PlaneId plane) {
    const int slot = slot_of(core::no_plane);
    slots_.resize(std::max(slots(), slot + 1));
    slots_[slot] = plane;
    return slot;
  }

  // Frees the slots that no later step reads.
  void release(std::size_t step) {
    for (PlaneId& plane : slots_) {
      if (!last_read_.contains(plane) || last_read_.at(plane) <= step) plane = core::no_plane;
    }
  }

  std::unordered_map<PlaneId, std::size_t> last_read_;  // From its slot.
  std::vector<PlaneId> slots_;
};

class PointKernel final : public Kernel {
 public:
  PointKernel(const core::Program& program, const core::Group& group) {
    // Beyond this, too few blocks share a multiprocessor to hide the wait for memory.
    constexpr int comfortable_slots = 12;
    std::optional<Assembler> assembled(std::in_place, program, group, true);
    if (assembled->slots() > comfortable_slots) assembled.emplace(program, group, false);
    code_ = std::move(assembled->code);
    node_words_ = std::move(assembled->node_words);
    loads_ = std::move(assembled->loads);
    stores_ = std::move(assembled->stores);
    slots_ = assembled->slots();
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
    // Starting a block costs about as much as a span does. With more than two each, the last blocks leave the GPU idle.
    constexpr i64 most_turns = 2;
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
