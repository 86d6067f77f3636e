// A problem's observations as a function of its parameters, with the gradient from one transposed solve.
//
// The solution u makes the residual F(u, m; v) zero for all v, and the observations are P u and some functionals
// J(u, m). For a seed s, let L = s . (P u, J) - F(u, m; z), where the multiplier z makes dL/du zero at the free dofs.
// The gradient is then dL/dm, and dL/du at the dofs that take their values from m.
#pragma once

#include "fem/problem.hpp"
#include "ir/external.hpp"

namespace stanchion::fem {

// A function or a constant, with the values that it has unless it is a parameter.
struct Variable {
  bool is_function = false;
  std::vector<double> values;
};

// A form, and the variables that are its inputs.
struct Wired {
  std::shared_ptr<const Form> form;  // Null for zero.
  std::vector<int> coefficients;
  std::vector<int> constants;
};

struct Parameter {
  int variable = 0;
  ir::External::Shape shape;
  Wired derivative;  // dL/dm. For a constant, the part of it in each cell.
};

struct ObservedProblem {
  std::shared_ptr<const Mesh> mesh;
  int mesh_version = 0;
  sparse::DeviceOptions device;
  std::vector<Variable> variables;
  int solution = 0, multiplier = 0, seeds = 0;  // Variables. The seeds are those of the functionals.
  std::vector<Parameter> parameters;

  bool linear = true;
  ProblemDefinition definition;  // Its forms come from the next two.
  Wired matrix, vector;
  std::vector<int> boundary_values;

  // Each row of P has `row_length` dofs and weights.
  int row_length = 1;
  Indices dofs;
  std::vector<double> weights;
  std::vector<Wired> functionals;
  ir::External::Shape result_shape;

  Wired load;      // d(s . J)/du
  Wired reaction;  // dL/du, without P.
};

// A solve that fails rejects the point.
std::shared_ptr<const ir::External> make_external(ObservedProblem problem);

}  // namespace stanchion::fem
