# Writes the made-up R and SAS files in this folder. The workbooks were saved by LibreOffice 7.4, and locked.xlsx was
# encrypted by msoffcrypto-tool.
study <- tibble::tibble(
  id = 1:4,
  ill = c(TRUE, FALSE, NA, TRUE),
  marker = c(1.5, NA, 3, 4),
  count = c(1L, NA, 3L, 4L),
  rapid = factor(c("pos", "neg", NA, "pos")),
  dose = factor(c(10, 5, 20, 5)),
  pain = ordered(c("mild", "severe", "none", NA), c("none", "mild", "severe")),
  name = c("Zoë", NA, iconv("Zoé", "UTF-8", "latin1"), "d"),
  visit = as.Date("2024-03-31") + c(0:2, NA),
  seen = as.POSIXct("2024-04-01 00:30", tz = "Europe/Berlin") + 3600 * c(0:2, NA),
  stay = as.difftime(c(1, 2, 3, 4), units = "days"),
  xray = haven::labelled_spss(c(0, 1, 9, 0), c(Positive = 0, Negative = 1), na_values = 9),
  z = scale(1:4, scale = FALSE),
  notes = as.list(1:4)
)
saveRDS(study, "study.rds")
first <- data.frame(x = 1:3, row.names = c("a", "b", "c"))
second <- data.frame(y = 4:5)
model <- lm(x ~ 1, first)
save(first, model, file = "one.rda", compress = "xz")
save(first, second, file = "two.RData", compress = "bzip2", version = 2)
saveRDS(cbind(a = 1:3, b = c(2.5, 3, 4)), "matrix.rds", ascii = TRUE)
saveRDS(1:3, "vector.rds")
haven::write_sas(data.frame(marker = study$marker, name = c("a", "", "c", "d"), visit = study$visit), "study.sas7bdat")
