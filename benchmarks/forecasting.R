# One-step forecasts of log sales from R's forecast and glmnet, with parameters estimated once.
# Usage: Rscript forecasting.R INPUT.csv OUTPUT.csv TRAINING_PERIODS
suppressMessages({
  library(forecast)
  library(glmnet)
})
arguments <- commandArgs(trailingOnly = TRUE)
panel <- read.csv(arguments[1])
train <- seq_len(as.integer(arguments[3]))
set.seed(0)

one_series <- function(rows) {
  y <- rows$y
  x <- as.matrix(rows[startsWith(names(rows), "x")])
  x <- x[, apply(x[train, ], 2, sd) > 0]
  yearly <- function(values) ts(values, frequency = 365.25 / 7)

  pca <- prcomp(x[train, ], scale. = TRUE)
  kept <- which(cumsum(pca$sdev^2) / sum(pca$sdev^2) >= 0.95)[1]
  components <- predict(pca, x)[, seq_len(kept), drop = FALSE]

  arima_with <- function(xreg) auto.arima(y[train], xreg = xreg[train, , drop = FALSE])
  run <- function(model, xreg) as.numeric(fitted(Arima(y, model = model, xreg = xreg)))
  with_fourier <- function(others) {
    designs <- lapply(1:4, function(k) cbind(fourier(yearly(y), k), others))
    designs <- lapply(designs, function(d) matrix(d, nrow(d)))
    models <- lapply(designs, arima_with)
    best <- which.min(sapply(models, function(model) model$aicc))
    run(models[[best]], designs[[best]])
  }
  lasso <- function(columns, target) {
    as.numeric(predict(cv.glmnet(columns[train, ], target[train]), columns, s = "lambda.min"))
  }

  smooth <- ets(y[train], additive.only = TRUE)
  seasonal <- tbats(yearly(y[train]), use.box.cox = FALSE, use.parallel = FALSE)
  by_tbats <- as.numeric(fitted(tbats(yearly(y), model = seasonal)))
  forecasts <- data.frame(
    ets = as.numeric(fitted(ets(y, model = smooth, use.initial.values = TRUE))),
    arima = run(arima_with(NULL), NULL),
    arima_fourier = with_fourier(NULL),
    arimax = run(arima_with(components), components),
    arimax_fourier = with_fourier(components),
    lasso = lasso(x, y),
    tbats = by_tbats,
    tbats_lasso = by_tbats + lasso(x, y - by_tbats),
    tbatsx = lasso(cbind(x, by_tbats), y)
  )
  # The same correction for the logs as Shelfwise makes: totals over the training periods agree.
  units <- lapply(forecasts, function(f) expm1(f) * sum(expm1(y[train])) / sum(expm1(f[train])))
  as.data.frame(units)[-train, ]
}

write.csv(do.call(rbind, lapply(split(panel, panel$series), one_series)), arguments[2], row.names = FALSE)
