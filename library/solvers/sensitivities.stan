// Gives a solver's result its derivative. Column i of the sensitivities is the gradient of values[i] in the inputs.
vector with_sensitivities__(vector values, matrix sensitivities, vector inputs) {
  vector[size(values)] result = values;
  @adjoint(result) {
    add_adjoint__(inputs, sensitivities * adjoint__(result));
  }
  return result;
}
