# glmnet, with no standardizing and no early exit. It speaks the protocol in bench/worker.py.
suppressMessages(library(glmnet))
glmnet.control(fdev = 0, devmax = 1)

read_array <- function(path, type) readBin(path, type, file.size(path) / if (type == "double") 8 else 4)

read_data <- function(folder) {
  part <- function(name, type = "integer") read_array(file.path(folder, name), type)
  shape <- part("shape")
  values <- part("values", "double")
  x <- if (basename(folder) == "csc") {
    new("dgCMatrix", x = values, i = part("indices"), p = part("starts"), Dim = shape)
  } else {
    matrix(values, shape[1], shape[2])
  }
  colnames(x) <- paste0("V", seq_len(shape[2])) # or glmnet would make names on the clock
  list(folder = folder, x = x, y = factor(part("labels")))
}

# The layout of pack_models in serve.py. The rows run over the classes within each alpha.
pack_models <- function(fit) {
  betas <- if (is.list(fit$beta)) fit$beta else list(fit$beta)
  entries <- do.call(rbind, lapply(seq_along(betas), function(k) {
    beta <- as(betas[[k]], "TsparseMatrix")
    cbind(beta@j * length(betas) + k - 1, beta@i, beta@x)
  }))
  c(length(fit$a0), fit$a0, entries)
}

answer <- function(...) {
  cat(paste(...), "\n", sep = "")
  flush(stdout())
}

input <- file("stdin", "r")
data <- NULL
while (length(line <- readLines(input, 1))) {
  fields <- strsplit(line, "\t")[[1]]
  request <- as.list(setNames(sub("^[^=]*=", "", fields), sub("=.*", "", fields)))
  numbers <- function(name) as.numeric(strsplit(request[[name]], ",")[[1]])
  if (!identical(data$folder, request$data)) data <- read_data(request$data)
  alphas <- numbers("alphas")
  family <- if (nlevels(data$y) > 2) "multinomial" else "binomial"
  # It clears pmax numbers for every alpha: over a gigabyte on wide data, if left at the default.
  pmax <- min(ncol(data$x), 1e7 %/% length(alphas))
  control <- list(thresh = numbers("tol"), maxit = 1e7, pmax = pmax)
  call <- function(solve, ...) {
    solve(data$x, data$y, family = family, lambda = alphas, standardize = FALSE, control = control, ...)
  }
  folds <- if (request$task == "cv") read_array(request$folds, "integer") + 1

  answer("started", Sys.getpid())
  start <- Sys.time()
  fit <- if (is.null(folds)) call(glmnet) else call(cv.glmnet, foldid = folds, type.measure = "deviance")
  seconds <- as.numeric(Sys.time() - start, units = "secs")

  writeBin(as.double(if (is.null(folds)) pack_models(fit) else fit$cvm / 2), request$output)
  answer("done", seconds)
}
