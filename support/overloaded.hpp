// Several lambdas as one visitor. With a lambda for each alternative and none for `auto`, a new one fails to compile.
#pragma once

namespace pixlane::core {

template <class... Cases>
struct Overloaded : Cases... {
  using Cases::operator()...;
};
template <class... Cases>
Overloaded(Cases...) -> Overloaded<Cases...>;

}  // namespace pixlane::core
