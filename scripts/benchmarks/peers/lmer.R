# The two-way intraclass correlation of the faces, from lme4's variance components.
ratings <- read.csv(file.path(commandArgs(TRUE)[1], "faces_ratings.csv"))
fit <- lme4::lmer(judgment ~ (1 | case) + (1 | judge), ratings)
parts <- as.data.frame(lme4::VarCorr(fit))
cat(format(parts$vcov[parts$grp == "case"] / sum(parts$vcov), digits = 10), "\n")
