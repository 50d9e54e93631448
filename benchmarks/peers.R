# Fit one rrcov method to a table of raw doubles, and write its seconds, mean and covariance.
# Usage: Rscript peers.R METHOD ROWS COLUMNS INPUT OUTPUT
suppressMessages(library(rrcov))
arguments <- commandArgs(trailingOnly = TRUE)
n <- as.integer(arguments[2])
d <- as.integer(arguments[3])
x <- matrix(readBin(arguments[4], "double", n * d), n, d, byrow = TRUE)
set.seed(0)
seconds <- system.time(fit <- switch(arguments[1],
  CovMcd = CovMcd(x, alpha = 0.75),
  CovOgk = CovOgk(x),
  PcaHubert = PcaHubert(x, k = d, kmax = d, alpha = 0.75)
))[["elapsed"]]
covariance <- if (is(fit, "Pca")) {
  getLoadings(fit) %*% diag(getEigenvalues(fit)) %*% t(getLoadings(fit))
} else {
  getCov(fit)
}
writeBin(as.double(c(seconds, getCenter(fit), covariance)), arguments[5])
