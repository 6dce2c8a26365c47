# The tutorial's screen. Git tracks this file and screen.csv, so keep your own screen out of both:
# copy this file to my-screen.yml, which git ignores, edit that, and run `screening report data/my-screen.yml`.
# File names are relative to this folder.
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
