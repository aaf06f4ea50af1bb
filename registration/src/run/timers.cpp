#include "registration/timers.h"

#include <algorithm>

namespace voxwarp {
namespace {

std::size_t find_or_add(std::vector<Timers::Entry>& entries, const std::string& name) {
  const auto found =
      std::find_if(entries.begin(), entries.end(), [&](const auto& entry) { return entry.name == name; });
  if (found != entries.end()) return found - entries.begin();
  entries.push_back({name});
  return entries.size() - 1;
}

void add_leaves(const Timers::Entry& parent, std::vector<Timers::Entry>& leaves) {
  for (const Timers::Entry& entry : parent.children) {
    if (entry.children.empty()) leaves[find_or_add(leaves, entry.name)].seconds += entry.seconds;
    add_leaves(entry, leaves);
  }
}

}  // namespace

Timers::Scope::Scope(Timers& timers, const std::string& name) : timers_(timers) {
  timers.path_.push_back(find_or_add(timers.current().children, name));
}

Timers::Scope::~Scope() {
  timers_.current().seconds += clock_.seconds();
  timers_.path_.pop_back();
}

Timers::Entry& Timers::current() {
  Entry* entry = &root_;
  for (const std::size_t child : path_) entry = &entry->children[child];
  return *entry;
}

std::vector<Timers::Entry> Timers::phases() const {
  std::vector<Entry> leaves;
  add_leaves(root_, leaves);
  return leaves;
}

}  // namespace voxwarp
