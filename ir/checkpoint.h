#pragma once

#include <functional>

namespace quantiler {

/// Long work calls it between small steps, maybe from several threads, and is cancelled by what it throws. That is
/// never an Error. It may be empty.
using Checkpoint = std::function<void()>;

inline void reach(const Checkpoint& checkpoint) {
  if (checkpoint) checkpoint();
}

}  // namespace quantiler
