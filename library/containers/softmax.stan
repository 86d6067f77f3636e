// Sums of exponentials.

// What to subtract before exponentiating: the greatest element if that is finite. It cancels, so it has no derivative.
real exponent_shift__(vector x) {
  real greatest = negative_infinity();
  for (i in 1:size(x)) greatest = max__(cancelling__(x[i]), greatest);
  return select__(abs__(greatest) < positive_infinity(), greatest, 0.0);
}

real log_sum_exp(vector x) {
  real shift = exponent_shift__(x);
  real total = sum_of__(size(x), i, exp(x[i] - shift));
  // When every element is -inf, their adjoints are 0 rather than NaN.
  return shift + with_gradient__(log(total), total, select__(total > 0, 1 / total, 0.0));
}

real log_sum_exp(row_vector x) { return log_sum_exp(x'); }
real log_sum_exp(matrix A) { return log_sum_exp(to_vector(A)); }
real log_sum_exp(array[] real x) { return log_sum_exp(to_vector(x)); }

vector softmax(vector x) {
  vector[size(x)] weights = exp(x - exponent_shift__(x));
  return weights * inv(sum(weights));
}

vector log_softmax(vector x) {
  require_not_empty__(x, "The vector");
  return x - log_sum_exp(x);
}

row_vector softmax(row_vector x) { return softmax(x')'; }
array[] vector softmax(array[] vector x) { return array_of__(size(x), i, softmax(x[i])); }
array[] row_vector softmax(array[] row_vector x) { return array_of__(size(x), i, softmax(x[i])); }
row_vector log_softmax(row_vector x) { return log_softmax(x')'; }
array[] vector log_softmax(array[] vector x) { return array_of__(size(x), i, log_softmax(x[i])); }
array[] row_vector log_softmax(array[] row_vector x) { return array_of__(size(x), i, log_softmax(x[i])); }

// The weights multiply the exponentials, so that a weight of 0 still has a derivative.
real log_mixture__(vector theta, vector lambda) {
  require_same_size__(size(theta), "the number of weights", size(lambda), "the number of log densities");
  for (k in 1:size(theta)) check_probability__(theta[k], "A weight");
  check_each_finite__(lambda, "A log density");
  real shift = exponent_shift__(vector_of__(size(theta), k, select__(theta[k] > 0, lambda[k], negative_infinity())));
  // The cap only meets components without weight, whose product would be NaN.
  return shift + log(sum_of__(size(theta), k, theta[k] * exp(min__(lambda[k] - shift, 700.0))));
}

real log_mix(vector theta, vectors lambda) { return log_mixture__(theta, to_vector(lambda)); }
real log_mix(row_vector theta, vectors lambda) { return log_mixture__(theta', to_vector(lambda)); }
real log_mix(array[] real theta, vectors lambda) { return log_mixture__(to_vector(theta), to_vector(lambda)); }
real log_mix(vector theta, array[] real lambda) { return log_mixture__(theta, to_vector(lambda)); }
real log_mix(row_vector theta, array[] real lambda) { return log_mixture__(theta', to_vector(lambda)); }
real log_mix(array[] real theta, array[] real lambda) { return log_mixture__(to_vector(theta), to_vector(lambda)); }
