# The screen that the book describes. File names are relative to this folder.
version: 1
title: A simulated protein screen
data: screen.csv
candidate: Protein
value: Fluorescence
batch: Experiment
replicate: Replicate
well: Well
control: Control
# How many candidates can go on. Without it, all that clearly beat the control do.
budget: 10
