# Emulate with RobustGaSP or hetGP, at their defaults: PACKAGE PROBLEM.json ANSWER.json.
arguments <- commandArgs(trailingOnly = TRUE)
set.seed(0)

emulate <- list(
  RobustGaSP = function(case) {
    found <- RobustGaSP::predict(RobustGaSP::rgasp(case$x, case$y), case$z)
    list(mean = found$mean, sd = found$sd)
  },
  hetGP = function(case) {
    found <- predict(hetGP::mleHomGP(case$x, case$y), case$z)
    list(mean = found$mean, sd = sqrt(found$sd2 + found$nugs))
  }
)[[arguments[1]]]

invisible(loadNamespace(arguments[1]))
cases <- jsonlite::fromJSON(arguments[2], simplifyDataFrame = FALSE)
answers <- lapply(cases, function(case) {
  seconds <- system.time(found <- emulate(case))[["user.self"]]
  c(found, seconds = seconds)
})
jsonlite::write_json(answers, arguments[3], digits = NA, auto_unbox = TRUE, na = "null")
