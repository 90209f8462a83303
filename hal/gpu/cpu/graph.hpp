// Graphs of operations, and their launch.
#pragma once

#include <cstddef>
#include <deque>
#include <memory>
#include <vector>

#include "hal/gpu/cpu/machine.hpp"
#include "hal/gpu/cpu/operation.hpp"

namespace belfry::hal::executor {

struct Graph;

struct GraphNode {
  const Graph* graph = nullptr;
  /// Its place in the graph's nodes.
  std::size_t number = 0;
  int device = 0;
  Operation operation;
  std::vector<std::size_t> dependencies;
};

struct Graph {
  GraphNode& add(Operation operation, int device, std::vector<std::size_t> dependencies);

  /// Handles point into it.
  std::deque<GraphNode> nodes;
};

/// A graph cut into branches, each a chain of nodes that one stream runs. Nodes that do not depend
/// on each other are never in one branch, so their kernels may wait for each other.
class ExecutableGraph {
 public:
  /// Null if the graph has a cycle.
  static std::unique_ptr<ExecutableGraph> instantiate(const Graph& graph);

  /// What later launches run for `node`. Null if it was not in the graph.
  Operation* operation_of(const GraphNode& node);

  /// The launch starts after the stream's earlier work and this graph's previous launch, and the
  /// stream goes on when every node is done.
  void launch(Machine::State& machine, const std::shared_ptr<Stream>& stream);

 private:
  struct Step {
    GraphNode node;
    std::size_t branch = 0;
  };

  /// Each after all that it depends on.
  std::vector<Step> steps_;
  std::size_t branches_ = 0;
  const Machine::State* last_machine_ = nullptr;
  Mark last_launch_;
};

}  // namespace belfry::hal::executor
