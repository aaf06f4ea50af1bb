#include "job/iteration_table.h"

#include <fmt/format.h>

#include <iterator>

namespace voxwarp::library {

IterationTable::IterationTable(const LevelOptions& level) {
  const auto add = [&](const std::string& name, Cell cell) { columns_.emplace(name, Column{cell}); };
  add("1:ItNr", Cell::number);
  add("2:Metric", Cell::value);
  add("Time[ms]", Cell::milliseconds);
  if (level.descent.keeps_time()) {
    add("3a:Time", Cell::time);
    add("3b:StepSize", Cell::step);
  }
  switch (level.descent.kind) {
    case OptimizerKind::standard:
    case OptimizerKind::regular_step: add("3:StepSize", Cell::step); [[fallthrough]];
    case OptimizerKind::adaptive: add("4:||Gradient||", Cell::gradient); break;
    case OptimizerKind::preconditioned:
      add("4a:||Gradient||", Cell::gradient);
      add("4b:||SearchDirection||", Cell::unmeasured);
      break;
    case OptimizerKind::powell:
    case OptimizerKind::simplex:
      add("3:StepSize", level.descent.kind == OptimizerKind::powell ? Cell::step : Cell::unmeasured);
      add("4:||Gradient||", Cell::unmeasured);
      break;
    case OptimizerKind::evolution:
      add("5a:Sigma", Cell::step);
      for (const char* name : {"3:StepLength", "4:||Step||", "5b:MaximumD", "5c:MinimumD"})
        add(name, Cell::unmeasured);
      break;
    case OptimizerKind::lbfgs:
    case OptimizerKind::conjugate_gradient:
      add("1a:SrchDirNr", Cell::number);
      add("3:StepLength", Cell::step);
      add("4a:||Gradient||", Cell::gradient);
      add("5:Phase", Cell::phase);
      for (const char* name : {"1b:LineItNr", "4b:||SearchDir||", "4c:DirGradient", "6a:Wolfe1", "6b:Wolfe2",
                               "7:LinSrchStopCondition"}) {
        add(name, Cell::unmeasured);
      }
  }
  for (std::size_t term = 0; level.terms.size() > 1 && term < level.terms.size(); ++term) {
    columns_.emplace(fmt::format("2:Metric{}", term), Column{Cell::term, term});
    add(fmt::format("4:||Gradient{}||", term), Cell::unmeasured);
    add(fmt::format("Time{}[ms]", term), Cell::unmeasured);
  }
}

std::string IterationTable::heading() const {
  std::string text;
  for (const auto& column : columns_) text += column.first + '\t';
  text.back() = '\n';
  return text;
}

std::string IterationTable::format(std::span<const IterationRow> rows) const {
  std::string text;
  const auto real = [&](double value) { fmt::format_to(std::back_inserter(text), "{:.6f}", value); };
  for (const IterationRow& row : rows) {
    for (const auto& [name, column] : columns_) {
      switch (column.cell) {
        case Cell::number: text += std::to_string(row.number); break;
        case Cell::value: real(row.value); break;
        case Cell::term: real(row.terms[column.term]); break;
        case Cell::time: real(row.time); break;
        case Cell::step: real(row.step); break;
        case Cell::gradient: real(row.gradient_norm); break;
        case Cell::milliseconds: text += fmt::format("{:.3f}", 1000 * row.seconds); break;
        case Cell::phase: text += "Main"; break;
        case Cell::unmeasured: text += "nan"; break;
      }
      text += '\t';
    }
    text.back() = '\n';
  }
  return text;
}

}  // namespace voxwarp::library
