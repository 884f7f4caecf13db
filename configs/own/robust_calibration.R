# RobustCalibration's S-GaSP calibration as a method for mmu, for one scalar output.
#   Rscript robust_calibration.R EXPERIMENTS.csv SIMULATIONS.csv TEST.csv PARAMS.json RESULTS.json
suppressPackageStartupMessages({
  library(RobustGaSP)
  library(RobustCalibration)
})

paths <- commandArgs(trailingOnly = TRUE)
tables <- lapply(paths[1:3], read.csv, check.names = FALSE)
names(tables) <- c("experiments", "simulations", "test")
problem <- jsonlite::fromJSON(paths[4])
set.seed(problem$seed %% .Machine$integer.max)
output <- names(problem$outputs)
if (length(output) > 1 || !is.null(problem$outputs[[1]]$index)) {
  stop("this example takes one scalar output")
}

# A table's variables as a matrix, with each range, or list of levels, mapped to [0, 1].
on_unit_scale <- function(table, variables) {
  do.call(cbind, Map(function(name, variable) {
    if (is.null(variable$levels)) {
      (table[[name]] - variable$range[1]) / diff(variable$range)
    } else {
      (match(table[[name]], variable$levels) - 1) / (length(variable$levels) - 1)
    }
  }, names(variables), variables))
}

# The emulator is RobustGaSP's, as in rcalibration(simul_type = 0). That works out a variance at
# each step and uses only the mean, so the mean alone is handed over here, which is faster.
runs <- on_unit_scale(tables$simulations, c(problem$inputs, problem$parameters))
emulator <- rgasp(runs, tables$simulations[[output]], nugget.est = problem$options$nugget)
level <- drop(emulator@theta_hat)
weights <- backsolve(t(emulator@L), forwardsolve(emulator@L, emulator@output - level))
simulator <- function(x, theta) {
  points <- cbind(x, matrix(theta, nrow(x), length(theta), byrow = TRUE))
  gaps <- lapply(seq_len(ncol(runs)), function(j) abs(outer(points[, j], runs[, j], "-")))
  drop(level + separable_kernel(gaps, emulator@beta_hat, "matern_5_2", emulator@alpha) %*% weights)
}

# Equal numbers of replicates go in as a matrix, with a row for each setting.
x <- on_unit_scale(tables$experiments, problem$inputs)
measured <- tables$experiments[[output]]
setting <- apply(x, 1, paste, collapse = " ")
replicates <- split(measured, factor(setting, unique(setting)))
if (anyDuplicated(setting) && length(unique(lengths(replicates))) == 1) {
  x <- x[!duplicated(setting), , drop = FALSE]
  measured <- do.call(rbind, replicates)
}

count <- length(problem$parameters)
steps <- problem$options$steps
fit <- rcalibration(
  x, measured,
  math_model = simulator, theta_range = cbind(rep(0, count), 1), S = steps, S_0 = steps / 5
)

# predict() gives a mean and quantiles, and no draws. Its quantiles are those of a normal
# distribution at each point, so the one at a standard deviation above the mean fixes it.
normal_draws <- function(of_measurement) {
  predicted <- predict(
    fit, on_unit_scale(tables$test, problem$inputs),
    math_model = simulator, n_thinning = steps / 250,
    interval_est = pnorm(c(0, 1)), interval_data = of_measurement
  )
  middle <- predicted@interval[, 1]
  sd <- predicted@interval[, 2] - middle
  matrix(rnorm(1000 * length(middle), middle, sd), 1000, byrow = TRUE)
}

theta <- Map(
  function(parameter, j) parameter$range[1] + diff(parameter$range) * fit@post_sample[, j],
  problem$parameters, seq_len(count)
)
results <- list(reality = normal_draws(FALSE), measurement = normal_draws(TRUE), parameters = theta)
jsonlite::write_json(results, paths[5], digits = 10)
