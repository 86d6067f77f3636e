// Written by scripts/fit_polynomials.py. The errors include the rounding of the coefficients.

// (exp(x) - 1 - x) / x^2 for |x| <= log(2) / 2. Relative error 2e-16.
real exp_polynomial__(real x) {
  real a0 = fma__(0.04166666666662422, x, 0.16666666666666644);
  real a1 = fma__(0.0013888888917182225, x, 0.008333333333356483);
  real a2 = fma__(2.480152132790082e-05, x, 0.000198412697838725);
  real a3 = fma__(2.762007931235984e-07, x, 2.755735632738527e-06);
  real x2 = x * x;
  real b0 = fma__(a1, x2, a0);
  real b1 = fma__(a3, x2, a2);
  real x4 = x2 * x2;
  real c0 = fma__(b1, x4, b0);
  real x8 = x4 * x4;
  real d0 = fma__(2.5067888009934456e-08, x8, c0);
  return fma__(d0, x, 0.5000000000000001);
}

// The same, more exactly. Relative error 6e-18.
real expm1_polynomial__(real x) {
  real a0 = fma__(0.041666666666666616, x, 0.1666666666666667);
  real a1 = fma__(0.001388888888891835, x, 0.008333333333326146);
  real a2 = fma__(2.4801587244897565e-05, x, 0.00019841269874793074);
  real a3 = fma__(2.7557350352532663e-07, x, 2.7557255422330923e-06);
  real a4 = fma__(2.0889153842354492e-09, x, 2.5105211940527772e-08);
  real x2 = x * x;
  real b0 = fma__(a1, x2, a0);
  real b1 = fma__(a3, x2, a2);
  real x4 = x2 * x2;
  real c0 = fma__(b1, x4, b0);
  real x8 = x4 * x4;
  real d0 = fma__(a4, x8, c0);
  return fma__(d0, x, 0.5);
}

// (2 atanh(s) - 2 s) / s^3 at x = s^2, for |s| <= 0.172. Relative error 5e-16.
real log_polynomial__(real x) {
  real a0 = fma__(0.2857142862668923, x, 0.3999999999989789);
  real a1 = fma__(0.181828973119034, x, 0.22222211020575702);
  real a2 = fma__(0.1461972829105586, x, 0.15331453203302298);
  real x2 = x * x;
  real b0 = fma__(a1, x2, a0);
  real x4 = x2 * x2;
  real c0 = fma__(a2, x4, b0);
  return fma__(c0, x, 0.666666666666667);
}

// The same, more exactly. Relative error 6e-17.
real long_log_polynomial__(real x) {
  real a0 = fma__(0.2857142857079389, x, 0.40000000000000896);
  real a1 = fma__(0.18181795411940763, x, 0.22222222393880456);
  real a2 = fma__(0.1326844831761253, x, 0.15386251962307823);
  real x2 = x * x;
  real b0 = fma__(a1, x2, a0);
  real b1 = fma__(0.1308999126714311, x2, a2);
  real x4 = x2 * x2;
  real c0 = fma__(b1, x4, b0);
  return fma__(c0, x, 0.6666666666666666);
}

// (log1p(t) - t) / t^2 at x = t - 0.5, for t in [0, 1]. Relative error 7e-17.
real log1p_polynomial__(real x) {
  real a0 = fma__(-0.09323036636366464, x, 0.17922493693603628);
  real a1 = fma__(-0.02894318316528283, x, 0.05108344610565985);
  real a2 = fma__(-0.009909900706201015, x, 0.01678874246991923);
  real a3 = fma__(-0.0035856668304782373, x, 0.005929012350655627);
  real a4 = fma__(-0.001344492610695784, x, 0.002187631915959559);
  real a5 = fma__(-0.0005169676846271754, x, 0.0008315238877425507);
  real a6 = fma__(-0.00020199186495708943, x, 0.00032221315811398264);
  real a7 = fma__(-8.26491948251127e-05, x, 0.00013057135872203353);
  real a8 = fma__(-2.58423308379798e-05, x, 4.136082267144181e-05);
  real a9 = fma__(-2.3232763417000677e-05, x, 3.592568775007902e-05);
  real x2 = x * x;
  real b0 = fma__(a1, x2, a0);
  real b1 = fma__(a3, x2, a2);
  real b2 = fma__(a5, x2, a4);
  real b3 = fma__(a7, x2, a6);
  real b4 = fma__(a9, x2, a8);
  real x4 = x2 * x2;
  real c0 = fma__(b1, x4, b0);
  real c1 = fma__(b3, x4, b2);
  real x8 = x4 * x4;
  real d0 = fma__(c1, x8, c0);
  real x16 = x8 * x8;
  real e0 = fma__(b4, x16, d0);
  return fma__(e0, x, -0.37813956756734246);
}

// (sin(t) - t) / t^3 at x = t^2, for |t| <= pi / 4. Relative error 2e-16.
real sin_polynomial__(real x) {
  real a0 = fma__(-0.00019841269836723315, x, 0.008333333333330922);
  real a1 = fma__(-2.5051128781943748e-08, x, 2.7557316086285917e-06);
  real x2 = x * x;
  real b0 = fma__(a1, x2, a0);
  real x4 = x2 * x2;
  real c0 = fma__(1.5917927436114762e-10, x4, b0);
  return fma__(c0, x, -0.16666666666666666);
}

// (cos(t) - 1) / t^2 at x = t^2, for |t| <= pi / 4. Relative error 2e-18.
real cos_polynomial__(real x) {
  real a0 = fma__(-0.0013888888888880656, x, 0.04166666666666664);
  real a1 = fma__(-2.75573155402686e-07, x, 2.4801587293610782e-05);
  real a2 = fma__(-1.1367791970393597e-11, x, 2.087588294741711e-09);
  real x2 = x * x;
  real b0 = fma__(a1, x2, a0);
  real x4 = x2 * x2;
  real c0 = fma__(a2, x4, b0);
  return fma__(c0, x, -0.5);
}

// (atan(t) - t) / t^3 at x = t^2 - 0.5, for |t| <= 1. Relative error 5e-17.
real atan_polynomial__(real x) {
  real a0 = fma__(-0.05481484060456278, x, 0.110814825130714);
  real a1 = fma__(-0.01617297490241559, x, 0.02913586264525836);
  real a2 = fma__(-0.0053947926178692695, x, 0.009243096221805486);
  real a3 = fma__(-0.0019209419906121511, x, 0.0031991752688914584);
  real a4 = fma__(-0.0007124843376947038, x, 0.001165063566524481);
  real a5 = fma__(-0.0002718033169802633, x, 0.0004387842457615833);
  real a6 = fma__(-0.00010556010415349084, x, 0.0001688739795597055);
  real a7 = fma__(-4.301036995607139e-05, x, 6.805202785498559e-05);
  real a8 = fma__(-1.3355622206012992e-05, x, 2.1506056444606527e-05);
  real a9 = fma__(-1.2030539590540508e-05, x, 1.8558638451283524e-05);
  real x2 = x * x;
  real b0 = fma__(a1, x2, a0);
  real b1 = fma__(a3, x2, a2);
  real b2 = fma__(a5, x2, a4);
  real b3 = fma__(a7, x2, a6);
  real b4 = fma__(a9, x2, a8);
  real x4 = x2 * x2;
  real c0 = fma__(b1, x4, b0);
  real c1 = fma__(b3, x4, b2);
  real x8 = x4 * x4;
  real d0 = fma__(c1, x8, c0);
  real x16 = x8 * x8;
  real e0 = fma__(b4, x16, d0);
  return fma__(e0, x, -0.2591604972657936);
}

// lgamma(t) / ((t - 1) (t - 2)) at x = t - 0.5, for t in [0.5, 8]. Relative error 2e-16.
real lgamma_numerator__(real x) {
  real a0 = fma__(11.775149463154866, x, 4.759530177066104);
  real a1 = fma__(10.229269647112066, x, 14.84272555836767);
  real a2 = fma__(0.7733731223434951, x, 3.8698595874794535);
  real a3 = fma__(0.00303930905302395, x, 0.07515914729231805);
  real a4 = fma__(2.4842753039921007e-08, x, 3.6322997000709905e-05);
  real x2 = x * x;
  real b0 = fma__(a1, x2, a0);
  real b1 = fma__(a3, x2, a2);
  real x4 = x2 * x2;
  real c0 = fma__(b1, x4, b0);
  real x8 = x4 * x4;
  real d0 = fma__(a4, x8, c0);
  return fma__(d0, x, 0.7631532572329334);
}

real lgamma_denominator__(real x) {
  real a0 = fma__(19.83636755316512, x, 7.000518102804598);
  real a1 = fma__(24.637392821344395, x, 29.390156698354087);
  real a2 = fma__(3.2269843258973463, x, 11.876934149093406);
  real a3 = fma__(0.03316383378382315, x, 0.4690005878551205);
  real a4 = fma__(7.585293219986485e-06, x, 0.0009580202374762216);
  real x2 = x * x;
  real b0 = fma__(a1, x2, a0);
  real b1 = fma__(a3, x2, a2);
  real x4 = x2 * x2;
  real c0 = fma__(b1, x4, b0);
  real x8 = x4 * x4;
  real d0 = fma__(a4, x8, c0);
  return fma__(d0, x, 1.0);
}

// t (lgamma(t) - (t - 0.5) log(t) + t - log(2 pi) / 2) at x = 1 / t^2, for t >= 8. Relative error 5e-16.
real stirling_polynomial__(real x) {
  real a0 = fma__(0.000793650666778305, x, -0.002777777777609829);
  real a1 = fma__(0.0008373073331717163, x, -0.000595202922260422);
  real x2 = x * x;
  real b0 = fma__(a1, x2, a0);
  real x4 = x2 * x2;
  real c0 = fma__(-0.0016532109992158745, x4, b0);
  return fma__(c0, x, 0.0833333333333333);
}

// x digamma(x) / (x - its root) for x in [0, 8]. Relative error 6e-17.
real digamma_numerator__(real x) {
  real a0 = fma__(2.8206772097026036, x, 2.4514194878284377);
  real a1 = fma__(0.38974409064854604, x, 1.473002151146653);
  real a2 = fma__(0.003549941457927868, x, 0.053150953756182576);
  real a3 = fma__(8.71166580982252e-07, x, 0.00010100106053128829);
  real x2 = x * x;
  real b0 = fma__(a1, x2, a0);
  real b1 = fma__(a3, x2, a2);
  real x4 = x2 * x2;
  real c0 = fma__(b1, x4, b0);
  real x8 = x4 * x4;
  real d0 = fma__(3.8862338261039865e-10, x8, c0);
  return fma__(d0, x, 0.6841666717870696);
}

real digamma_denominator__(real x) {
  real a0 = fma__(1.976190536798282, x, 2.321691187523326);
  real a1 = fma__(0.1721486834331798, x, 0.8085939732525333);
  real a2 = fma__(0.001027836330338111, x, 0.019058989995576904);
  real a3 = fma__(1.4516948944981406e-07, x, 2.304251776976971e-05);
  real x2 = x * x;
  real b0 = fma__(a1, x2, a0);
  real b1 = fma__(a3, x2, a2);
  real x4 = x2 * x2;
  real c0 = fma__(b1, x4, b0);
  return fma__(c0, x, 1.0);
}

// t^2 (log(t) - 0.5 / t - digamma(t)) at x = 1 / t^2, for t >= 8. Relative error 5e-15.
real far_digamma_polynomial__(real x) {
  real a0 = fma__(0.003968252368774378, x, -0.0083333333312194);
  real a1 = fma__(0.007519426560275911, x, -0.004166222285497359);
  real x2 = x * x;
  real b0 = fma__(a1, x2, a0);
  real x4 = x2 * x2;
  real c0 = fma__(-0.017719808322785194, x4, b0);
  return fma__(c0, x, 0.08333333333333288);
}

// x^2 trigamma(x) for x in [0, 8]. Relative error 4e-17.
real trigamma_numerator__(real x) {
  real a0 = fma__(10.549794259229792, x, 4.565672888744291);
  real a1 = fma__(13.487896970228864, x, 14.84330099432474);
  real a2 = fma__(3.217735264166095, x, 8.105120523603196);
  real a3 = fma__(0.12143418879418273, x, 0.8173823501917596);
  real x2 = x * x;
  real b0 = fma__(a1, x2, a0);
  real b1 = fma__(a3, x2, a2);
  real x4 = x2 * x2;
  real c0 = fma__(b1, x4, b0);
  real x8 = x4 * x4;
  real d0 = fma__(0.008116331185205751, x8, c0);
  return fma__(d0, x, 1.0);
}

real trigamma_denominator__(real x) {
  real a0 = fma__(8.904860192381598, x, 4.56567288874429);
  real a1 = fma__(6.5694166051052445, x, 9.737183927862244);
  real a2 = fma__(0.7573416168628082, x, 2.819501782780226);
  real a3 = fma__(0.008116331185282646, x, 0.11737602319687529);
  real x2 = x * x;
  real b0 = fma__(a1, x2, a0);
  real b1 = fma__(a3, x2, a2);
  real x4 = x2 * x2;
  real c0 = fma__(b1, x4, b0);
  return fma__(c0, x, 1.0);
}

// t^3 (trigamma(t) - 1 / t - 0.5 / t^2) at x = 1 / t^2, for t >= 8. Relative error 8e-16.
real far_trigamma_polynomial__(real x) {
  real a0 = fma__(0.023809522965212375, x, -0.03333333333252156);
  real a1 = fma__(0.07569552730686697, x, -0.033333002865389504);
  real a2 = fma__(0.8595514930780543, x, -0.2470379545914413);
  real x2 = x * x;
  real b0 = fma__(a1, x2, a0);
  real x4 = x2 * x2;
  real c0 = fma__(a2, x4, b0);
  return fma__(c0, x, 0.16666666666666655);
}

// erf(t) / t at x = t^2, for |t| <= 1. Relative error 2e-17.
real erf_polynomial__(real x) {
  real a0 = fma__(0.11283791670944177, x, -0.3761263890318352);
  real a1 = fma__(0.005223977606107722, x, -0.02686617064311011);
  real a2 = fma__(0.00012055293562614986, x, -0.0008548325928818359);
  real a3 = fma__(1.6447128423738773e-06, x, -1.4924712037567145e-05);
  real a4 = fma__(1.3710883008510822e-08, x, -1.6206290476558317e-07);
  real x2 = x * x;
  real b0 = fma__(a1, x2, a0);
  real b1 = fma__(a3, x2, a2);
  real b2 = fma__(-7.779292460395598e-10, x2, a4);
  real x4 = x2 * x2;
  real c0 = fma__(b1, x4, b0);
  real x8 = x4 * x4;
  real d0 = fma__(b2, x8, c0);
  return fma__(d0, x, 1.1283791670955126);
}

// exp(x^2) erfc(x) for x >= 0. Relative error 1e-16.
real erfcx_numerator__(real x) {
  real a0 = fma__(2.9080470891294103, x, 2.426161203526909);
  real a1 = fma__(1.2044071067209097, x, 2.231628024755561);
  real a2 = fma__(0.13934992864277804, x, 0.4759074744269432);
  real a3 = fma__(0.004529907622278664, x, 0.02991831745645042);
  real a4 = fma__(2.1243528948140076e-05, x, 0.00044063340499099474);
  real x2 = x * x;
  real b0 = fma__(a1, x2, a0);
  real b1 = fma__(a3, x2, a2);
  real x4 = x2 * x2;
  real c0 = fma__(b1, x4, b0);
  real x8 = x4 * x4;
  real d0 = fma__(a4, x8, c0);
  return fma__(d0, x, 1.0);
}

real erfcx_denominator__(real x) {
  real a0 = fma__(5.918916391939577, x, 3.5545403706224246);
  real a1 = fma__(4.3516816276836, x, 6.108122380644231);
  real a2 = fma__(0.8696479531708334, x, 2.254284209335307);
  real a3 = fma__(0.05341933817609911, x, 0.25098701716046423);
  real a4 = fma__(0.0007810023755138992, x, 0.008047878796699243);
  real x2 = x * x;
  real b0 = fma__(a1, x2, a0);
  real b1 = fma__(a3, x2, a2);
  real b2 = fma__(3.765317469095368e-05, x2, a4);
  real x4 = x2 * x2;
  real c0 = fma__(b1, x4, b0);
  real x8 = x4 * x4;
  real d0 = fma__(b2, x8, c0);
  return fma__(d0, x, 1.0);
}

// inv_Phi(0.5 + q) / q at x = 0.1875 - q^2, for x >= 0. Relative error 5e-17.
real central_quantile_numerator__(real x) {
  real a0 = fma__(3325.6796570092106, x, 171.55649316788387);
  real a1 = fma__(161429.90896357098, x, 32037.789708230655);
  real a2 = fma__(473424.4055582925, x, 411654.68464044784);
  real a3 = fma__(11419.045555426826, x, 188061.56772115154);
  real x2 = x * x;
  real b0 = fma__(a1, x2, a0);
  real b1 = fma__(a3, x2, a2);
  real x4 = x2 * x2;
  real c0 = fma__(b1, x4, b0);
  return fma__(c0, x, 3.460893689505728);
}

real central_quantile_denominator__(real x) {
  real a0 = fma__(1107.2244846796218, x, 52.84006022382846);
  real a1 = fma__(67128.63147790151, x, 11754.852443310321);
  real a2 = fma__(296743.8397462, x, 202574.8057732066);
  real a3 = fma__(25916.140595315348, x, 174628.50126254387);
  real x2 = x * x;
  real b0 = fma__(a1, x2, a0);
  real b1 = fma__(a3, x2, a2);
  real x4 = x2 * x2;
  real c0 = fma__(b1, x4, b0);
  return fma__(c0, x, 1.0);
}

// -inv_Phi(exp(-r^2)) at x = r - 1.5, for r in [1.5, 28]. Relative error 8e-17.
real tail_quantile_numerator__(real x) {
  real a0 = fma__(7.113054610672835, x, 4.759498856440136);
  real a1 = fma__(2.7130321880573947, x, 5.671257018820377);
  real a2 = fma__(0.1564609531706695, x, 0.8180467002126861);
  real a3 = fma__(0.0012491410378646902, x, 0.018412373277877037);
  real a4 = fma__(6.811888235217384e-07, x, 4.404110958656598e-05);
  real x2 = x * x;
  real b0 = fma__(a1, x2, a0);
  real b1 = fma__(a3, x2, a2);
  real b2 = fma__(3.2275990002316143e-09, x2, a4);
  real x4 = x2 * x2;
  real c0 = fma__(b1, x4, b0);
  real x8 = x4 * x4;
  real d0 = fma__(b2, x8, c0);
  return fma__(d0, x, 1.2513729290570323);
}

real tail_quantile_denominator__(real x) {
  real a0 = fma__(2.446987175755763, x, 2.4176229480424656);
  real a1 = fma__(0.4561209854560833, x, 1.360168325656841);
  real a2 = fma__(0.011834765863479224, x, 0.09456875802166162);
  real a3 = fma__(3.0432906669508605e-05, x, 0.0008390323983123403);
  real a4 = fma__(2.28225405109784e-09, x, 4.782528027562607e-07);
  real x2 = x * x;
  real b0 = fma__(a1, x2, a0);
  real b1 = fma__(a3, x2, a2);
  real x4 = x2 * x2;
  real c0 = fma__(b1, x4, b0);
  real x8 = x4 * x4;
  real d0 = fma__(a4, x8, c0);
  return fma__(d0, x, 1.0);
}

// Digit i of 2 / pi, in base 2^24.
int two_over_pi_digit__(int i) {
  return select__(i == 1, 10680707, 0) + select__(i == 2, 7228996, 0) + select__(i == 3, 1387004, 0)
         + select__(i == 4, 2578385, 0) + select__(i == 5, 16069853, 0) + select__(i == 6, 12639074, 0)
         + select__(i == 7, 9804092, 0) + select__(i == 8, 4427841, 0) + select__(i == 9, 16666979, 0)
         + select__(i == 10, 11263675, 0) + select__(i == 11, 12935607, 0) + select__(i == 12, 2387514, 0)
         + select__(i == 13, 4345298, 0) + select__(i == 14, 14681673, 0) + select__(i == 15, 3074569, 0)
         + select__(i == 16, 13734428, 0) + select__(i == 17, 16653803, 0) + select__(i == 18, 1880361, 0)
         + select__(i == 19, 10960616, 0) + select__(i == 20, 8533493, 0) + select__(i == 21, 3062596, 0)
         + select__(i == 22, 8710556, 0) + select__(i == 23, 7349940, 0) + select__(i == 24, 6258241, 0)
         + select__(i == 25, 3772886, 0) + select__(i == 26, 3769171, 0) + select__(i == 27, 3798172, 0)
         + select__(i == 28, 8675211, 0) + select__(i == 29, 12450088, 0) + select__(i == 30, 3874808, 0)
         + select__(i == 31, 9961438, 0) + select__(i == 32, 366607, 0) + select__(i == 33, 15675153, 0)
         + select__(i == 34, 9132554, 0) + select__(i == 35, 7151469, 0) + select__(i == 36, 3571407, 0)
         + select__(i == 37, 2607881, 0) + select__(i == 38, 12013382, 0) + select__(i == 39, 4155038, 0)
         + select__(i == 40, 6285869, 0) + select__(i == 41, 7677882, 0) + select__(i == 42, 13102053, 0)
         + select__(i == 43, 15825725, 0) + select__(i == 44, 473591, 0) + select__(i == 45, 9065106, 0)
         + select__(i == 46, 15363067, 0) + select__(i == 47, 6271263, 0) + select__(i == 48, 9264392, 0)
         + select__(i == 49, 5636912, 0) + select__(i == 50, 4652155, 0);
}
