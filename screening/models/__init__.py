"""The screen model and its two engines."""
