#include "options/audit.h"

#include <fmt/format.h>

#include <algorithm>

#include "options/keys.h"
#include "syntax/text.h"

namespace voxwarp::params {
namespace {

bool has_default(const Entry& entry, const Key& key) {
  return std::all_of(entry.values.begin(), entry.values.end(),
                     [&](const std::string& value) { return lower_case(value) == key.fallback; });
}

/// Whether the file names a component that reads the key.
bool has_reader(const Document& document, const KeyUse& use) {
  const Entry* components = document.find(role_key(use.group->role.value()));
  if (components == nullptr) return false;
  for (int number = 0; number < std::ssize(components->values); ++number) {
    const bool addressed = !use.prefix || (use.prefix == use.group->role && use.number == number);
    if (addressed && components->values[number].find(use.key->component) != std::string::npos) return true;
  }
  return false;
}

void audit_prefix(Document& document, const Entry& entry, const KeyUse& use) {
  if (!use.prefix) return;
  const std::string_view role = role_key(*use.prefix);
  const bool part_of_name = numbered(use.key->name, use.number) == entry.key;
  if (!part_of_name && use.prefix != use.group->role && use.prefix != use.group->other_role) {
    document.warn(entry, fmt::format("has no effect with that prefix; write {}", use.key->name));
    return;
  }
  const Entry* components = document.find(role);
  if (use.number >= (components != nullptr ? std::ssize(components->values) : 1)) {
    document.warn(entry, fmt::format("has no effect: there is no {} {}, counting from 0", role, use.number));
  }
}

void audit_misplaced(Document& document, const Entry& entry, const Key& key) {
  if (has_default(entry, key) || (entry.values.size() == 1 && entry.values[0] == key.fallback)) return;
  document.warn(entry, key.name.starts_with("InitialTransform")
                           ? "has no effect in a parameter file; give that file with -t0"
                           : "has no effect in a parameter file; it is read from transform files only");
}

}  // namespace

void audit_keys(Document& document, FileKind kind) {
  for (const auto& [name, entry] : document.entries()) {
    const auto use = identify_key(name);
    if (!use) {
      const auto likely = likely_key(name);
      document.warn(entry, likely ? fmt::format("is unknown and has no effect; did you mean {}?", *likely)
                                  : "is unknown and has no effect");
      continue;
    }
    switch (use->group->effect) {
      case Effect::read: audit_prefix(document, entry, *use); break;
      case Effect::transform_file:
        audit_prefix(document, entry, *use);
        if (kind == FileKind::parameters) audit_misplaced(document, entry, *use->key);
        break;
      case Effect::unbuilt:
        if (!has_default(entry, *use->key) && has_reader(document, *use)) {
          document.fail(entry, fmt::format("is not supported; set it to \"{}\"", use->key->fallback));
        }
        break;
      case Effect::none: break;
    }
  }
}

}  // namespace voxwarp::params
