# Fit lme4 to each task in a CSV file, and predict its wells: Rscript lme4.R IN.csv OUT.csv
suppressMessages(library(lme4))
files <- commandArgs(trailingOnly = TRUE)
wells <- read.csv(files[1])
wells$expected <- wells$level <- NA
for (task in unique(wells$task)) {
  rows <- wells$task == task
  seen <- wells[rows & !is.na(wells$y), ]
  count <- function(name) length(unique(seen[[name]]))
  terms <- c(
    "label",
    if (count("batch") > 1) "batch",
    if (count("run") > count("batch")) "run",
    if (count("cell") > count("label") && count("cell") < nrow(seen)) "cell"
  )
  model <- suppressWarnings(suppressMessages(lmer(reformulate(sprintf("(1 | %s)", terms), "y"), seen)))
  wells$expected[rows] <- predict(model, wells[rows, ], allow.new.levels = TRUE)
  wells$level[rows] <- ranef(model, condVar = FALSE)$label[as.character(wells$label[rows]), 1]
}
write.csv(wells[c("task", "label", "expected", "level")], files[2], row.names = FALSE)
