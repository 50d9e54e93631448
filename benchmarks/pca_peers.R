# Fit rrcov's PcaHubert to a table of raw doubles, and write its two axes, scores and kept rows.
# Usage: Rscript pca_peers.R ROWS COLUMNS FILE...   Each FILE is overwritten with its result.
suppressMessages(library(rrcov))
arguments <- commandArgs(trailingOnly = TRUE)
n <- as.integer(arguments[1])
d <- as.integer(arguments[2])
for (file in arguments[-(1:2)]) {
  x <- matrix(readBin(file, "double", n * d), n, d, byrow = TRUE)
  set.seed(0)
  spread <- apply(x, 2, function(column) if (mad(column) > 0) mad(column) else sd(column))
  fit <- PcaHubert(scale(x, FALSE, spread), k = 2, alpha = 0.75)
  writeBin(as.double(c(getLoadings(fit), getScores(fit), fit@flag)), file)
}
