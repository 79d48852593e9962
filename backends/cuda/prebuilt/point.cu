// The prebuilt kernel for any short run of point operations: it interprets them, so they make one pass through memory.
#include <bit>
#include <cstring>
#include <map>
#include <utility>

#include "backends/cuda/prebuilt/sample_lines.cuh"

namespace pixlane::gpu {
namespace {

constexpr int threads = kernels::warp_size;
// Enough to make decoding an instruction a small share of the work.
constexpr int pixels_a_thread = 16;
constexpr int span = threads * pixels_a_thread;
constexpr int most_slots = 24;  // They fill the 48 KB of shared memory that any GPU gives a block.
constexpr int sample_types = 4;
static_assert(static_cast<int>(SampleType::f32) == sample_types - 1);

// Loads the channels of a port into slots, stores them, or applies an operation. It is one word, so that one access
// fetches it.
class Instruction {
 public:
  // The code of an operation is its index in `core::PointOperation` times `sample_types`, plus its result's type.
  static constexpr int load = std::variant_size_v<core::PointOperation> * sample_types;
  static constexpr int store = load + 1;
  enum Field {
    code,
    index,  // Of its transfer, or of its parameters.
    input,
    output = input + core::max_arity,
    source_type = input + 1,  // A cast has this in place of a second input.
    channels = input,         // A load or a store has these, and then the slot of each.
    slots,
  };

  void set(int field, std::size_t value) { bytes_ |= u64{value} << 8 * field; }
  [[nodiscard]] __device__ u32 operator[](int field) const { return static_cast<u8>(bytes_ >> 8 * field); }

 private:
  u64 bytes_ = 0;
};

struct Parameters {
  alignas(8) unsigned char bytes[sizeof(ops::ColorMatrix)];
};

// As `core::View`.
struct Chroma {
  u8 shift_x, shift_y, phase_x, phase_y;
};

struct Transfer {
  enum class Kind : u32 { plain, constant, chroma };

  Lines channel;
  Kind kind;
  u32 constant;
  Chroma view;
};

// Rows are cut into spans, and a block takes a few of those in turn.
struct Script {
  Rect rect;
  u32 columns, turns;
  int instructions;
  Instruction instruction[2 * most_slots];  // No more planes are loaded or made than there are slots, nor stored.
  Parameters parameters[most_slots];
  Transfer load[most_slots];
  Lines store[most_slots];
};

// Shared memory serves as registers that can be indexed. A slot holds the bits of a thread's samples of one plane, in
// fours.
class Slot {
 public:
  static constexpr int fours = pixels_a_thread / 4;

  Slot() = default;
  // Neighbouring slots of one thread lie in different banks.
  __device__ explicit Slot(u32 index, u32 thread = threadIdx.x) {
    extern __shared__ uint4 memory[];
    own_ = memory + index * fours * threads + (thread ^ 2 * index % 8);
  }

  __device__ void get(int four, u32* bits) const {
    const uint4 held = own_[four * threads];
    bits[0] = held.x, bits[1] = held.y, bits[2] = held.z, bits[3] = held.w;
  }
  __device__ void put(int four, const u32* bits) const { own_[four * threads] = {bits[0], bits[1], bits[2], bits[3]}; }

 private:
  uint4* own_;
};

template <class Operation, class From, class To>
__device__ __forceinline__ void apply(Instruction instruction, const Script& script) {
  const auto operation = *reinterpret_cast<const Operation*>(script.parameters[instruction[Instruction::index]].bytes);
  Slot inputs[Operation::inputs];
  Slot outputs[Operation::outputs];
  for (int i = 0; i < Operation::inputs; ++i) inputs[i] = Slot(instruction[Instruction::input + i]);
  for (int i = 0; i < Operation::outputs; ++i) outputs[i] = Slot(instruction[Instruction::output + i]);
#pragma unroll 1
  for (int four = 0; four < Slot::fours; ++four) {
    u32 bits[core::max_arity][4];
    for (int i = 0; i < Operation::inputs; ++i) inputs[i].get(four, bits[i]);
#pragma unroll
    for (int k = 0; k < 4; ++k) {
      From in[Operation::inputs];
      To out[Operation::outputs];
      for (int i = 0; i < Operation::inputs; ++i) in[i] = from_bits<From>(bits[i][k]);
      operation(in, out);
      for (int i = 0; i < Operation::outputs; ++i) bits[i][k] = to_bits(out[i]);
    }
    for (int i = 0; i < Operation::outputs; ++i) outputs[i].put(four, bits[i]);
  }
}

// Finds the operation among those from `First` up to `End`, by halves.
template <int First, int End>
__device__ __forceinline__ void execute(Instruction instruction, const Script& script) {
  if constexpr (constexpr int middle = (First + End) / 2; middle > First) {
    instruction[Instruction::code] < middle* sample_types ? execute<First, middle>(instruction, script)
                                                          : execute<middle, End>(instruction, script);
  } else {
    using Operation = std::variant_alternative_t<First, core::PointOperation>;
    with_type(static_cast<SampleType>(instruction[Instruction::code] % sample_types), [&]<class To>(To) {
      if constexpr (ops::is_same<Operation, ops::Cast>) {
        with_type(static_cast<SampleType>(instruction[Instruction::source_type]),
                  [&]<class From>(From) { apply<Operation, From, To>(instruction, script); });
      } else {
        apply<Operation, To, To>(instruction, script);
      }
    });
  }
}

// Lanes take the samples of interleaved channels in the order of memory, and so reach into one another's slots. This
// calls `use(slot, x, count, channel)` on each of a lane's shares of the span that starts at `left`.
template <class Use>
__device__ __forceinline__ void each_share(Instruction instruction, int left, int right, const Use& use) {
  const u32 channels = instruction[Instruction::channels];
  __syncwarp();
#pragma unroll 1
  for (u32 sample = threadIdx.x; sample < channels * threads; sample += threads) {
    const u32 pixel = channels == 3 ? sample / 3 : sample >> channels / 2;
    const u32 channel = sample - pixel * channels;
    const int x = left + static_cast<int>(pixel);
    use(Slot(instruction[Instruction::slots + channel], pixel), x, (right - x + threads - 1) / threads, channel);
  }
  __syncwarp();
}

__device__ __forceinline__ void load(Instruction instruction, const Transfer& transfer, int left, int right, int y) {
  each_share(instruction, left, right, [&](Slot slot, int x, int count, u32 channel) {
    u32 bits[pixels_a_thread];
    if (transfer.kind == Transfer::Kind::constant) {
      for (u32& each : bits) each = transfer.constant;
    } else {
      const Chroma view = transfer.kind == Transfer::Kind::chroma ? transfer.view : Chroma{};
      SampleLine line = SampleLine::along(transfer.channel, (x + view.phase_x) >> view.shift_x,
                                          (y + view.phase_y) >> view.shift_y, threads >> view.shift_x);
      line.move(channel * transfer.channel.bytes);
      line.load(bits, count);
    }
    for (int four = 0; four < Slot::fours; ++four) slot.put(four, bits + 4 * four);
  });
}

__device__ __forceinline__ void store(Instruction instruction, const Lines& first, int left, int right, int y) {
  each_share(instruction, left, right, [&](Slot slot, int x, int count, u32 channel) {
    u32 bits[pixels_a_thread];
    for (int four = 0; four < Slot::fours; ++four) slot.get(four, bits + 4 * four);
    SampleLine line = SampleLine::along(first, x, y, threads);
    line.move(channel * first.bytes);
    line.store(std::move(bits), count);
  });
}

PIXLANE_KERNEL interpret(const Script& script) {
  u32 column = blockIdx.x * script.turns % script.columns;
  int y = script.rect.y + blockIdx.x * script.turns / script.columns;
#pragma unroll 1
  for (u32 turn = 0; turn < script.turns && y < script.rect.bottom(); ++turn) {
    const int left = script.rect.x + column * span;
#pragma unroll 1
    for (int i = 0; i < script.instructions; ++i) {
      const Instruction instruction = script.instruction[i];
      if (instruction[Instruction::code] == Instruction::load) {
        load(instruction, script.load[instruction[Instruction::index]], left, script.rect.right(), y);
      } else if (instruction[Instruction::code] == Instruction::store) {
        store(instruction, script.store[instruction[Instruction::index]], left, script.rect.right(), y);
      } else {
        execute<0, std::variant_size_v<core::PointOperation>>(instruction, script);
      }
    }
    if (++column == script.columns) column = 0, ++y;
  }
}

// Writes a group's instructions. A slot is used again when it is free, since shared memory that a block does not take
// serves other blocks, and the cache.
class Assembler {
 public:
  Assembler(const core::Program& program, const core::Group& group) : program_(program), group_(group) {
    for (std::size_t i = 0; i < group.nodes.size(); ++i) add_node(i);
    for (const core::Port& port : group.stores) {
      Instruction instruction = make(Instruction::store, stores.size());
      instruction.set(Instruction::channels, port.channels);
      for (int c = 0; c < port.channels; ++c) instruction.set(Instruction::slots + c, slot_of(port.planes[c]));
      instructions.push_back(instruction);
      stores.push_back({port.planes[0], port.type, stores.size()});
    }
  }

  std::vector<Instruction> instructions;
  // The first channel of each.
  std::vector<ChannelPlace> loads;
  std::vector<ChannelPlace> stores;
  int slots = 0;

 private:
  void add_node(std::size_t index) {
    const core::Node& node = group_.nodes[index];
    const std::span<const core::Node> later = group_.nodes.subspan(index + 1);
    const auto type_of = [&](core::PlaneId plane) { return static_cast<std::size_t>(program_.planes[plane].type); };
    Instruction instruction = make(node.point()->operation.index() * sample_types + type_of(node.outputs[0]), index);
    for (int i = 0; i < std::ssize(node.inputs); ++i) instruction.set(Instruction::input + i, slot_of(node.inputs[i]));
    if (node.point_as<ops::Cast>() != nullptr) instruction.set(Instruction::source_type, type_of(node.inputs[0]));
    // A result can take the place of an input.
    for (const core::PlaneId plane : node.inputs) release(plane, later);
    for (int i = 0; i < std::ssize(node.outputs); ++i) instruction.set(Instruction::output + i, take(node.outputs[i]));
    instructions.push_back(instruction);
    for (const core::PlaneId plane : node.outputs) release(plane, later);
  }

  int slot_of(core::PlaneId plane) {
    if (!slots_.contains(plane)) add_load(plane);
    return slots_.at(plane);
  }

  // With the rest of its port, if all of that is wanted.
  void add_load(core::PlaneId plane) {
    std::span<const core::PlaneId> planes(&plane, 1);
    if (!program_.planes[plane].constant) {
      const core::Port& port = group_.loads[core::place_of(group_.loads, plane).port];
      const auto all = std::span(port.planes).first(port.channels);
      if (std::ranges::count(all, core::no_plane) == 0) planes = all;
    }
    Instruction instruction = make(Instruction::load, loads.size());
    instruction.set(Instruction::channels, planes.size());
    for (int c = 0; c < std::ssize(planes); ++c) instruction.set(Instruction::slots + c, take(planes[c]));
    instructions.push_back(instruction);
    loads.push_back(ChannelPlace::of_input(program_, group_, planes[0]));
  }

  int take(core::PlaneId plane) {
    const int slot = std::countr_one(taken_);
    taken_ |= 1U << slot;
    slots = std::max(slots, slot + 1);
    return slots_[plane] = slot;
  }

  void release(core::PlaneId plane, std::span<const core::Node> later) {
    const auto reads_it = [&](const core::Node& node) { return std::ranges::count(node.inputs, plane) > 0; };
    const auto stores_it = [&](const core::Port& port) { return std::ranges::count(port.planes, plane) > 0; };
    if (std::ranges::none_of(later, reads_it) && std::ranges::none_of(group_.stores, stores_it))
      taken_ &= ~(1U << slots_.at(plane));
  }

  static Instruction make(std::size_t code, std::size_t index) {
    Instruction instruction;
    instruction.set(Instruction::code, code);
    instruction.set(Instruction::index, index);
    return instruction;
  }

  const core::Program& program_;
  const core::Group& group_;
  std::map<core::PlaneId, int> slots_;
  u32 taken_ = 0;
};

class PointKernel final : public Kernel {
 public:
  PointKernel(const core::Program& program, const core::Group& group) {
    Assembler assembled(program, group);
    std::ranges::copy(assembled.instructions, script_.instruction);
    script_.instructions = static_cast<int>(assembled.instructions.size());
    shared_bytes_ = assembled.slots * span * sizeof(u32);
    loads_ = std::move(assembled.loads);
    stores_ = std::move(assembled.stores);
  }

  void launch(const Launch& launch) const override {
    Script script = script_;
    script.rect = launch.rect;
    for (std::size_t i = 0; i < launch.group.nodes.size(); ++i)
      set_parameters(script.parameters[i], *launch.group.nodes[i].point(), launch);
    for (std::size_t i = 0; i < loads_.size(); ++i) script.load[i] = transfer_for(loads_[i], launch);
    for (std::size_t i = 0; i < stores_.size(); ++i) script.store[i] = Lines(stores_[i].stored(launch), threads);
    join_rows(script);
    // Starting a block costs about as much as a span does, so a large image's blocks take several.
    constexpr i64 most_turns = 8;
    constexpr i64 enough_blocks = 8192;
    script.columns = core::divide_up(script.rect.width, span);
    const i64 spans = i64{script.columns} * script.rect.height;
    script.turns = std::clamp<i64>(spans * launch.launcher.images() / enough_blocks, 1, most_turns);
    launch_on<threads, interpret>(launch.launcher, {grid_for(spans, 1, script.turns), shared_bytes_}, script);
  }

 private:
  static void set_parameters(Parameters& parameters, const core::Point& point, const Launch& launch) {
    const auto copy = [&](const auto& held) {
      static_assert(sizeof held <= sizeof parameters.bytes);
      std::memcpy(parameters.bytes, &held, sizeof held);
    };
    point.table ? copy(ops::Lookup{launch.constant(std::span(*point.table))}) : std::visit(copy, point.operation);
  }

  static Transfer transfer_for(const ChannelPlace& place, const Launch& launch) {
    const core::PlaneInfo& plane = launch.program.planes[place.plane];
    Transfer transfer{};
    if (const std::optional<float> value = plane.constant) {
      transfer.kind = Transfer::Kind::constant;
      transfer.constant =
          plane.type == SampleType::f32 ? ops::bits_of(*value) : static_cast<u32>(static_cast<int>(*value));
      return transfer;
    }
    transfer.channel = Lines(place.loaded(launch), threads);
    if (const core::View view = plane.view.value_or(core::View{}); view.enlarges()) {
      transfer.kind = Transfer::Kind::chroma;
      transfer.view = {static_cast<u8>(view.shift_x), static_cast<u8>(view.shift_y),
                       static_cast<u8>(view.x & view.shift_x), static_cast<u8>(view.y & view.shift_y)};
    }
    return transfer;
  }

  // Rows without padding are one long row, which leaves no span half empty.
  void join_rows(Script& script) const {
    const Rect rect = script.rect;
    const auto each_channel = [&](const auto& visit) {
      for (Transfer& load : std::span(script.load, loads_.size()))
        visit(load.channel, load.kind == Transfer::Kind::chroma);
      for (Lines& store : std::span(script.store, stores_.size())) visit(store, false);
    };
    bool continuous = i64{rect.width} * rect.height <= max_side;
    each_channel([&](const Lines& channel, bool enlarged) {
      continuous = continuous && !enlarged && channel.row_stride == channel.pixel_stride * rect.width;
    });
    if (!continuous) return;
    each_channel(
        [&](Lines& channel, bool) { channel.origin += rect.y * channel.row_stride + rect.x * channel.pixel_stride; });
    script.rect = {0, 0, rect.width * rect.height, 1};
  }

  Script script_{};
  static_assert(sizeof script_ <= 4096, "a kernel's arguments are limited");
  std::size_t shared_bytes_ = 0;
  std::vector<ChannelPlace> loads_;
  std::vector<ChannelPlace> stores_;
};

}  // namespace

bool fits_interpreter(std::span<const core::Node> nodes) {
  // The group that stores the output may also have to pass on each of its channels.
  return std::ranges::all_of(nodes, &core::Node::point) && core::reach_of(nodes).size() + max_channels <= most_slots;
}

std::unique_ptr<Kernel> make_point_kernel(const core::Program& program, const core::Group& group) {
  return std::make_unique<PointKernel>(program, group);
}

std::string built_architectures() {
  const std::string asked = PIXLANE_ARCHITECTURES;
  if (asked.find_first_of("123456789") == 0) return asked;
  // For `native` nvcc makes machine code alone. For `all` and `all-major` it adds the PTX of the newest.
  std::string list;
  for (const int architecture : {__CUDA_ARCH_LIST__}) list += std::to_string(architecture / 10) + "-real ";
  return asked == "native" ? list : list + std::to_string(std::max({__CUDA_ARCH_LIST__}) / 10) + "-virtual";
}

}  // namespace pixlane::gpu
