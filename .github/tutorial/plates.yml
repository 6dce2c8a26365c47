# A screen straight from the plate reader. File names are relative to this folder.
version: 1
title: Simulated plate-reader exports
map: map.csv  # A grid for each day, titled as the batches below are named.
plates:
  - {file: day1-rep1.csv, batch: Day 1, replicate: 1}
  - {file: day1-rep2.csv, batch: Day 1, replicate: 2}
  - {file: day2-rep1.csv, batch: Day 2, replicate: 1}
  - {file: day2-rep2.csv, batch: Day 2, replicate: 2}
  - {file: day3-rep1.csv, batch: Day 3, replicate: 1}
  - {file: day3-rep2.csv, batch: Day 3, replicate: 2}
read: GFP
divide_by: OD600
blank: Blank
saturation: 65535
control: Control
exclude:
  - {batch: Day 2, replicate: 1, well: C07, reason: a bubble raised its OD}
