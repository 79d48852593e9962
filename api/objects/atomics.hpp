// Memory that the threads of the host or of a GPU share. None of these orders any other access.
#pragma once

#include "api/ops/sample.hpp"

namespace pixlane::objects {

using ops::i64;
using ops::u32;
using ops::u64;
using ops::u8;

template <class T>
PIXLANE_FUNCTION T load(const T& shared) {
#ifdef __CUDA_ARCH__
  return static_cast<const volatile T&>(shared);
#else
  return __atomic_load_n(&shared, __ATOMIC_RELAXED);
#endif
}

template <class T>
PIXLANE_FUNCTION void store(T& shared, T value) {
#ifdef __CUDA_ARCH__
  static_cast<volatile T&>(shared) = value;
#else
  __atomic_store_n(&shared, value, __ATOMIC_RELAXED);
#endif
}

/// Stores `value` if it finds `expected`. It returns what it found.
template <class T>
PIXLANE_FUNCTION T replace(T& shared, T expected, T value) {
#ifdef __CUDA_ARCH__
  return atomicCAS(&shared, expected, value);
#else
  // A failed exchange takes the cache line from its readers, where a load does not.
  if (const T found = load(shared); found != expected) return found;
  __atomic_compare_exchange_n(&shared, &expected, value, false, __ATOMIC_RELAXED, __ATOMIC_RELAXED);
  return expected;
#endif
}

/// It returns what it found.
template <class T>
PIXLANE_FUNCTION T add_to(T& shared, T value) {
#ifdef __CUDA_ARCH__
  return atomicAdd(&shared, value);
#else
  return __atomic_fetch_add(&shared, value, __ATOMIC_RELAXED);
#endif
}

PIXLANE_FUNCTION void raise_to(u32& shared, u32 value) {
#ifdef __CUDA_ARCH__
  atomicMax(&shared, value);
#else
  for (u32 found = load(shared); found < value;) found = replace(shared, found, value) == found ? value : load(shared);
#endif
}

}  // namespace pixlane::objects
