// The legs of a relay. Each ends by jumping to the next, with eight vectors as its arguments: that is as many as a call
// passes in registers.
#include "backends/cpu/kernels/points/relay.hpp"

#include <algorithm>
#include <cstring>
#include <utility>

#include "api/program/sample_types.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "backends/cpu/kernels/points/relay.cpp"
#include <hwy/foreach_target.h>
// Highway must follow the line above, which includes this file once for each target.
#include <hwy/highway.h>

#include "backends/cpu/kernels/vectors/floats-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace pixlane::cpu::HWY_NAMESPACE {
namespace {

#if PIXLANE_HAS_VECTORS

using V = FloatVector;
// GCC takes an argument that is a structure, as `V` is, through the stack.
using Raw = float __attribute__((vector_size(sizeof(V))));
using Eight = std::array<V, 8>;
using Leg = Relay::Leg;
using LegFunction = void (*)(const Leg*, std::byte* const*, Raw, Raw, Raw, Raw, Raw, Raw, Raw, Raw);

constexpr int turn = 8 * word_lanes;
static_assert(turn <= Relay::turn_samples);

// As `ops::smaller` and `ops::larger`, which give their first argument if either is NaN.
#ifdef PIXLANE_X86
HWY_INLINE V smaller(V a, V b) { return hn::Min(b, a); }
HWY_INLINE V larger(V a, V b) { return hn::Max(b, a); }
#else
HWY_INLINE V smaller(V a, V b) { return hn::IfThenElse(b < a, b, a); }
HWY_INLINE V larger(V a, V b) { return hn::IfThenElse(a < b, b, a); }
#endif

HWY_INLINE V on_floats(ops::Add /*operation*/, V a, V b) { return a + b; }
HWY_INLINE V on_floats(ops::Subtract /*operation*/, V a, V b) { return a - b; }
HWY_INLINE V on_floats(ops::Product /*operation*/, V a, V b) { return a * b; }
HWY_INLINE V on_floats(ops::Quotient /*operation*/, V a, V b) { return a / b; }
HWY_INLINE V on_floats(ops::AbsoluteDifference /*operation*/, V a, V b) { return hn::Abs(a - b); }
HWY_INLINE V on_floats(ops::Minimum /*operation*/, V a, V b) { return hn::IfThenElse(hn::IsNaN(b), b, smaller(a, b)); }
HWY_INLINE V on_floats(ops::Maximum /*operation*/, V a, V b) { return hn::IfThenElse(hn::IsNaN(b), b, larger(a, b)); }
HWY_INLINE V on_floats(ops::Greater /*operation*/, V a, V b) { return hn::IfThenElseZero(a > b, all(1)); }
HWY_INLINE V on_floats(ops::AtLeast /*operation*/, V a, V b) { return hn::IfThenElseZero(a >= b, all(1)); }
HWY_INLINE V on_floats(ops::Equal /*operation*/, V a, V b) { return hn::IfThenElseZero(a == b, all(1)); }
HWY_INLINE V on_floats(ops::Unequal /*operation*/, V a, V b) { return hn::IfThenZeroElse(a == b, all(1)); }
HWY_INLINE V on_floats(ops::Select /*operation*/, V test, V a, V b) { return hn::IfThenElse(test == all(0), b, a); }
HWY_INLINE V on_floats(ops::SquareRoot /*operation*/, V a) { return hn::Sqrt(a); }
HWY_INLINE V on_floats(ops::Floor /*operation*/, V a) { return hn::Floor(a); }

HWY_INLINE V on_floats(ops::Round /*operation*/, V a) {
  const V below = hn::Floor(a);
  return hn::IfThenElse(a - below >= all(0.5F), below + all(1), below);
}

HWY_INLINE V on_floats(ops::Affine affine, V a) { return multiply_add(all(affine.gain), a, all(affine.offset)); }

HWY_INLINE V on_floats(ops::Normalize by, V a) { return (a / all(by.full_scale) - all(by.mean)) / all(by.deviation); }

HWY_INLINE V on_floats(ops::Divide divide, V a, V b) {
  const V quotient = a * all(divide.scale) / b;
  return divide.whole_result != 0 ? hn::IfThenZeroElse(b == all(0), quotient) : quotient;
}

HWY_INLINE V on_floats(ops::Stretch stretch, V a, V low, V high) {
  const V full = all(stretch.full);
  return hn::IfThenZeroElse(a <= low, hn::IfThenElse(a >= high, full, (a - low) / (high - low) * full));
}

HWY_INLINE V clipped_to(V value, float full) { return smaller(larger(value, all(0)), all(full)); }

HWY_INLINE V on_floats(ops::Contrast by, V a, V mean) {
  const V brightened = clipped_to(all(by.brightness) * a, by.full);
  return clipped_to(multiply_add(all(by.contrast), brightened, all(1 - by.contrast) * mean), by.full);
}

template <class Operation>
concept IsLeg = requires(Operation operation, V v) { on_floats(operation, v); } || requires(Operation operation, V v) {
  on_floats(operation, v, v);
} || requires(Operation operation, V v) { on_floats(operation, v, v, v); };

template <class T>
HWY_INLINE T* at(std::byte* const* bases, Relay::Place place) {
  return reinterpret_cast<T*>(bases[place.base] + place.offset);
}

HWY_INLINE void call(const Leg* leg, std::byte* const* bases, const Eight& v) {
  reinterpret_cast<LegFunction>(leg->function)(leg, bases, v[0].raw, v[1].raw, v[2].raw, v[3].raw, v[4].raw, v[5].raw,
                                               v[6].raw, v[7].raw);
}

// Each of these turns the values that are in registers into its results.

template <class Operation, unsigned Held>
struct Compute {
  template <std::size_t... Input>
  static HWY_INLINE void apply(const Leg& leg, std::byte* const* bases, Eight& values,
                               std::index_sequence<Input...> /*inputs*/) {
    Operation operation{};
    if constexpr (!std::is_empty_v<Operation>) operation = *static_cast<const Operation*>(leg.parameters);
    const std::array rows{at<const float>(bases, leg.in[Input])...};
#pragma GCC unroll 8
    for (int k = 0; k < 8; ++k) {
      values[k] = on_floats(
          operation, (Held >> Input & 1) != 0 ? values[k] : hn::LoadU(Floats(), rows[Input] + k * word_lanes)...);
    }
  }

  static HWY_INLINE void apply(const Leg& leg, std::byte* const* bases, Eight& values) {
    apply(leg, bases, values, std::make_index_sequence<Operation::inputs>());
  }
};

template <class T>
struct Widen {
  static HWY_INLINE void apply(const Leg& leg, std::byte* const* bases, Eight& values) {
    const T* row = at<const T>(bases, leg.in[0]);
#pragma GCC unroll 8
    for (int k = 0; k < 8; ++k) values[k] = load_as_floats(Floats(), row + k * word_lanes);
  }
};

struct Pass {
  static HWY_INLINE void apply(const Leg& /*leg*/, std::byte* const* /*bases*/, Eight& /*values*/) {}
};

template <class Work, class To>
void run_leg(const Leg* leg, std::byte* const* bases, Raw a, Raw b, Raw c, Raw d, Raw e, Raw f, Raw g, Raw h) {
  Eight values{V{a}, V{b}, V{c}, V{d}, V{e}, V{f}, V{g}, V{h}};
  Work::apply(*leg, bases, values);
  if (leg->stores) {
    To* row = at<To>(bases, leg->out);
#pragma GCC unroll 8
    for (int k = 0; k < 8; ++k) {
      if constexpr (ops::is_float<To>) {
        hn::StoreU(values[k], Floats(), row + k * word_lanes);
      } else if (k % 4 == 0) {
        const auto whole = [&](int i) PIXLANE_INLINE { return rounded<To, false>(values[k + i]); };
        store_saturated<false>({whole(0), whole(1), whole(2), whole(3)}, row + k * word_lanes);
      }
    }
  }
  call(leg + 1, bases, values);
}

// NOLINTNEXTLINE(readability-named-parameter)
void end_turn(const Leg*, std::byte* const*, Raw, Raw, Raw, Raw, Raw, Raw, Raw, Raw) {}

template <class Operation, unsigned... Held>
LegFunction compute_leg(unsigned held, std::integer_sequence<unsigned, Held...> /*forms*/) {
  return std::array{run_leg<Compute<Operation, Held>, float>...}[held];
}

LegFunction cast_leg(SampleType from, SampleType to, bool held) {
  if (from != SampleType::f32 && to != SampleType::f32) return nullptr;
  return with_sample_type(from == SampleType::f32 ? to : from, [&]<class T>() -> LegFunction {
    if (held) return run_leg<Pass, T>;
    return to == SampleType::f32 ? run_leg<Widen<T>, float> : run_leg<Widen<float>, T>;
  });
}

Relay::Function find_leg(const core::PointOperation& operation, SampleType from, SampleType to, unsigned held) {
  const auto find = [&]<class Operation>(const Operation& /*operation*/) -> LegFunction {
    if constexpr (std::is_same_v<Operation, ops::Cast>) return cast_leg(from, to, held != 0);
    if constexpr (IsLeg<Operation>) {
      if (to == SampleType::f32)
        return compute_leg<Operation>(held, std::make_integer_sequence<unsigned, 1 << Operation::inputs>());
    }
    return nullptr;
  };
  return reinterpret_cast<Relay::Function>(std::visit(find, operation));
}

using Bases = std::array<std::byte*, Relay::bases>;

HWY_INLINE void take_turn(const Relay& relay, const Bases& bases) {
  const V none = all(0);
  call(relay.legs.data(), bases.data(), {none, none, none, none, none, none, none, none});
}

// The rows may be the caller's, so those that are shorter than a turn go through copies.
void take_short_turn(const Relay& relay, const Bases& rows, std::size_t count) {
  std::array<Relay::Values, Relay::spare> copies;
  Bases bases = rows;
  for (int row = 0; row < Relay::spare; ++row) {
    bases[row] = reinterpret_cast<std::byte*>(&copies[row]);
    if (row >= Relay::outputs || relay.sample_bytes[row] == 0) continue;
    for (int x = 0; x < turn; x += word_lanes) hn::Store(all(0), Floats(), &copies[row].samples[x]);
    std::memcpy(bases[row], rows[row], count * relay.sample_bytes[row]);
  }
  take_turn(relay, bases);
  for (int row = Relay::outputs; row < Relay::spare && relay.sample_bytes[row] != 0; ++row)
    std::memcpy(rows[row], bases[row], count * relay.sample_bytes[row]);
}

HWY_INLINE void take_turns(const RowTask& task) {
  constexpr int bytes_ahead = 2048;
  const Relay& relay = *static_cast<const Relay*>(task.prepared);
  std::array<Relay::Values, most_task_rows> spare;
  Bases bases;
  for (int i = 0; i < most_task_rows; ++i) {
    bases[Relay::inputs + i] = const_cast<std::byte*>(task.in[i]);
    bases[Relay::outputs + i] = task.out[i];
  }
  bases[Relay::spare] = reinterpret_cast<std::byte*>(spare.data());
  bases[Relay::constant] = reinterpret_cast<std::byte*>(const_cast<Relay::Values*>(relay.constants.data()));
  if (task.count < turn) return take_short_turn(relay, bases, task.count);
  const auto move_on = [&](int first, int samples) {
    for (int row = first; row < first + most_task_rows && relay.sample_bytes[row] != 0; ++row) {
      const int bytes = samples * relay.sample_bytes[row];
      for (int byte = 0; byte < bytes; byte += 64) __builtin_prefetch(bases[row] + bytes_ahead + byte);
      bases[row] += bytes;
    }
  };
  // The last turn ends with the row, and may repeat some samples. No output is also an input.
  for (int left = task.count - turn;; left -= turn) {
    take_turn(relay, bases);
    if (left <= 0) return;
    move_on(Relay::inputs, std::min(left, turn));
    move_on(Relay::outputs, std::min(left, turn));
  }
}

void run_relay(const RowTask& task) {
  take_turns(task);
#ifdef PIXLANE_X86
  // GCC leaves this to the legs, which cannot do it. Without it, the SSE code that follows is many times slower.
  _mm256_zeroupper();
#endif
}

RelayKernel find_relay() { return {run_relay, reinterpret_cast<Relay::Function>(end_turn)}; }

#else

// Compilers vectorise the portable target's operations best one at a time.
Relay::Function find_leg(const core::PointOperation& /*operation*/, SampleType /*from*/, SampleType /*to*/,
                         unsigned /*held*/) {
  return nullptr;
}
RelayKernel find_relay() { return {}; }

#endif

}  // namespace
}  // namespace pixlane::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace pixlane::cpu {

RelayKernel relay_kernel(Target target) { return PIXLANE_FOR_TARGET(target, find_relay)(); }

Relay::Function leg_function(Target target, const core::PointOperation& operation, SampleType from, SampleType to,
                             unsigned held) {
  return PIXLANE_FOR_TARGET(target, find_leg)(operation, from, to, held);
}

}  // namespace pixlane::cpu
#endif
