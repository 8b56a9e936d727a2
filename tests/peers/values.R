# Prints R's figures for the simulated data in scripts/data. The tests read them from values.json, and need no R.
#
#     Rscript tests/peers/values.R > tests/peers/values.json
#
# Where no package is named, the published formula is written out in base R.
suppressMessages({
  library(pROC); library(survival); library(lme4); library(survey); library(mvtnorm); library(brglm2)
})
packages <- c("brglm2", "epiR", "lme4", "mice", "mvtnorm", "pROC", "psych", "rpart", "survey", "survival")
out <- list(versions = c(R = format(getRversion()), sapply(packages, \(p) format(packageVersion(p)), simplify = FALSE)))
bundled <- function(name) read.csv(file.path("scripts/data", paste0(name, ".csv")))
curve_of <- function(y, x) roc(as.numeric(y), as.numeric(x), levels = 0:1, direction = "<")
area <- function(y, x) as.numeric(auc(curve_of(y, x)))
logistic <- function(formula, rows, ...) glm(formula, binomial, rows, control = list(epsilon = 1e-12), ...)
ends <- function(name, figures) setNames(as.list(as.numeric(figures)), paste0(name, c("", "_low", "_high")))
area_ends <- function(y, x) ends("auc", ci.auc(curve_of(y, x))[c(2, 1, 3)])
wald <- function(fit, term) coef(fit)[term] + c(0, -1, 1) * qnorm(.975) * sqrt(vcov(fit)[term, term])
weights_of <- function(fit) list(weight = coef(fit), se = sqrt(diag(vcov(fit))))

# Tests and markers ----------------------------------------------------------------------------------------------------

patients <- function(name) transform(
  bundled(name), y = ill == "yes", rapid = rapid == "pos", high = marker >= 4, many = score >= 9,
  band = factor(findInterval(score, c(6, 8, 10, 12)))
) |> transform(vote = rapid + high + many >= 2)
clinic <- patients("clinic")
second <- patients("second_clinic")
counts <- function(rows, test) with(rows, list(
  tp = sum(get(test) & y), fp = sum(get(test) & !y), fn = sum(!get(test) & y), tn = sum(!get(test) & !y)
))
wilson <- function(k, n) c(k / n, prop.test(k, n, correct = FALSE)$conf.int)
accuracy <- function(n) c(n, ends("sens", wilson(n$tp, n$tp + n$fn)), ends("spec", wilson(n$tn, n$tn + n$fp)))
out$vote <- sapply(c("rapid", "high", "many", "vote"), \(test) accuracy(counts(clinic, test)), simplify = FALSE)
out$vote_validated <- accuracy(counts(second, "vote"))
changed <- with(clinic, c(sum(vote == y & rapid != y), sum(vote != y & rapid == y)))
out$mcnemar <- list(gained = changed[1], lost = changed[2], p_value = binom.test(changed)$p.value)
tree <- rpart::rpart(factor(y) ~ rapid + high + many, clinic, maxdepth = 3)
out$tree_accuracy <- mean(predict(tree, second, type = "class") == second$y)

curves <- with(clinic, list(marker = curve_of(y, marker), score = curve_of(y, score)))
out$roc <- with(clinic, list(
  marker = area_ends(y, marker), score = c(area_ends(y, score), p_value = roc.test(curves$marker, curves$score)$p.value)
))
points <- transform(coords(curves$marker), cutoff = c(sort(unique(clinic$marker)), Inf))
out$points <- with(points, list(cutoff = head(cutoff, -1), sens = head(sensitivity, -1), spec = head(specificity, -1)))
out$cut_at_spec <- min(points$cutoff[points$specificity >= .9])

grades <- table(clinic$band, !clinic$y)
out$grades <- list(
  present = c(grades[, 1]), absent = c(grades[, 2]), posterior = c(prop.table(grades, 1)[, 1]),
  lr = apply(grades, 1, \(n) {
    subset(epiR::epi.tests(as.table(rbind(n, colSums(grades) - n)))$detail, statistic == "lr.pos")$est
  })
)
graded <- logistic(y ~ band + rapid, clinic)
out$graded_risks <- lapply(list("-" = FALSE, "+" = TRUE), \(result) {
  predict(graded, data.frame(band = factor(0:4), rapid = result), type = "response")
})
out$describe <- with(clinic, c(
  list(n = c(table(ill)), mean = c(tapply(marker, ill, mean)), sd = c(tapply(marker, ill, sd))),
  lapply(list(q1 = .25, median = .5, q3 = .75), \(p) c(tapply(marker, ill, quantile, p)))
))

# Begg and Greenes (1983), with the delta method's errors.
screening <- xtabs(n ~ smear + cancer, bundled("screening"))
tested <- rowSums(screening)
checked <- rowSums(screening[, c("no", "yes")])
risk <- screening[, "yes"] / checked
corrected <- function(p, side) {
  share <- (tested * p / sum(tested * p))[[side]]
  c(share, share * (1 - share) * sqrt(sum(tested) / prod(tested) + sum((1 - p) / (checked * p))))
}
out$checked_after <- list(
  sens = corrected(risk, "positive"), spec = corrected(1 - risk, "negative"), base_rate = weighted.mean(risk, tested)
)

# Formulas -------------------------------------------------------------------------------------------------------------

full <- logistic(y ~ marker + score + rapid, clinic)
link <- predict(full, second, se.fit = TRUE)
odds <- link$fit
risks <- plogis(odds)
out$weights <- weights_of(full)
out$calibration <- c(
  brier = mean((risks - second$y)^2), ends("calibration_intercept", wald(logistic(y ~ offset(odds), second), 1)),
  ends("calibration_slope", wald(logistic(y ~ odds, second), 2))
)
out$observed_expected <- mean(second$y) / mean(risks)
out$validated <- area_ends(second$y, odds)
out$predicted <- lapply(list(probability = 0, probability_low = -1, probability_high = 1), \(side) {
  head(plogis(odds + side * qnorm(.975) * link$se.fit), 5)
})
benefit <- function(acted, y, t, w = 1) mean(w * acted * (y - (1 - y) * t / (1 - t)))
out$net_benefit <- lapply(list(f = risks, everyone = 1, "no one" = 0), \(p) {
  sapply(c(.1, .2, .3, .5), \(t) benefit(p >= t, second$y, t))
})
predictors <- c("marker", "score", "rapid")
out$equal_auc <- area(second$y, as.matrix(second[predictors]) %*% (1 / sapply(clinic[predictors], sd)))
out$best_auc <- area(second$y, second[[predictors[which.max(cor(clinic[predictors], clinic$y))]]])
out$against_score <- list(
  auc_diff = area(second$y, odds) - area(second$y, second$score),
  p_value = roc.test(curve_of(second$y, odds), curve_of(second$y, second$score))$p.value
)
ratio <- anova(logistic(y ~ marker + rapid, clinic), full, test = "LRT")
out$likelihood_ratio <- list(chi2 = ratio$Deviance[2], lr_p_value = ratio$`Pr(>Chi)`[2])
linear <- list(lm(y ~ rapid, clinic), lm(y ~ rapid + high + many, clinic))
f_test <- anova(linear[[1]], linear[[2]])
out$increment <- list(
  r2_base = summary(linear[[1]])$r.squared, r2_full = summary(linear[[2]])$r.squared,
  f = f_test$F[2], df1 = f_test$Df[2], df2 = f_test$Res.Df[2]
)
highest <- max(clinic$marker[!clinic$y])
firth <- glm(
  y ~ I(marker > highest) + score, binomial, clinic,
  method = "brglmFit", start = rep(0, 3), slowit = .3, maxit = 1000, epsilon = 1e-9
)
out$firth <- list(separated_above = highest, weight = coef(firth))

hospitals <- transform(bundled("hospitals"), y = died == "yes", confused = confused == "yes")
out$complete_cases <- weights_of(logistic(y ~ age + urea + confused, hospitals))
copies <- mice::mice(
  hospitals[c("y", "age", "urea", "confused", "breathing", "smoking")], m = 200, maxit = 1, seed = 1, printFlag = FALSE
)
pooled <- summary(mice::pool(with(copies, glm(y ~ age + urea + confused, binomial))))
out$imputed <- list(weight = pooled$estimate, se = pooled$std.error)
centres <- sapply(sort(unique(hospitals$hospital)), \(centre) {
  own <- hospitals$hospital == centre
  p <- predict(logistic(y ~ age + confused + factor(smoking), hospitals[!own, ]), hospitals[own, ], type = "response")
  c(area(hospitals$y[own], p), mean(hospitals$y[own]) / mean(p))
})
out$centres <- list(auc = centres[1, ], observed_expected = centres[2, ])
hospitals$old <- with(hospitals, round(-7 + .05 * age + .1 * breathing + .9 * confused, 9))
out$given <- with(hospitals, list(auc = area(y, old), observed_expected = mean(y) / mean(plogis(old))))
out$shifted <- c(coef(logistic(y ~ offset(old), hospitals)), 1)
out$recalibrated <- coef(logistic(y ~ old, hospitals))
pairs <- combn(c(predictors, "sex"), 2, \(pair) logistic(reformulate(pair, "y"), clinic), simplify = FALSE)
best_pair <- pairs[[which.min(sapply(pairs, deviance))]]
out$best_pair <- list(items = labels(terms(best_pair)), auc = area(second$y, predict(best_pair, second)))

# Study designs --------------------------------------------------------------------------------------------------------

# Obuchowski and Rockette (1995), with jackknife covariances and Hillis' (2007) degrees of freedom.
readings <- bundled("reader_study")
mann_whitney <- function(y, x) (mean(rank(x)[y == 1]) - (sum(y) + 1) / 2) / sum(y == 0)
gains <- \(rows) sapply(split(rows, rows$reader), with, mann_whitney(ill, aided) - mann_whitney(ill, unaided))
gain <- gains(readings)
left_out <- t(sapply(unique(readings$case), \(one) gains(readings[readings$case != one, ])))
covariances <- cov(left_out) * (nrow(left_out) - 1)^2 / nrow(left_out)
total <- var(gain) + length(gain) * max(mean(covariances[upper.tri(covariances)]), 0)
df <- (total / var(gain))^2 * (length(gain) - 1)
error <- sqrt(total / length(gain))
out$readers <- c(
  ends("difference", mean(gain) + c(0, -1, 1) * qt(.975, df) * error), p_value = 2 * pt(-abs(mean(gain)) / error, df)
)

# The same rows as a plain cluster sample; the areas' errors are Obuchowski's (1997).
readings <- transform(readings, a = as.numeric(unaided >= 6), b = as.numeric(aided >= 6))
design <- svydesign(~case, data = readings, weights = ~1)
spec <- svymean(~ I(1 - a), subset(design, ill == 0))
out$clustered_spec <- list(spec = coef(spec), se = c(SE(spec)), clusters = length(unique(readings$case)))
out$clustered_p_value <- c(svyttest(I((b == ill) - (a == ill)) ~ 0, design)$p.value)
placements <- function(x, y = readings$ill == 1) {
  ahead <- (sign(outer(x[y], x[!y], "-")) + 1) / 2
  centred <- ahead - mean(ahead)
  parts <- c(rowMeans(centred) / sum(y), colMeans(centred) / sum(!y))
  tapply(parts, c(readings$case[y], readings$case[!y]), sum)
}
cluster_error <- function(parts) {
  group <- tapply(readings$ill, readings$case, mean)
  sqrt(sum(tapply(parts, group, \(own) sum(own^2) * length(own) / (length(own) - 1))))
}
out$clustered_areas <- with(readings, c(
  area(ill, aided), cluster_error(placements(aided)),
  area(ill, unaided) - area(ill, aided), cluster_error(placements(unaided) - placements(aided))
))

# Weights are one over the chance of being uncensored (Graf et al. 1999).
cohort <- bundled("cohort")
event <- with(cohort, died == 1 & years <= 5)
uncensored <- survfit(Surv(years, 1 - died) ~ 1, cohort)
w <- (event | cohort$years > 5) / stepfun(uncensored$time, c(1, uncensored$surv), right = TRUE)(pmin(cohort$years, 5))
out$follow_up <- with(cohort, list(
  observed_expected = (1 - summary(survfit(Surv(years, died) ~ 1), times = 5)$surv) / mean(risk),
  auc = weighted.mean((sign(outer(risk[event], risk[!event], "-")) + 1) / 2, outer(w[event], w[!event])),
  brier = weighted.mean((event - risk)^2, w)
))
out$follow_up_benefit <- benefit(cohort$risk >= .3, event, .3, w / mean(w))

# Judges ---------------------------------------------------------------------------------------------------------------

applicants <- bundled("applicants")
ratings <- unclass(xtabs(rating ~ applicant + rater, bundled("ratings")))
cues <- as.matrix(applicants[c("grades", "essay", "interview")])
mark <- applicants$final_mark
world <- lm(mark ~ cues)
out$lens <- as.list(rowMeans(apply(ratings, 2, \(rating) {
  policy <- lm(rating ~ cues)
  c(
    achievement = cor(rating, mark), g = cor(fitted(policy), fitted(world)), rs = cor(rating, fitted(policy)),
    re = cor(mark, fitted(world)), c = cor(resid(policy), resid(world)),
    linear_accuracy = cor(fitted(policy), mark), residual_accuracy = cor(resid(policy), mark)
  )
})))
odd_even <- function(rating, terms) mean(sapply(0:1, \(side) {
  half <- seq_along(rating) %% 2 == side
  cor(cbind(1, terms[!half, ]) %*% coef(lm(rating[half] ~ terms[half, ])), rating[!half])
}))
residuals <- resid(lm(ratings ~ cues))
out$cv_r <- list(
  linear = apply(ratings, 2, odd_even, cues),
  communal = sapply(1:6, \(judge) odd_even(ratings[, judge], cbind(cues, rowMeans(residuals[, -judge]))))
)
survey <- bundled("survey")
vignettes <- transform(bundled("vignettes"), y = appendicitis == "yes")
answers <- t(survey[vignettes$vignette])
held_out <- sapply(seq_len(nrow(vignettes)), \(one) {
  predict(logistic(y ~ pain + temperature + white_cells, vignettes[-one, ]), vignettes[one, ])
})
levelled <- sweep(answers, 2, colMeans(answers, na.rm = TRUE))
out$judges_against_formula <- list(
  formula = area(vignettes$y, held_out), composite = area(vignettes$y, rowMeans(levelled, na.rm = TRUE))
)

icc <- psych::ICC(ratings, lmer = FALSE)
out$icc <- setNames(as.list(icc$results$ICC), tolower(icc$results$type))
out$icc3_ends <- unlist(icc$results[3, c("lower bound", "upper bound")])
squares <- icc$stats["MS", ]
out$noise <- c((squares[[2]] - squares[[3]]) / nrow(ratings), squares[[3]])
krippendorff <- function(table, distance) {
  units <- Filter(\(unit) length(unit) > 1, apply(table, 1, na.omit, simplify = FALSE))
  apart <- \(values) sum(outer(values, values, distance)) / (length(values) - 1)
  1 - sum(sapply(units, apart)) / apart(unlist(units))
}
out$icc$alpha <- krippendorff(ratings, \(a, b) (a - b)^2)
# Fleiss' kappa and AC1 with gaps, and their errors, as in Gwet's Handbook of Inter-Rater Reliability (2014).
categories <- function(table) {
  tallies <- sapply(1:4, \(k) rowSums(table == k, na.rm = TRUE))
  raters <- rowSums(tallies)
  agreed <- rowSums(tallies * (tallies - 1)) / (raters * (raters - 1))
  shares <- colMeans(tallies / raters)
  beyond <- function(by_chance) {
    chance <- c(tallies %*% by_chance) / raters
    each <- (agreed - mean(chance)) / (1 - mean(chance))
    linearised <- each - 2 * (1 - mean(each)) * (chance - mean(chance)) / (1 - mean(chance))
    c(mean(each), sd(linearised) / sqrt(length(each)))
  }
  both <- rbind(fleiss = beyond(shares), ac1 = beyond((1 - shares) / 3))
  cohen <- psych::cohen.kappa(na.omit(table[, 1:2]))
  list(
    panel = c(as.list(both[, 1]), alpha = krippendorff(table, `!=`)), se = as.list(both[, 2]),
    kappa = cohen$kappa, weighted_kappa = cohen$weighted.kappa
  )
}
banded <- matrix(findInterval(ratings, c(45, 55, 65)) + 1, nrow(ratings))
out$categories <- list(complete = categories(banded), gaps = categories(replace(banded, ratings %% 7 == 0, NA)))

# Reviews, and no reference standard -----------------------------------------------------------------------------------

normal <- statmod::gauss.quad.prob(60, "normal")
maximum <- function(start, loglik) {
  found <- nlminb(start, \(p) -loglik(p), control = list(rel.tol = 1e-13, iter.max = 2000, eval.max = 4000))
  list(at = found$par, loglik = -found$objective)
}

# The bivariate binomial model, integrated on a fine grid, since glmer has only Laplace's approximation for it.
dimer <- bundled("dimer_studies")
grid <- expand.grid(u = seq(-6, 6, .08), v = seq(-6, 6, .08))
mass <- dnorm(grid$u) * dnorm(grid$v) * .08^2
review <- maximum(c(2, 0, .5, .5, 0), \(p) {
  sens <- plogis(p[1] + p[3] * grid$u)
  spec <- plogis(p[2] + p[4] * (tanh(p[5]) * grid$u + grid$v / cosh(p[5])))
  each <- \(tp, fp, fn, tn) log(sum(mass * dbinom(tp, tp + fn, sens) * dbinom(tn, tn + fp, spec)))
  sum(with(dimer, mapply(each, tp, fp, fn, tn)))
})
out$pool <- with(review, list(
  sens = plogis(at[1]), spec = plogis(at[2]), sens_sd = at[3], spec_sd = at[4], correlation = tanh(at[5]),
  loglik = loglik
))

scans <- transform(bundled("ct_mri_studies"), mri = as.numeric(test == "MRI"), since = year - 2012)
bivariate <- function(rows, terms = NULL) {
  long <- rbind(
    transform(rows, right = tp, wrong = fn, sens = 1, spec = 0),
    transform(rows, right = tn, wrong = fp, sens = 0, spec = 1)
  )
  terms <- c("0", "sens", "spec", terms, "(0 + sens + spec | study)")
  glmer(reformulate(terms, "cbind(right, wrong)"), long, binomial, control = glmerControl("bobyqa"))
}
effects <- function(rows, covariate) {
  terms <- paste0(c("sens:", "spec:"), covariate)
  fit <- bivariate(rows, terms)
  list(
    estimate = fixef(fit)[3:4], se = sqrt(diag(vcov(fit)))[3:4],
    lr_p_value = sapply(2:1, \(kept) anova(bivariate(rows, terms[kept]), fit)$`Pr(>Chisq)`[2])
  )
}
out$pool_by <- list(
  direct = effects(subset(scans, study %in% study[duplicated(study)]), "mri"), "all studies" = effects(scans, "mri")
)
out$pool_over <- effects(subset(scans, test == "CT"), "since")

# Two latent classes; where tests err together, with one probit loading on a normal effect (Qu, Tan and Kutner 1996).
villages <- bundled("villages")
latent <- function(tests, across = NULL, correlated = FALSE) {
  cells <- aggregate(villages["n"], villages[c(tests, across)], sum)
  results <- as.matrix(cells[tests] == "pos")
  group <- if (is.null(across)) rep(1, nrow(cells)) else as.integer(factor(cells[[across]]))
  k <- length(tests)
  chance <- function(probits, loading) {
    at <- outer(probits * sqrt(1 + loading^2), loading * normal$nodes, "+")
    c(exp(results %*% pnorm(at, log.p = TRUE) + (!results) %*% pnorm(-at, log.p = TRUE)) %*% normal$weights)
  }
  fit <- maximum(c(rep(1, 2 * k), rep(-.5, max(group)), if (correlated) .5), \(p) {
    loading <- if (correlated) tail(p, 1) else 0
    rate <- pnorm(p[2 * k + group])
    sum(cells$n * log(rate * chance(p[1:k], loading) + (1 - rate) * chance(-p[k + 1:k], loading)))
  })
  saturated <- sum(cells$n * log(cells$n / ave(cells$n, group, FUN = sum)))
  with(fit, list(
    sens = pnorm(at[1:k]), spec = pnorm(at[k + 1:k]), base_rate = I(pnorm(at[2 * k + 1:max(group)])),
    fit = list(
      loglik = loglik, g2 = 2 * (saturated - loglik), df = max(group) * (2^k - 1) - length(at),
      bic = -2 * loglik + length(at) * log(sum(cells$n))
    )
  ))
}
four <- c("smear", "antigen", "pcr", "serology")
out$latent <- list(independent = latent(four), correlated = latent(four, correlated = TRUE))
out$hui_walter <- latent(c("smear", "antigen"), "village")

# Batteries and hiring -------------------------------------------------------------------------------------------------

printed <- read.csv("scripts/data/battery.csv", row.names = 1, colClasses = "character")
battery <- apply(printed, 1:2, \(cell) as.numeric(gsub("*", "", cell, fixed = TRUE)))
battery[upper.tri(battery)] <- t(battery)[upper.tri(battery)]
dimnames(battery) <- NULL
# The chance that at least `k` of the first `n` normal scores pass `cut`, and that any others pass `also`.
at_least <- function(k, n, cut, correlations, also = NULL, algorithm = Miwa()) {
  patterns <- as.matrix(expand.grid(rep(list(c(-1, 1)), n)))
  sum(apply(patterns[rowSums(patterns > 0) >= k, , drop = FALSE], 1, \(side) {
    signs <- c(side, rep(1, length(also)))
    pmvnorm(lower = c(side * cut, also), corr = correlations * outer(signs, signs), algorithm = algorithm)
  }))
}
set.seed(1)
out$positives <- sapply(1:3, at_least, 6, qnorm(.95), battery, algorithm = GenzBretz(1e5, abseps = 1e-6))

among <- battery[1:3, 1:3]
validity <- c(.45, .25, .4)
gap <- c(.8, .1, .2)
by_weights <- function(weights) {
  weights <- weights / sqrt(c(weights %*% among %*% weights))
  r <- sum(weights * validity)
  apart <- sum(weights * gap)
  cut <- uniroot(\(x) .75 * pnorm(-x) + .25 * pnorm(-x - apart) - .2, c(-5, 5), tol = 1e-10)$root
  list(
    ppv = c(pmvnorm(lower = c(qnorm(.8), 0), corr = matrix(c(1, r, r, 1), 2))) / .2,
    mean_z = r * dnorm(qnorm(.8)) / .2, impact_ratio = pnorm(-cut - apart) / pnorm(-cut)
  )
}
by_passes <- function(k) {
  cut <- uniroot(\(x) at_least(k, 3, x, among) - .2, c(-2, 2), tol = 1e-10)$root
  with_performance <- unname(rbind(cbind(among, validity), c(validity, 1)))
  above <- Vectorize(\(z) at_least(k, 3, cut, with_performance, z) / .2)
  list(ppv = above(0), mean_z = integrate(above, -6, 6)$value - 6)
}
out$select <- list(
  words = by_weights(c(1, 0, 0)), equal = by_weights(rep(1, 3)), regression = by_weights(solve(among, validity)),
  hurdles = by_passes(3), vote = by_passes(2)
)

cat(jsonlite::toJSON(out, auto_unbox = TRUE, digits = I(10), pretty = TRUE), "\n", sep = "")
