"""Second and third derivatives of the library, as a Laplace approximation sees them, against differences of gradients.

Each expression in t and p gets a latent variable of its own. A linear term puts the mode at 0, where the gradient of
the approximation is a simple function of the derivatives.
"""

import numpy as np
import pytest

# t is 0.3 and p is 1.4.
EXPRESSIONS = {
    "elementary": """
        exp(p * t); exp2(p * t); expm1(p * t); log(t + p); log2(t + p); log10(t + p); log1p(p * t); log1m(p * t)
        sqrt(p * t); cbrt(p * t); inv_sqrt(p + t); pow(t, p); pow(p, t); pow(p + t, t); (t - p) ^ 5; hypot(t, p)
        sin(p * t); cos(p * t); tan(p * t); asin(p * t); acos(p * t); atan(p * t); atan2(t, p); sinh(p * t)
        cosh(p * t); tanh(p * t); asinh(p * t); acosh(p + t); atanh(p * t); lmultiply(t, p + t); abs(t - p) ^ 3
        fmax(t, -p) ^ 3; fmod(t + 5, p) ^ 3; round(p + t) * t ^ 3; lambert_w0(p * t)""",
    "special": """
        inv_logit(p * t); inv_logit(p * (t - 0.3)); logit(p * t); log1p_exp(p * (t - 0.3)); log_inv_logit(p * t)
        log1m_inv_logit(p * t); log1m_exp(-p * t); inv_cloglog(p * t); log_sum_exp(t, p); log_diff_exp(p, t)
        log_mix(t, -p, t); erf(p * t); erfc(p * t); Phi(p * t); Phi_approx(p * t); inv_Phi(p * t); inv_erfc(p * t)
        std_normal_log_qf(-p * t); lgamma(p + t); tgamma(p + t); lbeta(p + t, 2 * t); lchoose(5 + p * t, t)
        owens_t(t, p); gamma_p(p, t); gamma_q(p, t + 4); inc_beta(p, 2 * p, t); inc_beta(p, 2, t + 0.4)""",
    "densities": """
        normal_lpdf(p | t, exp(t)); lognormal_lpdf(p | t, exp(t)); student_t_lpdf(2 | 3 + t, t, p)
        cauchy_lpdf(2 | t, p); logistic_lpdf(p | t, exp(t)); gumbel_lpdf(2 | t, p)
        skew_normal_lpdf(1 | t, p, 2); exp_mod_normal_lpdf(1 | t, p, 2); exponential_lpdf(p | exp(t))
        gamma_lpdf(2 | p + t, exp(t)); inv_gamma_lpdf(2 | p, exp(t)); weibull_lpdf(2 | p, exp(t))
        frechet_lpdf(2 | p, exp(t)); loglogistic_lpdf(2 | exp(t), p); pareto_lpdf(2 | p, exp(t))
        beta_lpdf(0.2 | p + t, exp(t)); beta_proportion_lpdf(0.2 | t, p); von_mises_lpdf(1 | t, p + t)
        wiener_lpdf(0.9 | p + t, 0.2, 0.4, t); double_exponential_lpdf(2 | t, p + t)""",
    "masses": """
        poisson_lpmf(0 | p * exp(t)); poisson_lpmf(3 | p * t); poisson_log_lpmf(0 | p * t); bernoulli_lpmf(0 | p * t)
        bernoulli_lpmf(1 | Phi(p * t)); bernoulli_logit_lpmf(0 | p * t); binomial_lpmf(2 | 7, p * t)
        binomial_logit_lpmf(2 | 7, p * t); beta_binomial_lpmf(0 | 7, p + t, exp(t)); neg_binomial_lpmf(2 | p, exp(t))
        neg_binomial_2_lpmf(2 | exp(t), p); neg_binomial_2_log_lpmf(2 | t, p + t)
        ordered_logistic_lpmf(2 | t, [-1, p]'); ordered_logistic_lpmf(1 | t, [p]')
        ordered_probit_lpmf(2 | t, [-1, p]'); ordered_probit_lpmf(3 | t, [-1, p]')
        categorical_logit_lpmf(2 | [t, p, 0]'); multinomial_logit_lpmf({1, 0, 2} | [t, p, 0]')
        poisson_log_glm_lpmf({1, 2} | [[1], [p]], t, [t]')""",
    "tails": """
        normal_lcdf(-2 | t, p); normal_lccdf(0.3 | t, p); lognormal_lccdf(2 | t, p); logistic_lcdf(1 | t, p)
        cauchy_lcdf(0.3 | t, p); cauchy_lccdf(2 | t, p); student_t_lcdf(0.3 | p, t, 1); student_t_lccdf(2 | 4, t, p)
        exponential_lcdf(p | exp(t)); weibull_lcdf(2 | p, exp(t)); gamma_lccdf(2 | p, exp(t))
        poisson_lccdf(0 | p * exp(t)); neg_binomial_2_lcdf(3 | exp(t), p); binomial_lcdf(2 | 7, p * t)""",
    "containers": """
        log_sum_exp([t, p, t * t]); softmax([t, p]')[1]; log_softmax([t, p]')[2]; sd([t, p, t * t]); norm2([t, p])
        variance([t, p, 0]) ^ 2; prod([t, p, t, t]); sort_asc([p, t])[1] ^ 3; dirichlet_lpdf([0.4, 0.6]' | [t + 1, p]')
        log_determinant([[p, t], [t * t, 2]]); cholesky_decompose([[p, t], [t, 2]])[2, 2]
        inverse_spd(add_diag(rep_matrix(t, 14, 14), p))[1, 2]; iterate(t, p); matrix_exp([[t, p], [-t, 0]])[1, 1]""",
}

ITERATE = """real iterate(real t, real p) {
  real x = t;
  while (x < 5) x = x * p + (x > 2 ? sin(t) : exp(t * x));
  return x;
}"""

STEP = 0.004
FIRST = np.array([-1, 9, -45, 0, 45, -9, 1]) / (60 * STEP)
SECOND = np.array([2, -27, 270, -490, 270, -27, 2]) / (180 * STEP**2)


@pytest.mark.parametrize("family", EXPRESSIONS)
def test_third_derivatives(stanchion, family):
    expressions = [part.strip() for line in EXPRESSIONS[family].splitlines() for part in line.split(";") if part]
    n = len(expressions)
    terms = "\n".join(
        f"{{ real t = theta[{i}] + x[{i}]; real p = q[{i}]; total += {expression}; }}"
        for i, expression in enumerate(expressions, 1)
    )
    start = f"""functions {{
      {ITERATE}
      real f(vector theta, vector x, vector q, vector slope) {{
        real total = -dot_product(slope, theta);
        {terms}
        return total;
      }}
      matrix covariance(vector k) {{ return diag_matrix(k); }}
    }}
    data {{ vector[{n}] slope; }}
    parameters {{ vector[{n}] x; vector[{n}] q; vector[{n}] k; }}"""

    def gradients(model, slope, points):
        answer = stanchion.log_prob(f"{start} model {{ target += {model}; }}", {"slope": slope}, points)
        return np.array([point["gradient"] for point in answer["points"]]).reshape(-1, 3, n)

    variance = 0.02
    stencil = [np.repeat([0.3 + STEP * offset, 1.4, variance], n) for offset in range(-3, 4)]
    in_t, in_p, _ = gradients("f(0 * k, x, q, slope)", np.zeros(n), stencil).transpose(1, 0, 2)
    tt, ttt, tp, ttp = FIRST @ in_t, SECOND @ in_t, FIRST @ in_p, SECOND @ in_p
    posterior = variance / (1 - variance * tt)
    expected = [ttt * (1 + posterior * tt), ttp + ttt * posterior * tp, tt / variance]

    got = gradients("laplace_marginal(f, (x, q, slope), 1, covariance, (k,))", in_t[3], stencil[3:4])[0]
    got = (got - [in_t[3], in_p[3], np.zeros(n)]) * 2 / posterior
    close = np.isclose(got, expected, rtol=1e-6, atol=1e-7).all(axis=0)
    assert [expression for expression, agrees in zip(expressions, close, strict=True) if not agrees] == []
