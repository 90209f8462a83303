#include "hal/gpu/cpu/graph.hpp"

#include <algorithm>
#include <atomic>
#include <utility>

namespace belfry::hal::executor {
namespace {

/// The numbers of the nodes, each after its dependencies. Those in or behind a cycle are left out.
std::vector<std::size_t> dependency_order(const Graph& graph) {
  std::vector<std::size_t> order;
  std::vector<std::size_t> missing(graph.nodes.size());
  std::vector<std::vector<std::size_t>> dependents(graph.nodes.size());
  for (const GraphNode& node : graph.nodes) {
    missing[node.number] = node.dependencies.size();
    if (node.dependencies.empty()) order.push_back(node.number);
    for (const std::size_t earlier : node.dependencies) dependents[earlier].push_back(node.number);
  }
  for (std::size_t done = 0; done < order.size(); ++done) {
    for (const std::size_t later : dependents[order[done]]) {
      if (--missing[later] == 0) order.push_back(later);
    }
  }
  return order;
}

}  // namespace

GraphNode& Graph::add(Operation operation, int device, std::vector<std::size_t> dependencies) {
  return nodes.emplace_back(
      GraphNode{this, nodes.size(), device, std::move(operation), std::move(dependencies)});
}

// A node continues the first branch of its device all of whose nodes are among its ancestors.
std::unique_ptr<ExecutableGraph> ExecutableGraph::instantiate(const Graph& graph) {
  const std::vector<std::size_t> order = dependency_order(graph);
  if (order.size() != graph.nodes.size()) return nullptr;

  struct Branch {
    int device;
    std::size_t length;
  };
  std::vector<Branch> branches;
  // For each node and branch: how many of the branch's nodes are done when the node is.
  std::vector<std::vector<std::size_t>> clocks(order.size());
  auto result = std::make_unique<ExecutableGraph>();
  for (const std::size_t number : order) {
    const GraphNode& node = graph.nodes[number];
    std::vector<std::size_t>& clock = clocks[number];
    clock.resize(branches.size() + 1);
    for (const std::size_t earlier : node.dependencies) {
      for (std::size_t i = 0; i < clocks[earlier].size(); ++i) {
        clock[i] = std::max(clock[i], clocks[earlier][i]);
      }
    }
    std::size_t branch = 0;
    while (branch < branches.size() &&
           (branches[branch].device != node.device || clock[branch] != branches[branch].length)) {
      ++branch;
    }
    if (branch == branches.size()) branches.push_back({node.device, 0});
    clock[branch] = ++branches[branch].length;
    result->steps_.push_back({node, branch});
  }
  result->branches_ = branches.size();
  return result;
}

Operation* ExecutableGraph::operation_of(const GraphNode& node) {
  const auto found = std::ranges::find_if(steps_, [&](const Step& step) {
    return step.node.graph == node.graph && step.node.number == node.number;
  });
  return found != steps_.end() ? &found->node.operation : nullptr;
}

void ExecutableGraph::launch(Machine::State& machine, const std::shared_ptr<Stream>& stream) {
  // Stays false if the stream drops the start, behind an earlier failure.
  const auto healthy = std::make_shared<std::atomic<bool>>(false);
  Work start{[healthy](FiberPool&) { return *healthy = true; }};
  if (last_machine_ == &machine) start.after = {last_launch_};
  const Mark started = machine.submit(stream, std::move(start));

  std::vector<Mark> done(steps_.size());
  std::vector<Mark> branch_ends(branches_);
  for (const auto& [node, branch] : steps_) {
    Work work{[healthy, run = one_run_of(node.operation)](FiberPool& fibers) {
      if (*healthy && !run(fibers)) *healthy = false;
      return true;
    }};
    for (const std::size_t earlier : node.dependencies) work.after.push_back(done[earlier]);
    if (node.dependencies.empty()) work.after = {started};
    const bool on_own_stream = branch == 0 && node.device == stream->device;
    done[node.number] = branch_ends[branch] = machine.submit(
        on_own_stream ? stream : machine.branch(*stream, node.device, branch), std::move(work));
  }

  last_machine_ = &machine;
  last_launch_ = machine.submit(stream, {.run = [healthy](FiberPool&) { return healthy->load(); },
                                         .after = std::move(branch_ends)});
}

}  // namespace belfry::hal::executor
