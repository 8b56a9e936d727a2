# Ten repeats of stratified 10-fold cross-validation of a logistic regression, one glm() at a time.
d <- read.csv(commandArgs(trailingOnly = TRUE)[1])
set.seed(1)

area <- function(risk, ill) (mean(rank(risk)[ill == 1]) - (sum(ill) + 1) / 2) / sum(ill == 0)
scores <- replicate(10, {
  fold <- ave(d$ill, d$ill, FUN = function(group) sample(rep_len(1:10, length(group))))
  rowMeans(sapply(1:10, function(k) {
    held <- d[fold == k, ]
    risk <- predict(glm(ill ~ ., binomial, d[fold != k, ]), held, type = "response")
    c(area(risk, held$ill), mean((risk - held$ill)^2))
  }))
})
cat(sprintf("%.9f", rowMeans(scores)), "\n")
