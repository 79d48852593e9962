// Point operations on one sample.
//
// A point operation is a plain struct of parameters. It has a `name` (its own, for generated code), says how many
// samples it reads and writes and what its `price` is, and maps them with a branch-free call operator in which all have
// one type.
#pragma once

#include "api/ops/operation.hpp"

namespace pixlane::ops {

/// Changes the sample type. This is the one operation whose input and output types differ.
struct Cast {
  static constexpr const char* name = "Cast";
  static constexpr int inputs = 1, outputs = 1;
  static PIXLANE_FUNCTION void price(Meter& meter) { meter.add(Effort::plain, meter.bytes()); }

  template <class From, class To>
  PIXLANE_FUNCTION void operator()(const From* in, To* out) const {
    out[0] = round_to<To>(static_cast<float>(in[0]));
  }
};

struct Affine {
  static constexpr const char* name = "Affine";
  static constexpr int inputs = 1, outputs = 1;
  static PIXLANE_FUNCTION void price(Meter& meter) { meter.add(Effort::arithmetic, meter.samples()); }
  float gain, offset;

  template <class T>
  PIXLANE_FUNCTION void operator()(const T* in, T* out) const {
    out[0] = round_to<T>(multiply_add(gain, static_cast<float>(in[0]), offset));
  }
};

/// Two true divisions, so that the result equals torchvision's `ToTensor` and `Normalize` bit for bit.
struct Normalize {
  static constexpr const char* name = "Normalize";
  static constexpr int inputs = 1, outputs = 1;
  static PIXLANE_FUNCTION void price(Meter& meter) { meter.add(Effort::arithmetic, meter.samples()); }
  float full_scale, mean, deviation;

  template <class T>
  PIXLANE_FUNCTION void operator()(const T* in, T* out) const {
    out[0] = round_to<T>((static_cast<float>(in[0]) / full_scale - mean) / deviation);
  }
};

/// Looks an integer sample up in a table of samples that has an entry for every value, from the lowest.
struct Lookup {
  static constexpr const char* name = "Lookup";
  static constexpr int inputs = 1, outputs = 1;
  static PIXLANE_FUNCTION void price(Meter& meter) {
    meter.add(meter.reads_bytes() ? Effort::lookup : Effort::wide_lookup, meter.samples());
  }
  const void* table;

  template <class T>
  PIXLANE_FUNCTION void operator()(const T* in, T* out) const {
    if constexpr (is_float<T>) {
      out[0] = in[0];  // No stage looks floats up.
    } else {
      out[0] = static_cast<const T*>(table)[in[0] - lowest<T>];
    }
  }
};

}  // namespace pixlane::ops
