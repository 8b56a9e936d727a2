suppressMessages(library(lme4))
review <- read.csv(commandArgs(trailingOnly = TRUE)[1])
sides <- with(review, data.frame(
  study = factor(study), side = rep(c("sens", "spec"), each = nrow(review)), right = c(tp, tn), wrong = c(fn, fp)
))
fitted <- glmer(cbind(right, wrong) ~ 0 + side + (0 + side | study), sides, binomial)
cat(sprintf("%.9f", plogis(fixef(fitted))), "\n")
