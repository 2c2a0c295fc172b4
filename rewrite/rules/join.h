#pragma once

#include <quantiler/rewrite/rule.h>

namespace quantiler {

/// One list, in this order.
inline Rules joined_rules(std::initializer_list<Rules> groups) {
  Rules all;
  for (const Rules& group : groups) all.insert(all.end(), group.begin(), group.end());
  return all;
}

}  // namespace quantiler
